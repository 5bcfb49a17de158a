"""`PatternNetwork`, compiled. It remembers recent positions, since the next search meets many."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from ....envs import Game, contract
from ....envs.contract import PLAYER, Rules
from ....envs.jit import entry, inline
from ....envs.kernels.bits import copy, shift_down
from ....envs.kernels.randomness import hash_state
from .layers import BLOCK, Evaluator, packed, relu, rows_of, stacked, write_values
from .vectors import apply_layer, padded

MEMORY_BITS = 15


class _Weights(NamedTuple):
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


def pattern_evaluators(network: Any) -> Callable[[], Evaluator]:
    table, board = network.table.detach(), network.board
    low, high = table.aminmax()
    unit = torch.maximum(-low, high).clamp(min=1e-6) / torch.iinfo(torch.int16).max
    weights = _Weights(
        table=padded(table.div(unit).round_().short().numpy()),
        table_unit=np.float32(unit),
        board=padded(torch.cat([board.bias[None], board.weight.T]).detach().numpy()),
        trunk=stacked(network.trunk),
        heads=packed(network.policy, network.value),
        flag_weights=network.FLAG_SCALE * network.flag_weights.detach().numpy(),
    )
    return partial(_evaluator, network.game, network.layout.patterns, weights)


def _evaluator(game: Game, patterns: int, weights: _Weights) -> Evaluator:
    width = weights.table.shape[1]
    space = _Workspace(
        numbers=np.zeros((BLOCK, len(weights.board) - 1), np.float32),
        codes=np.zeros(patterns, np.int64),
        sums=np.zeros(width, np.int32),
        hidden=rows_of(width),
        change=rows_of(width),
        heads=rows_of(game.actions + game.sides),
        rows=np.zeros(BLOCK, np.int64),
        known_states=np.zeros((1 << MEMORY_BITS, game.state_size), np.int64),
        known_outputs=np.empty((1 << MEMORY_BITS, game.actions + game.seats), np.float32),
    )
    space.known_states[:, PLAYER] = -1
    return Evaluator(_evaluate, game.rules, weights, space)


@entry
def _evaluate(
    rules: Rules,
    weights: _Weights,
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
    return shift_down(hash_state(state, 1), 64 - MEMORY_BITS)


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
    rules: Rules, weights: _Weights, space: _Workspace, state: np.ndarray, place: int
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
        hidden[column] = relu(hidden[column])


@inline
def _apply_layers(weights: _Weights, space: _Workspace, count: int) -> None:
    for block in range(len(weights.trunk)):
        apply_layer(weights.trunk[block], space.hidden, space.change, count)
        for place in range(count):
            hidden, change = space.hidden[place], space.change[place]
            for column in range(len(hidden)):
                hidden[column] += relu(change[column])
    apply_layer(weights.heads, space.hidden, space.heads, count)


@inline
def _write_outputs(
    rules: Rules, weights: _Weights, space: _Workspace, place: int, outputs: np.ndarray
) -> None:
    """Overwrite `outputs` (actions + seats,) with the logits, then the values."""
    heads, flag_count = space.heads[place], len(weights.flag_weights)
    flags = space.numbers[place]
    for action in range(rules.actions):
        logit = heads[action]
        for flag in range(flag_count):
            logit += flags[flag_count * action + flag] * weights.flag_weights[flag]
        outputs[action] = logit
    write_values(rules, heads[rules.actions :], outputs[rules.actions :])


@inline
def add_listed_rows(table: np.ndarray, codes: np.ndarray, total: np.ndarray) -> None:
    """Add the rows that `codes` (patterns,) lists to `total` (width,). This reorders `codes`."""
    count = 0
    for pattern in range(len(codes)):  # No branch: which codes are 0 cannot be predicted.
        code = codes[pattern]
        codes[pattern] = 0
        codes[count] = code
        count += code != 0
    last = len(codes) - 1
    for first in range(0, count, 4):  # Four at a time, to store the total less often.
        a, b = table[codes[first]], table[codes[min(first + 1, last)] * (first + 1 < count)]
        c = table[codes[min(first + 2, last)] * (first + 2 < count)]
        d = table[codes[min(first + 3, last)] * (first + 3 < count)]
        for column in range(len(total)):
            total[column] += (a[column] + b[column]) + (c[column] + d[column])
