"""What self-play gives the learner."""

from typing import NamedTuple

import numpy as np

from ...agents.search.search import by_action
from ...envs import Game

Index = np.ndarray | slice | tuple[np.ndarray, ...]


class Examples(NamedTuple):
    """Searched positions with their targets. All fields have the same leading axes."""

    states: np.ndarray
    """(examples, state_size): `Positions(game, states)` gives the positions."""
    candidates: np.ndarray
    """(examples, children): the moves searched, padded with -1."""
    policy: np.ndarray
    """(examples, children): the target over those moves."""
    values: np.ndarray
    """(examples, seats): the target, with the mover's first."""

    @staticmethod
    def allocate(game: Game, children: int, *shape: int) -> "Examples":
        """Zeros, with leading axes of `shape`."""
        children = min(children, game.actions)
        return Examples(
            states=np.zeros((*shape, game.state_size), np.int64),
            candidates=np.zeros((*shape, children), np.int16),
            policy=np.zeros((*shape, children), np.float32),
            values=np.zeros((*shape, game.seats), np.float32),
        )

    def policy_by_action(self, game: Game) -> np.ndarray:
        """(examples, actions): `policy`, with 0 for each move that was not searched."""
        return by_action(game, self.candidates, self.policy)

    def take(self, index: Index) -> "Examples":
        """Those at an index."""
        return Examples(*(field[index] for field in self))
