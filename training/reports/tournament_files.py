"""A tournament's results as JSON, CSV and a plot."""

import io
import json
import os

from matplotlib.figure import Figure

from ...core.storage import write_atomically
from ...core.tables import csv_text
from ..evaluation.paths import typed_path
from ..evaluation.tournaments.standings import TournamentResult
from .charts import shortened


def write_tournament(result: TournamentResult, folder: str | os.PathLike[str]) -> None:
    """Write `tournament.json`, `ratings.csv`, `cross_table.csv` and `ratings.png`."""
    folder, names = typed_path(folder), [each.agent for each in result.ratings]
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "tournament.json", json.dumps(result.to_dict(), indent=1))
    ratings = [
        [
            each.agent,
            each.elo,
            *each.interval,
            each.score,
            each.seconds_per_move,
            each.nash_weight,
            each.nash_average,
        ]
        for each in result.ratings
    ]
    headings = ["agent", "elo", "elo_low", "elo_high", "score", "seconds_per_move"]
    headings += ["nash_weight", "nash_average"]
    write_atomically(folder / "ratings.csv", csv_text([headings, *ratings]))
    scores = [[name, *row] for name, row in zip(names, result.cross_table(), strict=True)]
    write_atomically(folder / "cross_table.csv", csv_text([["agent", *names], *scores]))
    write_atomically(folder / "ratings.png", _plot(result))


def _plot(result: TournamentResult) -> bytes:
    standings = result.ratings[::-1]
    figure = Figure(figsize=(8, 1.3 + 0.34 * len(standings)), dpi=130, layout="constrained")
    axes, places = figure.subplots(), range(len(standings))
    lows, highs = zip(*(each.interval for each in standings), strict=True)
    axes.hlines(places, lows, highs, color="#9db7e8", linewidth=5)
    axes.plot([each.elo for each in standings], places, "o", color="#183d86")
    labels = [shortened(each.agent) for each in standings]
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_ylim(-0.6, len(standings) - 0.4)
    axes.set_xlabel(f"Elo above {shortened(result.anchor)}, with 95% intervals", parse_math=False)
    axes.set_title(result.game, loc="left", fontweight="bold", parse_math=False)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
