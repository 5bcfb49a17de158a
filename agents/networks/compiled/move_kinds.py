"""`MoveKindNetwork`, compiled. A row is one block of actions of one position."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....envs import Game, contract
from ....envs.contract import Rules
from ....envs.game import MoveKindFeatures
from ....envs.jit import entry, inline
from .layers import Evaluator, packed, rectify, relu, stacked, write_values
from .vectors import TILE_ROWS, Rounded, aligned_zeros, apply_layer


class _Weights(NamedTuple):
    embed: np.ndarray
    own: np.ndarray  # (layers, *layer)
    shared: np.ndarray  # Likewise.
    policy: np.ndarray
    summary: np.ndarray
    value: np.ndarray


class _Workspace(NamedTuple):
    """For `TILE_ROWS` positions."""

    features: np.ndarray  # (positions, blocks * block_numbers), in the memory of
    numbers: np.ndarray  # (rows, block_numbers).
    codes: np.ndarray  # (positions, aspects * actions)
    hidden: np.ndarray  # (rows, width)
    change: np.ndarray  # (rows, width)
    by_kind: np.ndarray  # (rows, kinds)
    means: np.ndarray  # (positions, width)
    pooled: np.ndarray  # (positions, width): a layer of the means.
    shares: np.ndarray  # (positions, sides)
    rounded: Rounded


def move_kind_evaluators(network: Any) -> Callable[[], Evaluator]:
    weights = _Weights(
        embed=packed(network.embed),
        own=stacked(network.own),
        shared=stacked(network.shared),
        policy=packed(network.policy),
        summary=packed(network.summary),
        value=packed(network.value),
    )
    return partial(_evaluator, network.game, network.layout, network.policy.in_features, weights)


def _evaluator(game: Game, layout: MoveKindFeatures, width: int, weights: _Weights) -> Evaluator:
    rows = TILE_ROWS * layout.blocks
    numbers = np.zeros((rows, layout.block_numbers), np.float32)
    space = _Workspace(
        features=numbers.reshape(TILE_ROWS, -1),
        numbers=numbers,
        codes=np.zeros((TILE_ROWS, layout.aspects * game.actions), np.int64),
        hidden=aligned_zeros(rows, width),
        change=aligned_zeros(rows, width),
        by_kind=aligned_zeros(rows, layout.kinds),
        means=aligned_zeros(TILE_ROWS, width),
        pooled=aligned_zeros(TILE_ROWS, width),
        shares=aligned_zeros(TILE_ROWS, game.sides),
        rounded=Rounded.allocate(rows, max(width, layout.block_numbers)),
    )
    return Evaluator(_evaluate, game.rules, weights, space)


@entry
def _evaluate(
    rules: Rules,
    weights: _Weights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    blocks = len(space.hidden) // TILE_ROWS
    for first in range(0, len(states), TILE_ROWS):
        count = min(TILE_ROWS, len(states) - first)
        for place in range(count):
            contract.features(
                rules, states[first + place], space.features[place], space.codes[place]
            )
        apply_layer(weights.embed, space.numbers, space.hidden, count * blocks, space.rounded)
        rectify(space.hidden, count * blocks)
        for layer in range(len(weights.own)):
            apply_layer(
                weights.own[layer], space.hidden, space.change, count * blocks, space.rounded
            )
            _pool(weights.shared[layer], space, count, blocks)
            for row in range(count * blocks):
                hidden, own, shared = (
                    space.hidden[row],
                    space.change[row],
                    space.pooled[row // blocks],
                )
                for column in range(len(hidden)):
                    hidden[column] += relu(own[column] + shared[column])

        apply_layer(weights.policy, space.hidden, space.by_kind, count * blocks, space.rounded)
        _pool(weights.summary, space, count, blocks)
        rectify(space.pooled, count)
        apply_layer(weights.value, space.pooled, space.shares, count, space.rounded)
        for place in range(count):
            _write_logits(space, place, blocks, logits[first + place])
            write_values(rules, space.shares[place], values[first + place])
    return len(states)


@inline
def _pool(layer: np.ndarray, space: _Workspace, count: int, blocks: int) -> None:
    """Overwrite `space.pooled` with a layer of the mean of each position's rows."""
    share = np.float32(1 / blocks)
    for place in range(count):
        mean = space.means[place]
        for column in range(len(mean)):
            mean[column] = 0
        for block in range(blocks):
            hidden = space.hidden[blocks * place + block]
            for column in range(len(mean)):
                mean[column] += share * hidden[column]
    apply_layer(layer, space.means, space.pooled, count, space.rounded)


@inline
def _write_logits(space: _Workspace, place: int, blocks: int, logits: np.ndarray) -> None:
    size, aspects = len(logits) // blocks, space.codes.shape[1] // len(logits)
    for block in range(blocks):
        by_kind, own = space.by_kind[blocks * place + block], logits[size * block :]
        for move in range(size):
            own[move] = 0
        for aspect in range(aspects):
            kinds = space.codes[place, size * (aspects * block + aspect) :]
            for move in range(size):
                own[move] += by_kind[np.uint64(kinds[move])]  # Unsigned: no test for below 0.
