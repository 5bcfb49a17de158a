"""The HTML report of a run."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.tables import html_table
from ...envs.registry import is_known, known_game
from ..evaluation.matches import MatchResult, match_rows
from ..reports.charts import MAX_POINTS, MetricLines, chart, series
from ..reports.page import chart_grid, heading, paragraph, sections, small_print, write_page
from ..selfplay.opponents import BY_OPPONENT
from .folder import RunFolder
from .users_algorithm import RESERVED

CHART_TITLES = {
    "mistake_rate": "Mistake rate without search",
    "loss": "Total loss, which training minimises",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "entropy": "Entropy of the policy",
    "kl": "KL divergence of an update",
    "clip_fraction": "Clip fraction",
    "explained_variance": "Explained variance",
    "score_against_pool": "Score in training games against earlier snapshots",
    "score_against_fixed": "Score in training games against fixed opponents",
    "positions_per_second": "Positions played per second",
    "simulations_per_second": "Search simulations per second",
    "game_length": "Moves in a game, after its random opening",
}
MAX_USER_CHARTS = 40
OPPONENTS_IN_A_CHART = 6

ABOUT_SCORES = (
    "A score is the mean share of the win: a win counts 1, a loss 0, and sides that draw share the "
    "1. Equal players score 0.50 with two sides, 0.33 with three and 0.25 with four. “95% CI” is a "
    "confidence interval, and “by seat” is the score from each seat, in playing order."
)
ABOUT_SCORECARD = (
    "The scorecard is the mean of the scores against a fixed set of opponents, among which the "
    "“stranger” networks are held-out opponents: no shipped config trains against them."
)
ABOUT_MATCHES = (
    "“network” plays without search, and “network@N” searches N simulations for each move. W-D-L "
    "counts wins, draws and losses, and “distinct” is how many of the games differ."
)
ABOUT_MARGINS = "The margin is the network's points minus those of the best other side."
ABOUT_INPUTS = "Models and code are given by their digests. The run's inputs folder has copies."

_BY_SEAT = "reward_seat_"
_UNCHARTED = (*RESERVED, "learning_rate", "buffer_size")


def write_run_report(folder: RunFolder) -> Path:
    """Write a run's report from whatever it has recorded so far, and return the report's path."""
    summary = _summary(folder)
    metrics = folder.read_metrics()
    if metrics:
        last = metrics[-1]
        summary += f" It has played {last['games']:,} games in {last['seconds'] / 60:.1f} minutes."
    parts = [paragraph(summary)]

    results = folder.read_results()
    if results and results.scorecard:
        parts += [*sections(results.scorecard), small_print(ABOUT_SCORECARD)]
    if results and results.matches:
        parts += _matches_section(results.matches)
    parts += _training_section(metrics, tie_score(folder, metrics))
    parts += [heading("Config and versions"), config_listing(folder)]
    return write_page(folder.path, parts)


def _summary(folder: RunFolder) -> str:
    settings = folder.read_settings()
    return (
        f"This run trains a network for {settings.get('game')} with {settings.get('algorithm')}, "
        f"from seed {settings.get('seed')}."
    )


def _matches_section(matches: Sequence[MatchResult]) -> list[str]:
    explanations = [ABOUT_SCORES, ABOUT_MATCHES]
    if matches[0].mean_margin is not None:
        explanations.append(ABOUT_MARGINS)
    return [heading("Final matches"), html_table(match_rows(matches)), small_print(*explanations)]


def _training_section(metrics: MetricLines, par: float | None) -> list[str]:
    lows = series(metrics, "score_low")
    highs = series(metrics, "score_high")
    charts = [chart(score_title([metrics]), {"": [series(metrics, "score")]}, par, (lows, highs))]
    for key, title in chart_titles([metrics]).items():
        charts.append(chart(title, {"": [series(metrics, key)]}))
    charts.append(_seats_chart(metrics))
    charts += _opponent_charts(metrics, par)

    explanations = [
        f"A dot is a measurement. A curve of over {MAX_POINTS} measurements shows their averages."
    ]
    if lows.size:
        explanations.append("The band is the score's 95% confidence interval.")
    return [heading("Training"), small_print(*explanations), chart_grid(charts)]


def _seats_chart(metrics: MetricLines) -> str:
    lines = {
        f"seat {key.removeprefix(_BY_SEAT)}": [series(metrics, key)]
        for key in _metric_keys([metrics])
        if key.startswith(_BY_SEAT)
    }
    return chart("Mean reward of each seat in self-play", lines)


def _opponent_charts(metrics: MetricLines, par: float | None) -> Iterator[str]:
    keys = sorted(key for key in _metric_keys([metrics]) if key.startswith(BY_OPPONENT))
    for first in range(0, len(keys), OPPONENTS_IN_A_CHART):
        shown = keys[first : first + OPPONENTS_IN_A_CHART]
        lines = {key.removeprefix(BY_OPPONENT): [series(metrics, key)] for key in shown}
        yield chart("Score in training games against each opponent", lines, par)


def chart_titles(runs: Sequence[MetricLines]) -> dict[str, str]:
    """Return a title for each metric that gets a chart. A user's metric is titled by its key."""
    keys = [
        key
        for key in _metric_keys(runs)
        if key not in _UNCHARTED and not key.startswith((_BY_SEAT, BY_OPPONENT))
    ]
    return {key: CHART_TITLES.get(key, key) for key in [*CHART_TITLES, *keys[:MAX_USER_CHARTS]]}


def _metric_keys(runs: Sequence[MetricLines]) -> list[str]:
    """Return every key of some runs' metrics, in order of first appearance."""
    return list(dict.fromkeys(key for run in runs for line in run for key in line))


def tie_score(folder: RunFolder, metrics: MetricLines) -> float | None:
    """Return the score that would be a tie in a run's game, without importing a user's game."""
    game = folder.read_settings().get("game", "")
    if is_known(game):
        return 1 / known_game(game).sides
    return next((line["par"] for line in metrics if "par" in line), None)


def score_title(runs: Sequence[MetricLines]) -> str:
    """Return the title of the chart of evaluation scores, which names the opponents."""
    opponents = [line["opponent"] for run in runs for line in run if "opponent" in line]
    return f"Score without search against {', then '.join(dict.fromkeys(opponents))}"


def config_listing(folder: RunFolder) -> str:
    """Return a run's config as HTML, under a table of the models and the code that it used."""
    rows = []
    for record in folder.inputs.records():
        versions = {"Fourfold": record.fourfold} | record.code
        versions |= {name: model.digest for name, model in record.models.items()}
        rows += [[str(record.iteration), name, version] for name, version in versions.items()]

    config = f"<pre>{html.escape(folder.config.read_text('utf-8', 'replace'))}</pre>"
    if not rows:
        return config
    table = html_table([["from iteration", "input", "version"], *rows])
    return table + small_print(ABOUT_INPUTS) + config
