"""A sample of self-play's games, as records for a run to save."""

import numpy as np

from ..evaluation.records import GameRecord
from ..learning.systematic_sampling import systematic_counts
from ..migrations.checkpoints import UNKNOWN_OPENING
from .opponents import CURRENT
from .trajectories import Trajectories


def sample_records(
    games: Trajectories, fraction: float, opponents: list[str], random: np.random.Generator
) -> list[GameRecord]:
    """Return a fraction of the games as records. They are evenly spaced, from a random first one.

    Args:
        opponents: The names of the fixed agents and partners, in the order of their numbers.
    """
    counts = systematic_counts(np.full(len(games.lengths), fraction), 1 - random.random())
    chosen = np.flatnonzero((counts > 0) & (games.openings[:, 0] != UNKNOWN_OPENING))
    finals = games.final_positions[chosen]
    ends = np.cumsum(games.lengths)
    names = {CURRENT: "network"} | dict(enumerate(map(str, opponents)))

    records = []
    for index, totals, rewards in zip(chosen, finals.totals(), finals.rewards(), strict=True):
        opening = [move for move in games.openings[index].tolist() if move >= 0]
        moves = games.moves[ends[index] - games.lengths[index] : ends[index]].tolist()
        players = [names.get(number, "snapshot") for number in games.seating[index].tolist()]
        record = GameRecord(
            game=games.game.name,
            first_player=0,
            moves=games.game.format_moves(opening + moves),
            opening_moves=len(opening),
            players=tuple(players),
            totals=tuple(totals.tolist()),
            rewards=tuple(rewards.tolist()),
        )
        records.append(record)
    return records
