"""Charts of metrics against time, as images that a page can hold."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MOST_POINTS = 100
LINE_STYLES = ("-", "--", "-.", ":")  # So that lines differ by more than colour.

MetricLines = Sequence[Mapping[str, Any]]


def series(run: MetricLines, key: str) -> np.ndarray:
    """(2, points): minutes and values, averaged over neighbours if there are many."""
    points = np.array([(line["seconds"] / 60, line[key]) for line in run if key in line])
    if not len(points):
        return np.empty((2, 0))
    groups = np.array_split(points, min(len(points), MOST_POINTS))
    return np.array([group.mean(axis=0) for group in groups]).T


def chart(
    title: str,
    lines: Mapping[str, Sequence[np.ndarray]],
    par: float | None = None,
    band: Sequence[np.ndarray] = (),
) -> str:
    """An HTML image, or nothing if there is nothing to show.

    Args:
        lines: By label, a `series` for each seed. Their mean is drawn, in a band of their range.
        par: For scores, which are drawn from 0 to 1.
        band: The low and the high `series` of a band of its own.
    """
    if not any(each.size for seeds in lines.values() for each in seeds):
        return ""
    axes, handles = _axes(), {}
    for index, (label, seeds) in enumerate(lines.items()):
        if seeds := [each for each in seeds if each.size]:
            minutes = min(seeds, key=lambda each: each[0, -1])[0]
            values = np.array([np.interp(minutes, *each) for each in seeds])
            style: dict[str, Any] = {
                "linestyle": LINE_STYLES[index % len(LINE_STYLES)],
                "color": f"C{index}",
            }
            marker = "o" if len(minutes) < 40 else ""
            (handles[label],) = axes.plot(minutes, values.mean(0), marker=marker, ms=3, **style)
            axes.fill_between(
                minutes, values.min(0), values.max(0), color=f"C{index}", alpha=0.2, lw=0
            )
    if band:
        axes.fill_between(band[0][0], band[0][1], band[1][1], color="C0", alpha=0.2, lw=0)
    if par is not None:
        axes.axhline(par, color="grey", linestyle="--", linewidth=1)
        axes.set_ylim(0, 1)
    if any(handles):
        legend = axes.legend(handles.values(), handles.keys(), frameon=False, fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return _image(axes, title)


def _axes() -> Axes:
    axes = Figure(figsize=(5.6, 3.1), layout="constrained").subplots()
    axes.set_xlabel("minutes")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Axes, title: str) -> str:
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11, parse_math=False, wrap=True)
    picture = io.BytesIO()
    axes.figure.figure.savefig(picture, format="svg")
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{html.escape(title)}" src="data:image/svg+xml;base64,{encoded}">'
