"""`MLP`, compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....envs import Game, contract
from ....envs.contract import PLAYER, Rules
from ....envs.jit import routine
from ....envs.kernels.bits import copy
from .layers import (
    BLOCK,
    CompiledEvaluator,
    observation_scales,
    packed,
    rectify,
    stacked,
    write_values,
)
from .recent import caching
from .vectors import Rounded, aligned_zeros, apply_layer

ROWS = 2 * BLOCK  # Its layers are larger, so each is worth using on more rows once fetched.


class _Weights(NamedTuple):
    scales: np.ndarray  # (observation size,)
    first: np.ndarray
    rest: np.ndarray  # (blocks, *layer)
    heads: np.ndarray  # A layer: a logit for each action, then one for each side.


class _Workspace(NamedTuple):
    observation: np.ndarray  # (observation size,)
    inputs: np.ndarray  # (ROWS, observation size)
    hidden: np.ndarray  # (2, ROWS, width): layers read one and write the other, in turn.
    heads: np.ndarray  # (ROWS, actions + sides)
    rounded: Rounded


def mlp_evaluators(network: Any) -> Callable[[], CompiledEvaluator]:
    weights = _Weights(
        scales=observation_scales(network.game),
        first=packed(network.layers[0]),
        rest=stacked(network.layers[1:]),
        heads=packed(network.policy, network.value),
    )
    return partial(_evaluator, network.game, network.policy.in_features, weights)


def _evaluator(game: Game, width: int, weights: _Weights) -> CompiledEvaluator:
    space = _Workspace(
        observation=np.zeros(len(weights.scales), np.int8),
        inputs=aligned_zeros(ROWS, len(weights.scales)),
        hidden=aligned_zeros(2 * ROWS, width).reshape(2, ROWS, -1),
        heads=aligned_zeros(ROWS, game.actions + game.sides),
        rounded=Rounded.allocate(ROWS, max(width, len(weights.scales))),
    )
    return caching(game, CompiledEvaluator(_evaluate, game.rules, weights, space))


@routine
def _evaluate(
    rules: Rules,
    weights: _Weights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    for first in range(0, len(states), ROWS):
        count = min(ROWS, len(states) - first)
        for row in range(count):
            state = states[first + row]
            contract.observe(rules, state, state[PLAYER], space.observation)
            for index in range(len(space.observation)):
                space.inputs[row, index] = space.observation[index] * weights.scales[index]
        hidden, spare = space.hidden[0], space.hidden[1]
        apply_layer(weights.first, space.inputs, hidden, count, space.rounded)
        rectify(hidden, count)
        for layer in range(len(weights.rest)):
            apply_layer(weights.rest[layer], hidden, spare, count, space.rounded)
            rectify(spare, count)
            hidden, spare = spare, hidden
        apply_layer(weights.heads, hidden, space.heads, count, space.rounded)
        for row in range(count):
            copy(space.heads[row, : rules.actions], logits[first + row])
            write_values(rules, space.heads[row, rules.actions :], values[first + row])
    return len(states)
