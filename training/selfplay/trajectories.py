"""Whole games, each as its start and its moves, with what the policy kept for the learner's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...core.storage import Arrays
from ...envs import Game, Positions
from ...envs.kernels.outcomes import POINT_VALUE
from .kernels import replay, write_lambda_returns

ARRAYS = "openings", "starts", "seating", "lengths", "moves", "is_learners"
UNKNOWN = -2  # The opening of a game that a release before 0.2 began.


@dataclass(frozen=True)
class Trajectories:
    """Whole games, laid end to end. `positions`, `actions` and `kept` cover the learner's moves."""

    game: Game
    """The one that was played."""
    reward: str
    """What the seats play for: `outcome` or `points`."""
    openings: np.ndarray
    """(games, max_moves): the random moves that each began with, padded with −1."""
    starts: np.ndarray
    """(games, state_size): the states after those."""
    seating: np.ndarray
    """(games, seats): −1 for the learner, or an opponent's number. `opponents.agents` are first."""
    lengths: np.ndarray
    """(games,): moves after the opening."""
    moves: np.ndarray
    """(all moves,): those of every seat."""
    is_learners: np.ndarray
    """`bool` (all moves,)"""
    kept: Arrays
    """(positions, …) by name: what the policy gave beside each action."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Counts of games and positions, and scores against opponents, for `iterate` to return."""

    @staticmethod
    def concatenate(parts: Sequence["Trajectories"]) -> "Trajectories":
        """The games of all the parts, without their metrics."""
        first = parts[0]
        arrays = {name: np.concatenate([getattr(each, name) for each in parts]) for name in ARRAYS}
        kept = {name: np.concatenate([each.kept[name] for each in parts]) for name in first.kept}
        return replace(first, kept=kept, metrics={}, **arrays)

    @cached_property
    def positions(self) -> Positions:
        """Those in which the learner moved."""
        return Positions(self.game, self._states[0])

    @property
    def actions(self) -> np.ndarray:
        """`int64` (positions,): the learner's moves."""
        return self.moves[self.is_learners].astype(np.int64)

    @property
    def next_actions(self) -> np.ndarray:
        """`int64` (positions,): the move after each of those, by any seat, or −1 at the end."""
        following = np.roll(self.moves, -1).astype(np.int64)
        following[np.cumsum(self.lengths) - 1] = -1
        return following[self.is_learners]

    @property
    def final_positions(self) -> Positions:
        """How each game ended. Their `rewards()` are the results."""
        return Positions(self.game, self._states[1])

    @cached_property
    def game_numbers(self) -> np.ndarray:
        """(positions,): which of the games each is from."""
        return np.arange(len(self.lengths)).repeat(self.lengths)[self.is_learners]

    def lambda_returns(self, values: np.ndarray, decay: float | np.ndarray) -> np.ndarray:
        """(positions, seats): the undiscounted λ-return of what follows each move.

        That is (1 − λ) of the value and λ of the return at the learner's next move in its game,
        whichever seat makes it, and after its last move the result.

        Args:
            values: (positions, seats), the mover's first, like the returns. With points, both leave
                out those made so far.
            decay: λ, or one for each position.
        """
        states, finals, for_points = self._states[0], self.final_positions, self.reward == "points"
        values, returns = np.array(values, np.float32), np.empty((len(states), self.game.seats))
        if values.shape != returns.shape:
            raise ValueError(f"expected values of shape {returns.shape}, not {values.shape}")
        later = POINT_VALUE * finals.totals() if for_points else finals.rewards()
        moves = states, self.game_numbers, values, np.full(len(states), decay, float)
        write_lambda_returns(self.game.rules, *moves, for_points, later, returns)
        return returns

    @cached_property
    def _states(self) -> tuple[np.ndarray, np.ndarray]:
        states = np.empty((self.is_learners.sum(), self.game.state_size), np.int64)
        finals = self.starts.copy()
        moves = self.moves.astype(np.int64)
        replay(self.game.rules, finals, self.lengths, moves, self.is_learners, states)
        return states, finals
