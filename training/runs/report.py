"""The report of a run."""

import html
from collections.abc import Sequence
from pathlib import Path

from ...envs import get_game
from ..reports.charts import MetricLines, chart, series
from ..reports.page import html_table, paragraph, write_page
from ..reports.tables import match_rows
from .folder import RunFolder

CHART_TITLES = {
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


def write_run_report(folder: RunFolder) -> Path:
    config, run, results = folder.read_config(), folder.read_metrics(), folder.read_results()
    game = get_game(config.game)
    summary = f"{game.name}, {config.algorithm}, seed {config.seed}"
    if run:
        summary += f": {run[-1]['games']:,} games in {run[-1]['seconds'] / 60:.1f} minutes"
    interval = [series(run, "score_low"), series(run, "score_high")]
    seats = {f"seat {seat}": [series(run, f"reward_seat_{seat}")] for seat in range(game.seats)}
    charts = [
        chart(strength_title([run]), {"": [series(run, "score")]}, 1 / game.sides, interval),
        *(chart(title, {"": [series(run, key)]}) for key, title in CHART_TITLES.items()),
        chart("Mean reward in self-play", seats),
    ]
    parts = [
        paragraph(summary),
        f"<h2>Final matches</h2>{html_table(match_rows(results))}" if results else "",
        f'<h2>Training</h2><div class="charts">{"".join(charts)}</div>',
        f"<h2>Config and versions</h2>{config_listing(folder)}",
    ]
    return write_page(folder.path, parts)


def strength_title(runs: Sequence[MetricLines]) -> str:
    opponents = dict.fromkeys(
        line["opponent"] for run in runs for line in run if "opponent" in line
    )
    return f"Score of the network alone against {', then '.join(opponents)}"


def config_listing(folder: RunFolder) -> str:
    return f"<pre>{html.escape(folder.config.read_text('utf-8', 'replace'))}</pre>"
