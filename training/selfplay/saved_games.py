"""A share of self-play's games, as records for the run to save."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from ..evaluation.records import GameRecord
from .opponents import CURRENT
from .trajectories import UNKNOWN, Trajectories

_offered: ContextVar[list[GameRecord]] = ContextVar("offered")


@contextmanager
def games_to_save() -> Iterator[list[GameRecord]]:
    """Yields a list that every collector adds to, so that a user's algorithm needs no code."""
    token = _offered.set(records := [])
    try:
        yield records
    finally:
        _offered.reset(token)


def offer(
    games: Trajectories, share: float, opponents: list[str], random: np.random.Generator
) -> None:
    """Evenly spaced ones, from a random first."""
    passed = np.floor(random.random() + share * np.arange(len(games.lengths) + 1))
    chosen = np.flatnonzero((np.diff(passed) > 0) & (games.openings[:, 0] != UNKNOWN))
    names = {CURRENT: "network"} | dict(enumerate(map(str, opponents)))
    game, finals, ends = games.game, games.final_positions[chosen], np.cumsum(games.lengths)
    for index, totals, rewards in zip(chosen, finals.totals(), finals.rewards(), strict=True):
        opening = games.openings[index][games.openings[index] >= 0].tolist()
        moves = games.moves[ends[index] - games.lengths[index] : ends[index]].tolist()
        players = tuple(names.get(each, "snapshot") for each in games.seating[index].tolist())
        result = tuple(totals.tolist()), tuple(rewards.tolist())
        record = GameRecord(
            game.name, 0, game.format_moves(opening + moves), len(opening), players, *result
        )
        _offered.get([]).append(record)
