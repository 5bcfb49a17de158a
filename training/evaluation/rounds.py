"""The outcome of a batch of games, arranged by round.

A *line-up* has a player's index for each seat. In a *round*, one line-up plays one opening several
times, and moves on by a seat each time. A player's *place* is its seat in the first of those games.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...envs import Game, Positions
from ...envs.kernels.outcomes import share_for

ENOUGH_DISTINCT = 0.9  # If a smaller fraction of the games are distinct, the result says so.


@dataclass(frozen=True, eq=False)
class Rounds:
    """Rounds of games that have been played."""

    lineups: np.ndarray
    """(rounds, seats): the player at each place."""
    game_ids: np.ndarray
    """(rounds, games in a round): equal numbers for games with the same line-up and moves."""
    final_positions: Positions
    """How each game ended, round by round."""
    allows_longer_openings: bool
    """Whether the game is long enough for more opening moves than these rounds had."""

    @property
    def game(self) -> Game:
        """The game that was played."""
        return self.final_positions.game

    @property
    def distinct_games(self) -> int:
        """The number of different games."""
        return len(np.unique(self.game_ids))

    @property
    def shares(self) -> np.ndarray:
        """Each player's share of the win, as (rounds, games in a round, places)."""
        return self.by_place(share_for(self.final_positions.rewards(), self.game.sides))

    def by_place(self, by_seat: np.ndarray) -> np.ndarray:
        """Rearrange an array (games, seats) as (rounds, games in a round, places)."""
        rounds, round_size = self.game_ids.shape
        seats = self.game.seats
        game_in_round = np.arange(round_size)[:, None]
        seat_of_place = (game_in_round + np.arange(seats)) % seats
        return by_seat.reshape(rounds, round_size, seats)[:, game_in_round, seat_of_place]


def needs_longer_openings(played: Sequence[Rounds]) -> bool:
    """Return whether more opening moves would make many more of the games distinct.

    They cannot prevent repeats within a round, which come from agents that play alike.
    """
    distinct = sum(rounds.distinct_games for rounds in played)
    attainable = sum(len(set(ids)) for rounds in played for ids in rounds.game_ids.tolist())
    return played[0].allows_longer_openings and distinct < ENOUGH_DISTINCT * attainable


def notes_on_repeats(where: str, distinct: int, games: int, advise_openings: bool) -> list[str]:
    """Return a note that begins with `where` if many games were repeats, and else no note."""
    if distinct >= ENOUGH_DISTINCT * games:
        return []
    advice = ", and more opening moves would vary them" if advise_openings else ""
    return [
        f"{where}, games repeat: only {distinct:,} of {games:,} differ. The confidence intervals "
        f"allow for that{advice}."
    ]
