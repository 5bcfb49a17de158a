"""What the training loop needs from an algorithm."""

from collections.abc import Mapping
from typing import Any, Protocol

from ..core.storage import Arrays


class Algorithm(Protocol):
    """`algorithm=python:module:Class` makes `Class(config, network)`, which trains it in place.

    A run resumes exactly if all that changes is in the network or the snapshot, and chance comes
    from `config.seed` and the iteration. Torch's global random state is seeded from those already.
    """

    def iterate(self, iteration: int, spent: float) -> Mapping[str, Any]:
        """Run one iteration, counted from 0, with a fraction `spent` of the budget gone.

        Returns:
            Numbers to log, by name. `new_games`, `new_positions` and `new_simulations` are
            optional, and are turned into totals and rates.
        """
        ...

    def snapshot(self) -> Mapping[str, Any]:
        """Arrays, tensors or numbers, by name: all that must be saved besides the network."""
        ...

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot, given as arrays. The network already has its weights."""
        ...
