"""How a network's compiled form is called, from Python and from other kernels.

Its kernel is a routine `(rules, weights, workspace, states, logits, values)`. That reads `states`
(positions, state_size), and overwrites `logits` (positions, actions) and `values` (positions,
seats). Threads share the weights, and each has a workspace of its own.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....envs import Positions
from ....envs.contract import Rules
from ....envs.jit import Routine, are_same_rules, inline
from ....envs.kernels.calls import call_at, caller


class CompiledNetwork(NamedTuple):
    """All that a kernel needs to run a compiled form."""

    address: int
    weights: Any
    workspace: Any


@inline
def run_network(
    rules: Rules,
    network: CompiledNetwork,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write the network's logits and values for the states."""
    call_at(network.address, (rules, network.weights, network.workspace, states, logits, values))


class CompiledEvaluator:
    """A compiled form as an `Evaluate`, for one thread. Search runs its `network` directly."""

    def __init__(self, kernel: Routine[...], rules: Rules, weights: Any, workspace: Any) -> None:
        states = np.empty((1, 1), np.int64)
        outputs = np.empty((1, 1), np.float32)
        self._example = (rules, weights, workspace, states, outputs, outputs)
        self.rules = rules
        self.network = CompiledNetwork(kernel.address(*self._example), weights, workspace)

    @cached_property
    def _call(self) -> Callable[..., int]:
        return caller(self.network.address, *self._example)

    def __call__(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """Return logits (positions, actions) and values (positions, seats), the mover's first."""
        if not are_same_rules(positions.game.rules, self.rules):
            raise ValueError(f"this network is for another game than {positions.game.name}")
        states = positions.checked_states()
        logits = np.empty((len(states), self.rules.actions), np.float32)
        values = np.empty((len(states), self.rules.seats), np.float32)
        self._call(self.rules, self.network.weights, self.network.workspace, states, logits, values)
        return logits, values
