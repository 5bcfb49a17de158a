"""Training examples, and the buffer that keeps the latest of them."""

from typing import NamedTuple

import numpy as np

from ...core.storage import Arrays
from ...envs import Game


class Examples(NamedTuple):
    """Searched positions with their targets. All fields have the same leading axes."""

    states: np.ndarray  # (..., state_size)
    candidates: np.ndarray  # (..., children): the moves searched, padded with -1.
    policy: np.ndarray  # (..., children): the target over those moves.
    values: np.ndarray  # (..., seats): the target, with the mover's first.

    @staticmethod
    def allocate(game: Game, children: int, *shape: int) -> "Examples":
        children = min(children, game.actions)
        return Examples(
            states=np.zeros((*shape, game.state_size), np.int64),
            candidates=np.zeros((*shape, children), np.int16),
            policy=np.zeros((*shape, children), np.float32),
            values=np.zeros((*shape, game.seats), np.float32),
        )

    def take(self, index: np.ndarray | slice | tuple[np.ndarray, ...]) -> "Examples":
        return Examples(*(field[index] for field in self))

    def put(self, index: np.ndarray | slice | tuple[np.ndarray, ...], values: "Examples") -> None:
        for field, value in zip(self, values, strict=True):
            field[index] = value


class ReplayBuffer:
    """A ring of fixed size, so memory stops growing once it is full."""

    def __init__(self, game: Game, children: int, capacity: int) -> None:
        self._ring = Examples.allocate(game, children, capacity)
        self._capacity = capacity
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, examples: Examples) -> None:
        count = len(examples.states)
        kept = np.arange(max(0, count - self._capacity), count)
        self._ring.put((self._added + kept) % self._capacity, examples.take(kept))
        self._added += count

    def sample(self, random: np.random.Generator, count: int) -> Examples:
        # Drawn by age, so that a restored buffer gives the same wherever its ring starts.
        ages = random.integers(len(self), size=count)
        return self._ring.take((self._added - 1 - ages) % self._capacity)

    def snapshot(self) -> Arrays:
        """The examples, oldest first."""
        places = np.arange(self._added - len(self), self._added) % self._capacity
        return self._ring.take(places)._asdict()

    def restore(self, arrays: Arrays) -> None:
        self._added = 0
        self.add(Examples(**arrays))
