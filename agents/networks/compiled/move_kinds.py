"""`BlockNetwork`, compiled. A row is one block of actions of one position."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....envs import Game
from ....envs.contract import CODE, Rules
from ....envs.jit import inline, routine
from ....envs.kernels.bits import copy
from .layers import CompiledEvaluator, packed, rectify, relu, stacked, write_values
from .readers import Reader, read
from .vectors import TILE_ROWS, Rounded, aligned_zeros, apply_layer, pack_layer


class _Weights(NamedTuple):
    reader: Reader
    embed: np.ndarray
    own: np.ndarray  # (layers, *layer)
    shared: np.ndarray  # Likewise.
    policy: np.ndarray
    summary: np.ndarray
    value: np.ndarray
    spread: np.ndarray  # A layer, or nothing if the codes go by aspects.


class _Workspace(NamedTuple):
    """For `TILE_ROWS` positions."""

    observation: np.ndarray  # (observation size,)
    features: np.ndarray  # (positions, blocks * block_numbers), in the memory of
    numbers: np.ndarray  # (rows, block_numbers).
    codes: np.ndarray  # (positions, blocks * codes)
    hidden: np.ndarray  # (rows, width)
    change: np.ndarray  # (rows, width)
    by_kind: np.ndarray  # (rows, kinds)
    by_code: np.ndarray  # (rows, codes)
    by_move: np.ndarray  # (rows, actions in a block)
    means: np.ndarray  # (positions, width)
    pooled: np.ndarray  # (positions, width): a layer of the means.
    shares: np.ndarray  # (positions, sides)
    rounded: Rounded


def move_kind_evaluators(network: Any) -> Callable[[], CompiledEvaluator]:
    spread = np.empty((0, 0, 0), np.int32)
    if network.spread is not None:
        spread = pack_layer(network.spread.T, np.zeros(network.spread.shape[1], np.float32))
    weights = _Weights(
        reader=network.reader(),
        embed=packed(network.embed),
        own=stacked(network.own),
        shared=stacked(network.shared),
        policy=packed(network.policy),
        summary=packed(network.summary),
        value=packed(network.value),
        spread=spread,
    )
    sizes = *network.numbers_shape, network.codes_shape[1], *network.policy.weight.shape
    return partial(_evaluator, network.game, weights, *sizes)


def _evaluator(
    game: Game, weights: _Weights, blocks: int, numbers: int, codes: int, kinds: int, width: int
) -> CompiledEvaluator:
    rows = TILE_ROWS * blocks
    features = np.zeros((TILE_ROWS, blocks * numbers), np.float32)
    space = _Workspace(
        observation=np.zeros(game.observation_high.size, np.int8),
        features=features,
        numbers=features.reshape(rows, numbers),
        codes=np.zeros((TILE_ROWS, blocks * codes), CODE),
        hidden=aligned_zeros(rows, width),
        change=aligned_zeros(rows, width),
        by_kind=aligned_zeros(rows, kinds),
        by_code=np.zeros((rows, codes), np.float32),
        by_move=aligned_zeros(rows, game.actions // blocks),
        means=aligned_zeros(TILE_ROWS, width),
        pooled=aligned_zeros(TILE_ROWS, width),
        shares=aligned_zeros(TILE_ROWS, game.sides),
        rounded=Rounded.allocate(rows, max(width, numbers, codes)),
    )
    return CompiledEvaluator(_evaluate, game.rules, weights, space)


@routine
def _evaluate(
    rules: Rules,
    weights: _Weights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    blocks = len(space.hidden) // TILE_ROWS
    size = rules.actions // blocks
    for first in range(0, len(states), TILE_ROWS):
        count = min(TILE_ROWS, len(states) - first)
        for place in range(count):
            state, numbers = states[first + place], space.features[place]
            read(rules, weights.reader, state, space.observation, numbers, space.codes[place])
        apply_layer(weights.embed, space.numbers, space.hidden, count * blocks, space.rounded)
        rectify(space.hidden, count * blocks)
        for layer in range(len(weights.own)):
            apply_layer(
                weights.own[layer], space.hidden, space.change, count * blocks, space.rounded
            )
            _pool(weights.shared[layer], space, count, blocks)
            for row in range(count * blocks):
                hidden = space.hidden[row]
                own = space.change[row]
                shared = space.pooled[row // blocks]
                for column in range(len(hidden)):
                    hidden[column] += relu(own[column] + shared[column])

        apply_layer(weights.policy, space.hidden, space.by_kind, count * blocks, space.rounded)
        _pool(weights.summary, space, count, blocks)
        rectify(space.pooled, count)
        apply_layer(weights.value, space.pooled, space.shares, count, space.rounded)
        _sum_by_move(weights, space, count * blocks, size)
        for place in range(count):
            for block in range(blocks):
                copy(
                    space.by_move[blocks * place + block, :size],
                    logits[first + place, size * block :],
                )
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
def _sum_by_move(weights: _Weights, space: _Workspace, rows: int, size: int) -> None:
    """Overwrite `space.by_move`, for blocks of `size` actions, from `space.by_kind`."""
    blocks, count = len(space.hidden) // TILE_ROWS, space.by_code.shape[1]
    for row in range(rows):
        codes, by_kind = space.codes[row // blocks, row % blocks * count :], space.by_kind[row]
        by_code, by_move = space.by_code[row], space.by_move[row]
        if len(weights.spread):
            for code in range(count):
                by_code[code] = by_kind[np.uint32(codes[code])]  # Unsigned: no test for below 0.
        else:
            sum_aspects(by_kind, codes[:count], by_move[:size])
    if len(weights.spread):
        apply_layer(weights.spread, space.by_code, space.by_move, rows, space.rounded)


@inline
def sum_aspects(by_kind: np.ndarray, codes: np.ndarray, logits: np.ndarray) -> None:
    """Overwrite a block's `logits` (size,) from its `codes` (aspects * size,)."""
    size = len(logits)
    logits[:] = 0
    for first in range(0, len(codes) - size, 2 * size):  # Two at a time, to store less often.
        kinds, others = codes[first:], codes[first + size :]
        for move in range(size):
            logit = logits[move] + by_kind[np.uint32(kinds[move])]
            logits[move] = logit + by_kind[np.uint32(others[move])]
    for move in range(size * (len(codes) // size % 2)):
        logits[move] += by_kind[np.uint32(codes[len(codes) - size + move])]
