"""The report of a run."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.tables import html_table
from ...envs.registry import is_known, known_game
from ..evaluation.matches import match_rows
from ..reports.charts import MOST_POINTS, MetricLines, chart, series
from ..reports.page import paragraph, sections, terms, write_page
from ..selfplay.opponents import BY_OPPONENT
from .folder import RunFolder
from .users_algorithm import RESERVED

CHART_TITLES = {
    "mistake_rate": "Mistake rate of the network alone",
    "loss": "Total loss, which training minimises",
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
MOST_CHARTS = 40
OPPONENTS_IN_A_CHART = 6
SCORE_TERMS = (
    "A score is the mean share of the win, and par is the score of equal players. "
    "“By seat” is the score from each seat, in playing order."
)
MATCH_TERMS = (
    "W-D-L counts wins, shared wins and losses. “Distinct” is how many of the games differ. "
    "A margin is the total less the best other side's. “network@N” searches N simulations."
)
INPUT_TERMS = "Models and code are given by their digests. The run's inputs folder has copies."

_BY_SEAT = "reward_seat_"
_GROUPED = _BY_SEAT, BY_OPPONENT
_UNCHARTED = (*RESERVED, "learning_rate", "buffer_size")


def write_run_report(folder: RunFolder) -> Path:
    settings, run, results = folder.read_settings(), folder.read_metrics(), folder.read_results()
    matches = results.matches if results else []
    summary = ", ".join(f"{key} {settings.get(key)}" for key in ("game", "algorithm", "seed"))
    if run:
        summary += f": {run[-1]['games']:,} games in {run[-1]['seconds'] / 60:.1f} minutes"
    interval = [series(run, "score_low"), series(run, "score_high")]
    seats = {
        key.removeprefix("reward_").replace("_", " "): [series(run, key)]
        for key in _keys([run])
        if key.startswith(_BY_SEAT)
    }
    charts = [
        chart(strength_title([run]), {"": [series(run, "score")]}, par_of(folder, run), interval),
        *(chart(title, {"": [series(run, key)]}) for key, title in chart_titles([run]).items()),
        chart("Mean reward in self-play", seats),
        *_by_opponent(run, par_of(folder, run)),
    ]
    parts = [
        paragraph(summary),
        *(sections(results.scorecard) if results and results.scorecard else []),
        f"<h2>Final matches</h2>{html_table(match_rows(matches))}" if matches else "",
        terms(SCORE_TERMS, MATCH_TERMS) if matches else "",
        "<h2>Training</h2>",
        terms(
            f"A dot is a measurement, and a line of over {MOST_POINTS} joins their averages.",
            "The band is the score's 95% interval, and the dashed line is par."
            * bool(interval[0].size),
        ),
        f'<div class="charts">{"".join(charts)}</div>',
        f"<h2>Config and versions</h2>{config_listing(folder)}",
    ]
    return write_page(folder.path, parts)


def _by_opponent(run: MetricLines, par: float | None) -> Iterator[str]:
    keys = sorted(key for key in _keys([run]) if key.startswith(BY_OPPONENT))
    for first in range(0, len(keys), OPPONENTS_IN_A_CHART):
        shown = keys[first : first + OPPONENTS_IN_A_CHART]
        lines = {key.removeprefix(BY_OPPONENT): [series(run, key)] for key in shown}
        yield chart("Score in training games against each opponent", lines, par)


def chart_titles(runs: Sequence[MetricLines]) -> dict[str, str]:
    """By metric. A user's own are called by their names."""
    own = [key for key in _keys(runs) if key not in _UNCHARTED and not key.startswith(_GROUPED)]
    return {key: CHART_TITLES.get(key, key) for key in [*CHART_TITLES, *own[:MOST_CHARTS]]}


def _keys(runs: Sequence[MetricLines]) -> list[str]:
    return list(dict.fromkeys(key for run in runs for line in run for key in line))


def par_of(folder: RunFolder, run: MetricLines) -> float | None:
    """Without importing a user's game."""
    if is_known(game := folder.read_settings().get("game", "")):
        return 1 / known_game(game).sides
    return next((line["par"] for line in run if "par" in line), None)


def strength_title(runs: Sequence[MetricLines]) -> str:
    opponents = dict.fromkeys(
        line["opponent"] for run in runs for line in run if "opponent" in line
    )
    return f"Score of the network alone against {', then '.join(opponents)}"


def config_listing(folder: RunFolder) -> str:
    """With the models and the code that it names, as the run found them."""
    rows = [["from iteration", "what", "is"]]
    for record in folder.inputs.records():
        used = {"Fourfold": record.fourfold} | record.code
        used |= {name: model.digest for name, model in record.models.items()}
        rows += [[str(record.iteration), *each] for each in used.items()]
    inputs = html_table(rows) + terms(INPUT_TERMS) if rows[1:] else ""
    return f"{inputs}<pre>{html.escape(folder.config.read_text('utf-8', 'replace'))}</pre>"
