"""Charts of metrics and results, as figures that a page can hold."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

MOST_POINTS = 100
MOST_DOTS = 40
LONGEST_LABEL = 48
# So that lines differ by more than colour. Each has its dashes as a legend draws them.
LINE_STYLES = {"-": "none", "--": "7 3", "-.": "9 3 2 3", ":": "2 3"}
COLOURS = 10
MARGINS = {"left": 0.13, "right": 0.97, "bottom": 0.15, "top": 0.93}

MetricLines = Sequence[Mapping[str, Any]]


def series(run: MetricLines, key: str) -> np.ndarray:
    """(2, points): minutes and values. If there are many, all but the last are averages."""
    lines = [line for line in run if isinstance(line.get(key), int | float)]
    points = np.array([(line["seconds"] / 60, line[key]) for line in lines]).reshape(-1, 2)
    if len(points) > MOST_POINTS:
        groups = np.array_split(points[:-1], MOST_POINTS - 1)
        points = np.array([*(group.mean(axis=0) for group in groups), points[-1]])
    return points.T


def mean_over_seeds(seeds: Sequence[np.ndarray]) -> np.ndarray:
    """Of `series`, at equal parts of each one's way, so that it ends where they do on average."""
    parts = np.linspace(0, 1, max(each.shape[1] for each in seeds))
    minutes = [each[0, 0] + parts * (each[0, -1] - each[0, 0]) for each in seeds]
    return np.mean([(at, np.interp(at, *each)) for at, each in zip(minutes, seeds, strict=True)], 0)


def chart(
    title: str,
    lines: Mapping[str, Sequence[np.ndarray]],
    par: float | None = None,
    band: Sequence[np.ndarray] = (),
    labels: Sequence[str] = (),
) -> str:
    """An HTML figure, or nothing if there is nothing to show.

    Args:
        lines: By label, a `series` for each seed. Each is drawn faintly, and their mean boldly.
        par: For scores, which are drawn from 0 to 1.
        band: The low and the high `series` of a band.
        labels: All those of a page, so that each has the same colour in every chart.
    """
    if not any(each.size for seeds in lines.values() for each in seeds):
        return ""
    axes, styles = _axes("minutes", par), {}
    for label, seeds in lines.items():
        if seeds := [each for each in seeds if each.size]:
            styles[label] = style = _style([*labels, *lines].index(label))
            faint = {"color": style["color"], "alpha": 0.3, "linewidth": 0.8}
            for each in seeds:  # Only what was measured gets a dot.
                dots: Any = {"marker": "o" if each.shape[1] < MOST_DOTS else "", "markersize": 3}
                axes.plot(*each, **dots, **(faint if len(seeds) > 1 else style))
            if len(seeds) > 1:
                axes.plot(*mean_over_seeds(seeds), **style)
    if band:
        axes.fill_between(band[0][0], band[0][1], band[1][1], color="C0", alpha=0.2, lw=0)
    return _figure(axes, title, styles)


def setting_chart(
    title: str, key: str, values: Sequence[str], lines: Mapping[str, Sequence[Sequence[float]]]
) -> str:
    """`lines` has, by label, the results at each of a setting's `values`. Means are joined."""
    axes, styles = _axes(key, None), {}
    for index, (label, results) in enumerate(lines.items()):
        styles[label] = style = _style(index)
        places = [place for place, each in enumerate(results) for _ in each]
        axes.plot(places, np.concatenate([*results]), ".", color=style["color"], alpha=0.3)
        means = np.array([np.mean(each) if each else np.nan for each in results])
        axes.plot(means, marker="_", markersize=10, **style)
    step = -(-len(values) // 10)
    ticks = [shortened(value, 16) for value in values[::step]]
    slant: Any = {"rotation": 30, "ha": "right"} if len("".join(ticks)) > 40 else {}
    axes.figure.figure.set_layout_engine("constrained" if slant else None)
    axes.set_xticks(range(0, len(values), step), ticks, parse_math=False, **slant)
    return _figure(axes, title, styles)


def shortened(name: str, length: int = LONGEST_LABEL) -> str:
    """Paths differ at their ends."""
    return name if len(name) <= length else f"…{name[1 - length :]}"


def _style(index: int) -> dict[str, Any]:
    return {
        "linestyle": [*LINE_STYLES][index % len(LINE_STYLES)],
        "color": to_hex(f"C{index % COLOURS}"),
    }


def _axes(label: str, par: float | None) -> Axes:
    # To fit the margins to the labels would draw each chart twice.
    axes = Figure(figsize=(5.6, 3.1)).subplots(gridspec_kw=MARGINS)
    axes.set_xlabel(label, parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if par is not None:
        axes.axhline(par, color="grey", linestyle="--", linewidth=1)
        axes.annotate(
            "par",
            (0, par),
            xycoords=axes.get_yaxis_transform(),
            xytext=(3, 3),
            textcoords="offset points",
            color="grey",
        )
        axes.set_ylim(0, 1)
    return axes


def _figure(axes: Axes, title: str, styles: Mapping[str, dict[str, Any]]) -> str:
    """The title and the legend are text, which wraps and never covers the lines."""
    picture = io.BytesIO()
    axes.figure.figure.savefig(picture, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    legend = "".join(
        f'<li><svg width="28" height="10"><path d="M0 5h28" stroke="{style["color"]}" '
        f'stroke-width="2.5" stroke-dasharray="{LINE_STYLES[style["linestyle"]]}"/></svg> '
        f"{html.escape(label)}"
        for label, style in styles.items()
        if label
    )
    title = html.escape(title)
    image = f'<img alt="{title}" src="{source}">'
    return f"<figure><figcaption>{title}</figcaption>{image}<ul>{legend}</ul></figure>"
