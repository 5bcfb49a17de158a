"""What the training loop needs from an algorithm."""

from typing import Protocol

import numpy as np

from ...core.storage import Arrays


class Algorithm(Protocol):
    """It is made from a config and a network, which it trains in place."""

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        """Run one iteration, with a fraction `spent` of the budget gone, and return its metrics.

        `new_games` and `new_positions` are among them.
        """
        ...

    def snapshot(self) -> Arrays:
        """With the weights, all that `restore` needs to go on exactly as this would."""
        ...

    def restore(self, arrays: Arrays) -> None: ...


def describe_games(lengths: np.ndarray, rewards: np.ndarray) -> dict[str, float]:
    """Metrics of finished games, from `lengths` (games,) and `rewards` (games, seats)."""
    if not len(lengths):
        return {"new_games": 0}
    by_seat = {f"reward_seat_{seat}": float(each) for seat, each in enumerate(rewards.mean(axis=0))}
    return {"new_games": len(lengths), "game_length": float(lengths.mean()), **by_seat}
