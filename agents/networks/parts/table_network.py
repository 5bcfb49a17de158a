"""The base of the networks that have a table of learned vectors under a few residual layers.

Its torch form comes first, and then its compiled form.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....envs import Game
from ....envs.contract import CODE, Rules
from ....envs.jit import entry_without_game, inline, routine
from ..base import ValueHead
from ..config import NetworkConfig
from ..kernels.cache import with_cache
from ..kernels.evaluator import CompiledEvaluator
from ..kernels.layers import (
    CHUNK_ROWS,
    MIN_SCALE,
    NO_GATES,
    Quantised,
    activate,
    add_relu,
    apply_layer,
    pack_linear,
    pack_stack,
    write_values,
)
from ..kernels.readers import Reader, read
from ..kernels.vectors import aligned_copy, aligned_zeros
from .built_in import CompilableNetwork, Heads
from .table_lookup import SPARE_CODES, add_rows, sum_rows

INITIAL_DEVIATION = 0.02
MAX_ENTRY = np.float32(8191)  # So that four rows add up in 16 bits, which is twice as fast.


class DenseTrunk(nn.ModuleList):
    """Dense layers of one width, each with a residual connection."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(nn.Linear(width, width) for _ in range(blocks))

    def forward(self, hidden: Tensor) -> Tensor:
        """Return the features (positions, width) after all of the layers."""
        for layer in self:
            hidden = hidden + layer(hidden).relu_()
        return hidden


class TableSizes(NamedTuple):
    """The sizes of a `TableNetwork`."""

    rows: int  # The table has a row for each state of each pattern.
    patterns: int  # How many codes a position has. Each is a row's index.
    numbers: int  # How many further inputs it has, which a dense layer adds to the sum of the rows.
    row_width: int
    trunk_width: int


