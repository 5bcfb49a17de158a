"""A pattern network's forward pass as one compiled call, for search on a CPU.

Torch takes some thirty calls for it, and threads queue for the GIL between them. A position's
outputs do not depend on the rest of its batch, so remembering them changes no result.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..envs import Game, Positions, contract
from ..envs.bits import copy, shift_down, signed
from ..envs.contract import PLAYER, Rules
from ..envs.jit import entry, inline
from .pattern_table import add_listed_rows
from .vectors import TILE_ROWS, apply_layer, padded

BLOCK = 4 * TILE_ROWS  # Positions that go through the layers together, within the fastest cache.
MEMORY_BITS = 15
MIXER = signed(0x9E3779B97F4A7C15)


class PatternWeights(NamedTuple):
    """Matrices are from `padded`, and layers from `pack_layer`."""

    table: np.ndarray  # int16 (table_size, width): fetching it is the largest cost.
    table_unit: np.float32
    board: np.ndarray  # (1 + numbers, width): the bias, then a row for each number.
    trunk: np.ndarray  # (blocks, *layer)
    heads: np.ndarray  # A layer: a logit for each action, then one for each side.
    flag_weights: np.ndarray  # (move_flags,)


class _Workspace(NamedTuple):
    numbers: np.ndarray  # (BLOCK, numbers)
    codes: np.ndarray  # (patterns,)
    sums: np.ndarray  # int32 (width,)
    hidden: np.ndarray  # (BLOCK, width)
    change: np.ndarray  # (BLOCK, width)
    heads: np.ndarray  # (BLOCK, actions + sides)
    rows: np.ndarray  # (BLOCK,): where in the batch each of the block's positions is.
    known_states: np.ndarray  # (2 ** MEMORY_BITS, state_size): positions met lately,
    known_outputs: np.ndarray  # (2 ** MEMORY_BITS, actions + seats): with logits and values.


class PatternEvaluator:
    """`Network.evaluate` for fixed weights. Each thread needs its own."""

    def __init__(self, game: Game, weights: PatternWeights, patterns: int) -> None:
        def block(columns: int) -> np.ndarray:
            return padded(np.zeros((BLOCK, columns), np.float32))

        self._rules, self._weights = game.rules, weights
        self._space = _Workspace(
            numbers=np.zeros((BLOCK, len(weights.board) - 1), np.float32),
            codes=np.zeros(patterns, np.int64),
            sums=np.zeros(weights.table.shape[1], np.int32),
            hidden=block(weights.table.shape[1]),
            change=block(weights.table.shape[1]),
            heads=block(game.actions + game.sides),
            rows=np.zeros(BLOCK, np.int64),
            known_states=np.zeros((1 << MEMORY_BITS, game.state_size), np.int64),
            known_outputs=np.empty((1 << MEMORY_BITS, game.actions + game.seats), np.float32),
        )
        self._space.known_states[:, PLAYER] = -1
        states, outputs = self._space.known_states, self._space.known_outputs
        self._call = _evaluate.unchecked(game.rules, weights, self._space, states, outputs, outputs)

    def __call__(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        rules, states = self._rules, np.ascontiguousarray(positions.states, np.int64)
        logits = np.empty((len(states), rules.actions), np.float32)
        values = np.empty((len(states), rules.seats), np.float32)
        self._call(rules, self._weights, self._space, states, logits, values)
        return logits, values


def stack_layers(layers: Sequence[np.ndarray]) -> np.ndarray:
    stack = np.stack(layers)
    return padded(stack.reshape(-1, stack.shape[-1])).reshape(stack.shape)


@entry
def _evaluate(
    rules: Rules,
    weights: PatternWeights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> None:
    count = 0
    for row in range(len(states)):
        slot = _slot_of(states[row])
        if _are_equal(states[row], space.known_states[slot]):
            _hand_over(space.known_outputs[slot], logits[row], values[row])
        else:
            space.rows[count] = row
            _embed(rules, weights, space, states[row], count)
            count += 1
        if count == BLOCK or row == len(states) - 1:
            _apply_layers(weights, space, count)
            for place in range(count):
                done = space.rows[place]
                slot = _slot_of(states[done])
                copy(states[done], space.known_states[slot])
                _write_outputs(rules, weights, space, place, space.known_outputs[slot])
                _hand_over(space.known_outputs[slot], logits[done], values[done])
            count = 0


@inline
def _slot_of(state: np.ndarray) -> int:
    key = 0
    for field in range(len(state)):
        key = (key ^ shift_down(key, 32) ^ state[field]) * MIXER
    return shift_down(key, 64 - MEMORY_BITS)


@inline
def _are_equal(state: np.ndarray, other: np.ndarray) -> bool:
    difference = 0
    for field in range(len(state)):
        difference |= state[field] ^ other[field]
    return difference == 0


@inline
def _hand_over(outputs: np.ndarray, logits: np.ndarray, values: np.ndarray) -> None:
    copy(outputs[: len(logits)], logits)
    copy(outputs[len(logits) :], values)


@inline
def _embed(
    rules: Rules, weights: PatternWeights, space: _Workspace, state: np.ndarray, place: int
) -> None:
    numbers, hidden = space.numbers[place], space.hidden[place]
    contract.features(rules, state, numbers, space.codes)
    sums, bias = space.sums, weights.board[0]
    for column in range(len(sums)):
        sums[column] = 0
    add_listed_rows(weights.table, space.codes, sums)
    for column in range(len(sums)):
        hidden[column] = bias[column] + weights.table_unit * np.float32(sums[column])
    for index in range(len(numbers)):
        if numbers[index]:
            number, row = numbers[index], weights.board[1 + index]
            for column in range(len(hidden)):
                hidden[column] += number * row[column]
    for column in range(len(hidden)):
        hidden[column] = _relu(hidden[column])


@inline
def _relu(number: np.float32) -> np.float32:
    return np.float32(0) if number < 0 else number


@inline
def _apply_layers(weights: PatternWeights, space: _Workspace, count: int) -> None:
    for block in range(len(weights.trunk)):
        apply_layer(weights.trunk[block], space.hidden, space.change, count)
        for place in range(count):
            hidden, change = space.hidden[place], space.change[place]
            for column in range(len(hidden)):
                hidden[column] += _relu(change[column])
    apply_layer(weights.heads, space.hidden, space.heads, count)


@inline
def _write_outputs(
    rules: Rules, weights: PatternWeights, space: _Workspace, place: int, outputs: np.ndarray
) -> None:
    """Overwrite `outputs` (actions + seats,) with the logits, then the values."""
    heads, flag_count = space.heads[place], len(weights.flag_weights)
    flags = space.numbers[place]
    for action in range(rules.actions):
        logit = heads[action]
        for flag in range(flag_count):
            logit += flags[flag_count * action + flag] * weights.flag_weights[flag]
        outputs[action] = logit

    shares, highest, total = heads[rules.actions :], np.float32(-np.inf), np.float32(0)
    for side in range(rules.sides):
        highest = max(highest, shares[side])
    for side in range(rules.sides):
        shares[side] = math.exp(shares[side] - highest)
        total += shares[side]
    for seat in range(rules.seats):
        share = shares[seat % rules.sides] / total
        outputs[rules.actions + seat] = (rules.sides * share - 1) / (rules.sides - 1)
