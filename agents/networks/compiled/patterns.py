"""`TableNetwork`, compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....envs import Game
from ....envs.contract import CODE, Rules
from ....envs.jit import entry, inline, routine
from ....envs.kernels.bits import prefetch
from .layers import BLOCK, CompiledEvaluator, packed, relu, stacked, write_values
from .readers import Reader, read
from .recent import caching
from .vectors import (
    CACHE_LINE,
    LEAST_UNIT,
    Rounded,
    aligned_zeros,
    apply_layer,
)

LARGEST_ENTRY = np.float32(8191)  # So that four rows add up in 16 bits, twice as fast.


class _Weights(NamedTuple):
    reader: Reader
    table: np.ndarray  # int16 (table_size, width): fetching it is the largest cost.
    table_unit: np.float32
    board: np.ndarray
    trunk: np.ndarray  # (blocks, *layer)
    heads: np.ndarray  # A layer: a logit for each action, then one for each side.
    flag_weights: np.ndarray  # (move_flags,)


class _Workspace(NamedTuple):
    observation: np.ndarray  # (observation size,)
    numbers: np.ndarray  # (BLOCK, numbers)
    codes: np.ndarray  # (patterns,)
    listed: np.ndarray  # (patterns + 3,)
    sums: np.ndarray  # int32 (width,)
    hidden: np.ndarray  # (BLOCK, width)
    change: np.ndarray  # (BLOCK, width)
    heads: np.ndarray  # (BLOCK, actions + sides)
    rounded: Rounded


def pattern_evaluators(network: Any) -> Callable[[], CompiledEvaluator]:
    table = network.table.detach().numpy()
    whole = aligned_zeros(len(table), table.shape[1], np.int16)
    weights = _Weights(
        reader=network.reader(),
        table=whole,
        table_unit=np.float32(_round_table(network.game.rules, table, whole)),
        board=packed(network.board),
        trunk=stacked(network.trunk),
        heads=packed(network.policy, network.value),
        flag_weights=network.flag_logits().detach().numpy(),
    )
    return partial(_evaluator, network.game, network.patterns, network.board.in_features, weights)


@entry
def _round_table(rules: Rules, table: np.ndarray, whole: np.ndarray) -> float:
    """Write `table` to `whole` in 16 bits, and return what 1 stands for."""
    largest = np.int32(0)  # Without their signs, floats sort as their bits do, and NaN comes last.
    for row in range(len(table)):
        for column in range(table.shape[1]):
            largest = max(
                largest, np.int32(np.float32(table[row, column]).view(np.int32) & 0x7FFF_FFFF)
            )
    unit = np.int32(largest).view(np.float32) / LARGEST_ENTRY + LEAST_UNIT
    factor = np.float32(1) / unit
    for row in range(len(table)):
        for column in range(table.shape[1]):
            whole[row, column] = np.int32(np.rint(factor * table[row, column]))
    return float(unit)


def _evaluator(game: Game, patterns: int, numbers: int, weights: _Weights) -> CompiledEvaluator:
    width = weights.table.shape[1]
    space = _Workspace(
        observation=np.zeros(game.observation_high.size, np.int8),
        numbers=np.zeros((BLOCK, numbers), np.float32),
        codes=np.zeros(patterns, CODE),
        listed=np.zeros(patterns + 3, np.uint32),
        sums=aligned_zeros(1, width, np.int32)[0],
        hidden=aligned_zeros(BLOCK, width),
        change=aligned_zeros(BLOCK, width),
        heads=aligned_zeros(BLOCK, game.actions + game.sides),
        rounded=Rounded.allocate(BLOCK, max(width, numbers)),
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
    for first in range(0, len(states), BLOCK):
        count = min(BLOCK, len(states) - first)
        for place in range(count):
            _embed(rules, weights, space, states[first + place], place)
        _apply_layers(weights, space, count)
        for place in range(count):
            _write_logits(rules, weights, space, place, logits[first + place])
            write_values(rules, space.heads[place, rules.actions :], values[first + place])
    return len(states)


@inline
def _embed(
    rules: Rules, weights: _Weights, space: _Workspace, state: np.ndarray, place: int
) -> None:
    """Write one position's numbers, and the sum of its rows of the table."""
    sums, hidden = space.sums, space.hidden[place]
    read(rules, weights.reader, state, space.observation, space.numbers[place], space.codes)
    sums[:] = 0
    add_listed_rows(weights.table, space.codes, space.listed, sums)
    for column in range(len(sums)):
        hidden[column] = weights.table_unit * np.float32(sums[column])


@inline
def _apply_layers(weights: _Weights, space: _Workspace, count: int) -> None:
    apply_layer(weights.board, space.numbers, space.change, count, space.rounded)
    for place in range(count):
        hidden, change = space.hidden[place], space.change[place]
        for column in range(len(hidden)):
            hidden[column] = relu(hidden[column] + change[column])
    for block in range(len(weights.trunk)):
        apply_layer(weights.trunk[block], space.hidden, space.change, count, space.rounded)
        for place in range(count):
            hidden, change = space.hidden[place], space.change[place]
            for column in range(len(hidden)):
                hidden[column] += relu(change[column])
    apply_layer(weights.heads, space.hidden, space.heads, count, space.rounded)


@inline
def _write_logits(
    rules: Rules, weights: _Weights, space: _Workspace, place: int, logits: np.ndarray
) -> None:
    heads, flag_count = space.heads[place], len(weights.flag_weights)
    flags = space.numbers[place]
    for action in range(rules.actions):
        logit = heads[action]
        for flag in range(flag_count):
            logit += flags[flag_count * action + flag] * weights.flag_weights[flag]
        logits[action] = logit


@inline
def add_listed_rows(
    table: np.ndarray, codes: np.ndarray, listed: np.ndarray, total: np.ndarray
) -> None:
    """Add the rows that `codes` (patterns,) lists to `total` (width,).

    `listed` (patterns + 3,) is scratch space.
    """
    count = 0
    for code in codes:  # No branch: which codes are 0 cannot be predicted.
        listed[np.uint64(count)] = code
        count += code != 0
    listed[count] = listed[count + 1] = listed[count + 2] = 0
    step = CACHE_LINE // table.itemsize
    for line in range(len(total) // step):  # A range with a step would divide for each row.
        for row in listed[:count]:
            prefetch(table[row], step * line)
    for first in range(0, count, 4):  # Four at a time, to store the total less often.
        a, b = table[listed[first]], table[listed[first + 1]]
        c, d = table[listed[first + 2]], table[listed[first + 3]]
        for column in range(len(total)):
            total[column] += table.dtype.type((a[column] + b[column]) + (c[column] + d[column]))
