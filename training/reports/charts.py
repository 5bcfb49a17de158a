"""Charts of metrics and results, as HTML figures that a page can hold."""

import base64
import html
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

MAX_POINTS = 100
MAX_DOTS = 40
MAX_TICKS = 10
LONGEST_LABEL = 48
LONGEST_TICK = 16
MAX_UPRIGHT_LETTERS = 40  # If the ticks have more in all, they are slanted.

COLOURS = 10
# Lines differ by their dashes too. Each matplotlib style has its SVG pattern, for the legend.
DASHES = {"-": "none", "--": "7 3", "-.": "9 3 2 3", ":": "2 3"}
# These are fixed, as fitting them to the labels would draw each chart twice.
MARGINS = {"left": 0.13, "right": 0.97, "bottom": 0.15, "top": 0.93}

MetricLines = Sequence[Mapping[str, Any]]
"""A run's metrics, with a mapping for each iteration."""
Style = dict[str, Any]
"""Keywords for matplotlib's `plot`."""


def series(run: MetricLines, key: str) -> np.ndarray:
    """Return a metric's curve as an array (2, points) of minutes and of values.

    If there are many points, all but the last are replaced by averages of their neighbours.
    """
    lines = [line for line in run if isinstance(line.get(key), int | float)]
    points = np.array([(line["seconds"] / 60, line[key]) for line in lines]).reshape(-1, 2)
    if len(points) > MAX_POINTS:
        groups = np.array_split(points[:-1], MAX_POINTS - 1)
        averages = [group.mean(axis=0) for group in groups]
        points = np.array([*averages, points[-1]])
    return points.T


def mean_over_seeds(curves: Sequence[np.ndarray]) -> np.ndarray:
    """Average curves at equal fractions of their lengths, so the mean ends where they do."""
    fractions = np.linspace(0, 1, max(curve.shape[1] for curve in curves))
    resampled = []
    for minutes, values in curves:
        times = minutes[0] + fractions * (minutes[-1] - minutes[0])
        resampled.append([times, np.interp(times, minutes, values)])
    return np.mean(resampled, axis=0)


def chart(
    title: str,
    lines: Mapping[str, Sequence[np.ndarray]],
    par: float | None = None,
    band: tuple[np.ndarray, np.ndarray] | None = None,
    labels: Sequence[str] = (),
) -> str:
    """Return an HTML figure of curves over training time, or "" if there is nothing to show.

    Args:
        title: The figure's caption.
        lines: By label, a `series` for each seed. Each is drawn faintly, and their mean boldly.
        par: For a chart of scores, the score that would be a tie. The axis then goes from 0 to 1.
        band: The `series` of the lower and of the upper edge of a shaded band.
        labels: All the labels of a page, so that each has the same colour in every chart.
    """
    measured = {label: [curve for curve in curves if curve.size] for label, curves in lines.items()}
    if not any(measured.values()):
        return ""

    axes = _new_axes("minutes of training")
    if par is not None:
        _mark_tie(axes, par)
    styles = {}
    for label, curves in measured.items():
        if curves:
            styles[label] = _style([*labels, *lines].index(label))
            _draw_seeds(axes, curves, styles[label])
    if band:
        (minutes, lows), (_, highs) = band
        axes.fill_between(minutes, lows, highs, color="C0", alpha=0.2, linewidth=0)
    return _figure(axes, title, styles)


def _draw_seeds(axes: Axes, curves: Sequence[np.ndarray], style: Style) -> None:
    """Draw each seed's curve, and their mean. Only what was measured gets a dot."""
    has_mean = len(curves) > 1
    faint: Style = {"color": style["color"], "alpha": 0.3, "linewidth": 0.8}
    for minutes, values in curves:
        marker = "o" if len(minutes) < MAX_DOTS else ""
        axes.plot(minutes, values, marker=marker, markersize=3, **(faint if has_mean else style))
    if has_mean:
        axes.plot(*mean_over_seeds(curves), **style)


def setting_chart(
    title: str, setting: str, values: Sequence[str], lines: Mapping[str, Sequence[Sequence[float]]]
) -> str:
    """Return an HTML figure of results against a setting, with a line through their means.

    Args:
        title: The figure's caption.
        setting: The setting's name.
        values: The setting's values, as text.
        lines: By label, the results of all the runs at each of those values.
    """
    axes = _new_axes(setting)
    styles = {}
    for index, (label, by_value) in enumerate(lines.items()):
        style = _style(index)
        styles[label] = style
        places = [place for place, results in enumerate(by_value) for _ in results]
        axes.plot(places, np.concatenate([*by_value]), ".", color=style["color"], alpha=0.3)
        means = [np.mean(results) if results else np.nan for results in by_value]
        axes.plot(np.array(means), marker="_", markersize=10, **style)

    step = math.ceil(len(values) / MAX_TICKS)
    ticks = [shortened(value, LONGEST_TICK) for value in values[::step]]
    slant: Style = {}
    if len("".join(ticks)) > MAX_UPRIGHT_LETTERS:
        slant = {"rotation": 30, "horizontalalignment": "right"}
        axes.figure.figure.set_layout_engine("constrained")
    axes.set_xticks(range(0, len(values), step), ticks, parse_math=False, **slant)
    return _figure(axes, title, styles)


def shortened(name: str, length: int = LONGEST_LABEL) -> str:
    """Return the end of a name that is too long, since that is where paths differ."""
    return name if len(name) <= length else f"…{name[1 - length :]}"


def _style(index: int) -> Style:
    return {"linestyle": list(DASHES)[index % len(DASHES)], "color": to_hex(f"C{index % COLOURS}")}


def _new_axes(x_label: str) -> Axes:
    axes = Figure(figsize=(5.6, 3.1)).subplots(gridspec_kw=MARGINS)
    axes.set_xlabel(x_label, parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _mark_tie(axes: Axes, par: float) -> None:
    axes.set_ylim(0, 1)
    axes.axhline(par, color="grey", linestyle="--", linewidth=1)
    axes.annotate(
        "tie",
        (0, par),
        xycoords=axes.get_yaxis_transform(),
        xytext=(3, 3),
        textcoords="offset points",
        color="grey",
    )


def _figure(axes: Axes, title: str, styles: Mapping[str, Style]) -> str:
    """Return a chart as HTML. Its title and legend are text, which wraps and covers no line."""
    picture = io.BytesIO()
    axes.figure.figure.savefig(picture, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"

    caption = html.escape(title)
    image = f'<img alt="{caption}" src="{source}">'
    legend = "".join(_legend_item(label, style) for label, style in styles.items() if label)
    return f"<figure><figcaption>{caption}</figcaption>{image}<ul>{legend}</ul></figure>"


def _legend_item(label: str, style: Style) -> str:
    stroke = (
        f'<path d="M0 5h28" stroke="{style["color"]}" stroke-width="2.5" '
        f'stroke-dasharray="{DASHES[style["linestyle"]]}"/>'
    )
    return f'<li><svg width="28" height="10">{stroke}</svg> {html.escape(label)}'
