"""A run's report: one HTML file that needs nothing else."""

import base64
import html
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..agents.storage import write_atomically
from ..envs import get_game
from .display import Rows, match_rows
from .run_folder import Metrics, RunFolder

MOST_POINTS = 120

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); }
.charts img { width: 100%; }
.wide, pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #dde; text-align: right; }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left; }
pre { background: #f4f5f8; padding: 1rem; }
"""


def write_report(folder: RunFolder) -> None:
    config, metrics, results = folder.read_config(), folder.read_metrics(), folder.read_results()
    game = get_game(config.game)
    seats = {f"reward_seat_{seat}": f"seat {seat}" for seat in range(game.seats)}
    charts = [
        _strength_chart(metrics, par=1 / game.sides),
        _chart("Mistake rate of the network alone", metrics, {"mistake_rate": ""}),
        _chart("Policy loss", metrics, {"policy_loss": ""}),
        _chart("Value loss", metrics, {"value_loss": ""}),
        _chart("Simulations a second", metrics, {"simulations_per_second": ""}),
        _chart("Moves in a game, after its random opening", metrics, {"game_length": ""}),
        _chart("Mean reward in self-play", metrics, seats),
    ]
    summary = f"{game.name}, {config.algorithm}, seed {config.seed}"
    if metrics:
        summary += f": {metrics[-1]['games']:,} games in {metrics[-1]['seconds'] / 60:.1f} minutes"
    title = html.escape(folder.path.resolve().name)
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style>",
        f"<h1>{title}</h1><p>{html.escape(summary)}</p>",
        f"<h2>Final matches</h2>{_table(match_rows(results))}" if results else "",
        f'<h2>Training</h2><div class="charts">{"".join(charts)}</div>',
        f"<h2>Config</h2><pre>{html.escape(folder.config.read_text('utf-8', 'replace'))}</pre>",
        "</html>",
    ]
    write_atomically(folder.report, "\n".join(parts))


def _table(rows: Rows) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = line("th", rows[0]) + "".join(line("td", row) for row in rows[1:])
    return f'<div class="wide"><table>{body}</table></div>'


def _series(metrics: list[Metrics], key: str) -> np.ndarray:
    """(2, points): minutes and values, averaged over neighbours if there are many."""
    points = np.array([(line["seconds"] / 60, line[key]) for line in metrics if key in line])
    if not len(points):
        return np.empty((2, 0))
    groups = np.array_split(points, min(len(points), MOST_POINTS))
    return np.array([group.mean(axis=0) for group in groups]).T


def _axes() -> Axes:
    axes = Figure(figsize=(5.6, 3.1), layout="constrained").subplots()
    axes.set_xlabel("minutes")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Axes, title: str) -> str:
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11, parse_math=False)
    picture = io.BytesIO()
    axes.figure.figure.savefig(picture, format="svg")
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{html.escape(title)}" src="data:image/svg+xml;base64,{encoded}">'


def _chart(title: str, metrics: list[Metrics], labels: dict[str, str]) -> str:
    if not any(key in line for line in metrics for key in labels):
        return ""
    axes = _axes()
    for key, label in labels.items():
        axes.plot(*_series(metrics, key), label=label)
    if len(labels) > 1:
        axes.legend(frameon=False, ncols=len(labels))
    return _image(axes, title)


def _strength_chart(metrics: list[Metrics], par: float) -> str:
    opponents = dict.fromkeys(line["opponent"] for line in metrics if "opponent" in line)
    if not opponents:
        return ""
    axes = _axes()
    minutes, scores = _series(metrics, "score")
    low, high = _series(metrics, "score_low")[1], _series(metrics, "score_high")[1]
    axes.plot(minutes, scores, marker="o", markersize=3)
    axes.fill_between(minutes, low, high, alpha=0.2)
    axes.axhline(par, color="grey", linestyle="--", linewidth=1)
    axes.set_ylim(0, 1)
    return _image(axes, f"Score of the network alone against {', then '.join(opponents)}")