class TableNetwork(CompilableNetwork):
    """A network that sums a learned vector for the state of each pattern on the board."""

    HEAD_SCALE: float = 1
    """The factor by which a subclass's `_body` multiplies the features that its heads read."""

    def __init__(self, game: Game, config: NetworkConfig, sizes: TableSizes) -> None:
        super().__init__(game, config)
        self.sizes = sizes
        self.table = nn.Parameter(torch.empty(sizes.rows, sizes.row_width))
        if not self.table.is_meta:  # There, any arithmetic takes a second to import.
            self.table.data.normal_().mul_(INITIAL_DEVIATION)
            self.table.data[0] = 0
        self.board = nn.Linear(sizes.numbers, sizes.row_width)
        self.trunk = DenseTrunk(sizes.trunk_width, config.blocks)
        self.policy = nn.Linear(sizes.trunk_width, game.actions)
        self.value = ValueHead(sizes.trunk_width, game)
        self.heads = Heads(sizes.trunk_width, config.heads)
        self._record_structure()

    @property
    def row_table(self) -> Tensor:
        """The table of patterns, whose gradient is sparse."""
        return self.table

    def reader(self) -> Reader:
        """Return the kernel that gives the compiled form its numbers and codes."""
        raise NotImplementedError

    def flag_logits(self) -> Tensor:
        """Return what each of a move's flags adds straight to its logit. By default it has none."""
        return torch.empty(0)

    def _sums(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Return the first layer (positions, row_width), before its activation."""
        return self.board(numbers) + sum_rows(self.table, codes)

    def _hidden(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Return the last hidden layer (positions, trunk_width)."""
        return self.trunk(self._sums(numbers, codes).relu_())

    def _compiled_form(self, quantise: bool = True) -> Callable[[], CompiledEvaluator]:
        return partial(_make_evaluator, self.game, self._packed_weights(quantise), self.sizes)

    def _packed_weights(self, quantise: bool) -> "TableWeights":
        table, table_scale = _pack_table(self.table.detach().numpy(), quantise)
        return TableWeights(
            reader=self.reader(),
            table=table,
            table_scale=np.float32(table_scale),
            board=pack_linear(self.board, quantise=quantise),
            trunk=pack_stack(self.trunk, quantise),
            output=pack_linear(
                self.policy, self.value, quantise=quantise, input_scale=self.HEAD_SCALE
            ),
            flag_logits=self.flag_logits().detach().numpy(),
        )


class TableWeights(NamedTuple):
    """A table network's weights, packed for its compiled form."""

    reader: Reader
    table: np.ndarray  # int16 or float32 (rows, row_width): fetching it is the largest cost.
    table_scale: np.float32  # What 1 stands for in it.
    board: np.ndarray  # A layer.
    trunk: np.ndarray  # A layer for each block.
    output: np.ndarray  # A layer that gives a logit for each action, and then one for each side.
    flag_logits: np.ndarray  # (flags of a move,)


class TableWorkspace(NamedTuple):
    """Room for a chunk of positions."""

    observation: np.ndarray  # (observation size,)
    numbers: np.ndarray  # (CHUNK_ROWS, numbers)
    codes: np.ndarray  # (patterns,)
    scratch_codes: np.ndarray  # (patterns + SPARE_CODES,)
    row_sum: np.ndarray  # (row_width,): int32 for a quantised table.
    from_numbers: np.ndarray  # (CHUNK_ROWS, row_width)
    sums: np.ndarray  # (CHUNK_ROWS, row_width): the first layer, before its activation.
    hidden: np.ndarray  # (CHUNK_ROWS, trunk_width)
    residual: np.ndarray  # (CHUNK_ROWS, trunk_width)
    outputs: np.ndarray  # (CHUNK_ROWS, actions + sides)
    quantised: Quantised

    @staticmethod
    def allocate(game: Game, sizes: TableSizes, weights: TableWeights) -> "TableWorkspace":
        """Return room for one evaluator of these weights."""
        sum_type = np.int32 if weights.table.dtype == np.int16 else np.float32
        return TableWorkspace(
            observation=np.zeros(game.observation_high.size, np.int8),
            numbers=np.zeros((CHUNK_ROWS, sizes.numbers), np.float32),
            codes=np.zeros(sizes.patterns, CODE),
            scratch_codes=np.zeros(sizes.patterns + SPARE_CODES, np.uint32),
            row_sum=aligned_zeros(1, sizes.row_width, sum_type)[0],
            from_numbers=aligned_zeros(CHUNK_ROWS, sizes.row_width),
            sums=aligned_zeros(CHUNK_ROWS, sizes.row_width),
            hidden=aligned_zeros(CHUNK_ROWS, sizes.trunk_width),
            residual=aligned_zeros(CHUNK_ROWS, sizes.trunk_width),
            outputs=aligned_zeros(CHUNK_ROWS, game.actions + game.sides),
            quantised=Quantised.allocate(CHUNK_ROWS, max(sizes.trunk_width, sizes.numbers)),
        )


def _pack_table(table: np.ndarray, quantise: bool) -> tuple[np.ndarray, float]:
    """Return a copy of the table for the compiled form, and what 1 stands for in it."""
    if not quantise:
        return aligned_copy(table), 1.0
    quantised = aligned_zeros(len(table), table.shape[1], np.int16)
    scale = _quantise_table(table, quantised)
    return quantised, scale


@entry_without_game
def _quantise_table(table: np.ndarray, quantised: np.ndarray) -> float:
    """Write the table in 16 bits, and return what 1 stands for."""
    # Without their signs, floats sort as their bits do, and NaN comes last.
    largest_bits = np.int32(0)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            bits = np.float32(table[row, column]).view(np.int32)
            largest_bits = max(largest_bits, np.int32(bits & 0x7FFF_FFFF))

    scale = np.int32(largest_bits).view(np.float32) / MAX_ENTRY + MIN_SCALE
    factor = np.float32(1) / scale
    for row in range(len(table)):
        for column in range(table.shape[1]):
            quantised[row, column] = np.int32(np.rint(factor * table[row, column]))
    return float(scale)


def _make_evaluator(game: Game, weights: TableWeights, sizes: TableSizes) -> CompiledEvaluator:
    workspace = TableWorkspace.allocate(game, sizes, weights)
    return with_cache(game, CompiledEvaluator(_evaluate, game.rules, weights, workspace))


@routine
def _evaluate(
    rules: Rules,
    weights: TableWeights,
    space: TableWorkspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    """Write the logits and values of the states, a chunk of them at a time."""
    for first in range(0, len(states), CHUNK_ROWS):
        end = min(first + CHUNK_ROWS, len(states))
        write_sums(rules, weights, space, states[first:end])
        activate(space.sums, NO_GATES, space.hidden, end - first)
        write_outputs(rules, weights, space, logits[first:end], values[first:end])
    return len(states)


@inline
def write_sums(
    rules: Rules, weights: TableWeights, space: TableWorkspace, states: np.ndarray
) -> None:
    """Write `space.numbers` and `space.sums` for up to `CHUNK_ROWS` states."""
    row_sum = space.row_sum
    for row in range(len(states)):
        numbers = space.numbers[row]
        read(rules, weights.reader, states[row], space.observation, numbers, space.codes)
        row_sum[:] = 0
        add_rows(weights.table, space.codes, space.scratch_codes, row_sum)
        sums = space.sums[row]
        for column in range(len(row_sum)):
            sums[column] = weights.table_scale * np.float32(row_sum[column])

    apply_layer(weights.board, space.numbers, space.from_numbers, len(states), space.quantised)
    for row in range(len(states)):
        sums = space.sums[row]
        from_numbers = space.from_numbers[row]
        for column in range(len(sums)):
            sums[column] += from_numbers[column]


@inline
def write_outputs(
    rules: Rules,
    weights: TableWeights,
    space: TableWorkspace,
    logits: np.ndarray,
    values: np.ndarray,
) -> None:
    """Take a chunk from `space.hidden` through the trunk, and write its logits and values."""
    count = len(logits)
    for block in range(len(weights.trunk)):
        apply_layer(weights.trunk[block], space.hidden, space.residual, count, space.quantised)
        add_relu(space.residual, space.hidden, count)

    apply_layer(weights.output, space.hidden, space.outputs, count, space.quantised)
    for row in range(count):
        _write_logits(rules, weights, space, row, logits[row])
        write_values(rules, space.outputs[row, rules.actions :], values[row])


@inline
def _write_logits(
    rules: Rules, weights: TableWeights, space: TableWorkspace, row: int, logits: np.ndarray
) -> None:
    """Write one row's `logits` (actions,): the policy layer's, plus those of each move's flags."""
    outputs = space.outputs[row]
    flags = space.numbers[row]
    flag_count = len(weights.flag_logits)
    for action in range(rules.actions):
        logit = outputs[action]
        for flag in range(flag_count):
            logit += flags[flag_count * action + flag] * weights.flag_logits[flag]
        logits[action] = logit
