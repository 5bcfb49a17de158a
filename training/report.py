"""The report of a run or an experiment: one HTML file that needs nothing else."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..agents.storage import write_atomically
from ..envs import get_game
from .charts import Run, chart, series
from .display import Rows, match_rows
from .experiments.results import RESULTS_FILE, ExperimentResult
from .run_folder import RunFolder

REPORT_FILE = "report.html"

_TITLES = {
    "mistake_rate": "Mistake rate of the network alone",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "entropy": "Entropy of the policy",
    "kl": "KL divergence of an update",
    "clip_fraction": "Clip fraction",
    "explained_variance": "Explained variance",
    "score_against_pool": "Score in training games against the pool",
    "score_against_fixed": "Score in training games against fixed agents",
    "positions_per_second": "Positions played a second",
    "simulations_per_second": "Simulations a second",
    "game_length": "Moves in a game, after its random opening",
}

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; }
h1, p, summary { overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); }
.charts img { width: 100%; }
.wide, pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #dde; text-align: right; }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left; }
pre { background: #f4f5f8; padding: 1rem; }
"""


def write_report(path: Path) -> Path:
    """Write the report of the run or the experiment in a folder, and return its path."""
    parts = _experiment(path) if (path / RESULTS_FILE).is_file() else _run(RunFolder(path))
    title = html.escape(path.resolve().name)
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
    ]
    write_atomically(path / REPORT_FILE, "\n".join([*head, *parts, "</html>"]))
    return path / REPORT_FILE


def _run(folder: RunFolder) -> list[str]:
    config, run, results = folder.read_config(), folder.read_metrics(), folder.read_results()
    game = get_game(config.game)
    summary = f"{game.name}, {config.algorithm}, seed {config.seed}"
    if run:
        summary += f": {run[-1]['games']:,} games in {run[-1]['seconds'] / 60:.1f} minutes"
    interval = [series(run, "score_low"), series(run, "score_high")]
    seats = {f"seat {seat}": [series(run, f"reward_seat_{seat}")] for seat in range(game.seats)}
    charts = [
        chart(_strength_title([run]), {"": [series(run, "score")]}, 1 / game.sides, interval),
        *(chart(title, {"": [series(run, key)]}) for key, title in _TITLES.items()),
        chart("Mean reward in self-play", seats),
    ]
    return [
        _paragraph(summary),
        f"<h2>Final matches</h2>{_table(match_rows(results))}" if results else "",
        f'<h2>Training</h2><div class="charts">{"".join(charts)}</div>',
        f"<h2>Config and versions</h2>{_config(folder)}",
    ]


def _experiment(path: Path) -> list[str]:
    result = ExperimentResult.read(path)
    folders = {
        name: started
        for name, runs in result.runs.items()
        if (started := [each for run in runs if (each := RunFolder(path / run)).config.exists()])
    }
    runs = {name: [each.read_metrics() for each in own] for name, own in folders.items()}

    def lines(key: str, names: Iterable[str] = runs) -> dict[str, list]:
        return {name: [series(run, key) for run in runs[name]] for name in names}

    # Scores share a chart only if they mean the same.
    groups: dict[tuple[str, str], list[str]] = {}
    for name, own in folders.items():
        groups.setdefault((own[0].read_config().game, _strength_title(runs[name])), []).append(name)
    charts = [
        *(
            chart(f"{game}\n{title}", lines("score", names), 1 / get_game(game).sides)
            for (game, title), names in groups.items()
        ),
        *(chart(title, lines(key)) for key, title in _TITLES.items()),
    ]
    return [
        _paragraph(
            "A score is the mean share of the win over seeds, with a 95% interval over seeds. "
            "One variant beats another if their match's interval lies above par."
        ),
        *(_paragraph(f"{run} failed: {cause}") for run, cause in result.failures.items()),
        *(f"<h2>{title}</h2>{_table(rows)}" for title, rows in result.tables().items()),
        "<h2>Training</h2>",
        _paragraph("A line is the mean over seeds, and its band their range."),
        f'<div class="charts">{"".join(charts)}</div><h2>Configs and versions</h2>',
        *(
            f"<details><summary>{html.escape(name)}</summary>{_config(own[0])}</details>"
            for name, own in folders.items()
        ),
    ]


def _strength_title(runs: Sequence[Run]) -> str:
    opponents = dict.fromkeys(
        line["opponent"] for run in runs for line in run if "opponent" in line
    )
    return f"Score of the network alone against {', then '.join(opponents)}"


def _paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def _config(folder: RunFolder) -> str:
    return f"<pre>{html.escape(folder.config.read_text('utf-8', 'replace'))}</pre>"


def _table(rows: Rows) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = line("th", rows[0]) + "".join(line("td", row) for row in rows[1:])
    return f'<div class="wide"><table>{body}</table></div>'
