"""Whole games, each stored as its start and its moves, with what the policy kept along the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.storage import Arrays
from ...envs import Game, Positions
from ...envs.kernels.outcomes import POINT_VALUE
from .kernels import replay, write_lambda_returns

ARRAY_FIELDS = "openings", "starts", "seating", "lengths", "moves", "is_learners"


class _Replayed(NamedTuple):
    states: np.ndarray  # (positions, state_size): before each of the learner's moves.
    final_states: np.ndarray  # (games, state_size)


@dataclass(frozen=True)
class Trajectories:
    """Whole games, laid end to end.

    `moves` covers every seat, while `positions`, `actions` and `kept` cover only the learner's.
    """

    game: Game
    """The game that was played."""
    reward: str
    """What the seats play for: `outcome` or `points`."""
    openings: np.ndarray
    """(games, max_moves): the random moves that each game began with, padded with −1."""
    starts: np.ndarray
    """(games, state_size): the states after those openings."""
    seating: np.ndarray
    """(games, seats): −1 for the learner, or an opponent's number. `opponents.agents` are first."""
    lengths: np.ndarray
    """(games,): the number of moves after the opening."""
    moves: np.ndarray
    """(all moves,): the moves of every seat."""
    is_learners: np.ndarray
    """`bool` (all moves,): whether the learner made the move."""
    kept: Arrays
    """(positions, …) by name: the arrays that the policy returned beside its actions."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Counts of games and positions, and scores against opponents, for `iterate` to return."""

    @staticmethod
    def concatenate(parts: Sequence["Trajectories"]) -> "Trajectories":
        """Return the games of all the parts, without their metrics."""
        first = parts[0]
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAY_FIELDS
        }
        kept = {name: np.concatenate([part.kept[name] for part in parts]) for name in first.kept}
        return replace(first, kept=kept, metrics={}, **arrays)

    @cached_property
    def positions(self) -> Positions:
        """The positions in which the learner moved."""
        return Positions(self.game, self._replayed.states)

    @property
    def actions(self) -> np.ndarray:
        """The learner's moves, as `int64` (positions,)."""
        return self.moves[self.is_learners].astype(np.int64)

    @property
    def next_actions(self) -> np.ndarray:
        """The move after each of the learner's, by any seat or −1, as `int64` (positions,)."""
        next_moves = np.roll(self.moves, -1).astype(np.int64)
        last_moves = np.cumsum(self.lengths) - 1
        next_moves[last_moves] = -1
        return next_moves[self.is_learners]

    @property
    def final_positions(self) -> Positions:
        """The position in which each game ended. Their `rewards()` are the results."""
        return Positions(self.game, self._replayed.final_states)

    @cached_property
    def game_numbers(self) -> np.ndarray:
        """The game that each of `positions` is from, as an index (positions,)."""
        return np.arange(len(self.lengths)).repeat(self.lengths)[self.is_learners]

    def lambda_returns(self, values: np.ndarray, decay: float | np.ndarray) -> np.ndarray:
        """Return the undiscounted λ-return (positions, seats) of what follows each move.

        That is `G[t] = (1 − λ) V[t + 1] + λ G[t + 1]`, where `t + 1` is the learner's next move in
        that game, in any seat. After the learner's last move, it is the game's result.

        Args:
            values: (positions, seats), the mover's first, like the returns. With points, both leave
                out those scored so far.
            decay: λ, or one for each position.
        """
        states = self._replayed.states
        values = np.array(values, np.float32)
        returns = np.empty((len(states), self.game.seats))
        if values.shape != returns.shape:
            raise ValueError(f"expected values of shape {returns.shape}, not {values.shape}")

        for_points = self.reward == "points"
        finals = self.final_positions
        results = POINT_VALUE * finals.totals() if for_points else finals.rewards()
        decays = np.full(len(states), decay, float)
        write_lambda_returns(
            self.game.rules, states, self.game_numbers, values, decays, for_points, results, returns
        )
        return returns

    @cached_property
    def _replayed(self) -> _Replayed:
        """The states, which are not stored, so that games are small to send between nodes."""
        states = np.empty((self.is_learners.sum(), self.game.state_size), np.int64)
        final_states = self.starts.copy()
        moves = self.moves.astype(np.int64)
        replay(self.game.rules, final_states, self.lengths, moves, self.is_learners, states)
        return _Replayed(states, final_states)
