"""A tournament's results as tables, JSON, CSV and a plot."""

import csv
import io
import json
import os
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ...core.console import Rows
from ...core.storage import write_atomically
from ..evaluation.tournaments import TournamentResult

GAMES_FILE = "games.jsonl"
LONGEST_LABEL = 48


def rating_rows(result: TournamentResult) -> Rows:
    return [["", "agent", "Elo", "95%", "score", "ms/move"]] + [
        [
            str(rank),
            each.agent,
            str(round(each.elo)),
            "{} to {}".format(*map(round, each.interval)),
            f"{each.score:.3f}",
            f"{1000 * each.seconds_per_move:.3f}",
        ]
        for rank, each in enumerate(result.ratings, 1)
    ]


def cross_rows(result: TournamentResult) -> Rows:
    ranks = [str(rank) for rank in range(1, len(result.ratings) + 1)]
    return [["", "agent", *ranks]] + [
        [rank, each.agent, *("-" if score is None else f"{score:.2f}" for score in scores)]
        for rank, each, scores in zip(ranks, result.ratings, result.cross_table(), strict=True)
    ]


def write_tournament(result: TournamentResult, folder: str | os.PathLike[str]) -> None:
    """Write `tournament.json`, `ratings.csv`, `cross_table.csv` and `ratings.png`."""
    folder, names = Path(folder), [each.agent for each in result.ratings]
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "tournament.json", json.dumps(result.to_dict(), indent=1))
    ratings = [
        [each.agent, each.elo, *each.interval, each.score, each.seconds_per_move]
        for each in result.ratings
    ]
    headings = ["agent", "elo", "elo_low", "elo_high", "score", "seconds_per_move"]
    write_atomically(folder / "ratings.csv", _csv([headings, *ratings]))
    scores = [[name, *row] for name, row in zip(names, result.cross_table(), strict=True)]
    write_atomically(folder / "cross_table.csv", _csv([["agent", *names], *scores]))
    write_atomically(folder / "ratings.png", _plot(result))


def _csv(rows: Sequence[Sequence[object]]) -> str:
    def as_text(cell: object) -> object:
        """A spreadsheet would take some names for formulas."""
        is_risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_risky else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def _plot(result: TournamentResult) -> bytes:
    standings = result.ratings[::-1]
    figure = Figure(figsize=(8, 1.3 + 0.34 * len(standings)), dpi=130, layout="constrained")
    axes, places = figure.subplots(), range(len(standings))
    lows, highs = zip(*(each.interval for each in standings), strict=True)
    axes.hlines(places, lows, highs, color="#9db7e8", linewidth=5)
    axes.plot([each.elo for each in standings], places, "o", color="#183d86")
    labels = [
        name if len(name := each.agent) <= LONGEST_LABEL else f"…{name[1 - LONGEST_LABEL :]}"
        for each in standings
    ]
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_ylim(-0.6, len(standings) - 0.4)
    axes.set_xlabel("Elo above random, with 95% intervals")
    axes.set_title(result.game, loc="left", fontweight="bold", parse_math=False)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
