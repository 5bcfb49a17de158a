"""Sums of rows of a learned table, fast on a CPU in both directions. Row 0 stays zero."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....envs import Game
from ....envs.contract import Rules
from ....envs.jit import entry, inline
from ..compiled.patterns import add_listed_rows

_this_thread = threading.local()


class RowGradients(NamedTuple):
    """A table's gradient without its zeros: for each row, the positions that listed it.

    There is a part for each call of `sum_rows`.
    """

    ends: np.ndarray  # (parts, table_size): where each row's run of `listers` ends in that part.
    listers: np.ndarray  # (all codes,): positions of their own part, sorted by the row listed.
    offsets: np.ndarray  # (parts, 2): where each part starts in `listers`, and in `gradients`.
    gradients: np.ndarray  # (all positions, width): of each position's sum.

    @staticmethod
    def join(parts: Sequence["RowGradients"]) -> "RowGradients":
        if len(parts) == 1:
            return parts[0]
        ends, listers, _, gradients = map(np.concatenate, zip(*parts, strict=True))
        sizes = [(0, 0)] + [(len(part.listers), len(part.gradients)) for part in parts[:-1]]
        return RowGradients(ends, listers, np.cumsum(sizes, axis=0), gradients)

    def add_to(self, game: Game, dense: Tensor) -> Tensor:
        _add_all_rows(game.rules, self, dense.numpy())
        return dense


@contextmanager
def gradients_by_row(table: Tensor | None) -> Iterator[list[RowGradients]]:
    """Here, backward passes through `sum_rows` of `table` add to a list, and give autograd none."""
    _this_thread.table, _this_thread.parts = table, []
    try:
        yield _this_thread.parts
    finally:
        _this_thread.table = _this_thread.parts = None


def sum_rows(game: Game, table: Tensor, codes: Tensor) -> Tensor:
    """(positions, width): for each position, the sum of the table's rows that `codes` lists."""
    if torch.compiler.is_exporting():
        return table[codes].sum(dim=1)
    if table.is_cpu:
        return cast(Tensor, _SumRows.apply(table, codes, game))
    return functional.embedding_bag(codes, table, mode="sum", padding_idx=0)


class _SumRows(torch.autograd.Function):
    """Torch's own backward pass sorts the codes first, which takes half of a training step."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, codes: Tensor, game: Game) -> Tensor:
        ctx.inputs = table, codes.numpy(), game
        sums = table.new_zeros(len(codes), table.shape[1])
        spare = np.empty(codes.shape[1] + 3, np.uint32)
        _gather(game.rules, table.detach().numpy(), codes.numpy(), spare, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, None, None]:
        table, codes, game = ctx.inputs
        ends, listers = np.empty((1, len(table)), np.uint32), np.empty(codes.size, np.uint32)
        _sort_by_row(game.rules, codes, ends[0], listers)
        sums = gradients[0].contiguous().numpy()
        rows = RowGradients(ends, listers[: ends[0, -1]], np.zeros((1, 2), int), sums)
        if getattr(_this_thread, "table", None) is not table:
            return rows.add_to(game, torch.zeros_like(table)), None, None
        _this_thread.parts.append(rows)
        return None, None, None


@entry
def _gather(
    rules: Rules, table: np.ndarray, codes: np.ndarray, spare: np.ndarray, sums: np.ndarray
) -> None:
    for position in range(len(codes)):
        add_listed_rows(table, codes[position], spare, sums[position])


@entry
def _sort_by_row(rules: Rules, codes: np.ndarray, ends: np.ndarray, listers: np.ndarray) -> None:
    """A counting sort. It leaves out row 0, with no branch: those all go to the last place."""
    ends[:] = 0
    for position in range(len(codes)):
        for code in codes[position]:
            ends[np.uint64(code)] += 1
    start = 0
    for row in range(1, len(ends)):
        ends[row], start = start, start + ends[row]
    ends[0] = len(listers) - 1
    for position in range(len(codes)):
        for code in codes[position]:
            listers[ends[np.uint64(code)]] = position
            ends[np.uint64(code)] += code != 0
    ends[0] = 0


@inline
def add_row_gradient(rows: RowGradients, row: int, total: np.ndarray) -> bool:
    """Add the gradient of a row from 1 on to `total` (width,), and return whether it has any."""
    count = 0
    for part in range(len(rows.ends)):
        listers = rows.listers[rows.offsets[part, 0] :]
        gradients = rows.gradients[rows.offsets[part, 1] :]
        for place in range(rows.ends[part, row - 1], rows.ends[part, row]):
            gradient = gradients[listers[place]]
            for column in range(len(total)):
                total[column] += gradient[column]
            count += 1
    return count > 0


@entry
def _add_all_rows(rules: Rules, rows: RowGradients, table: np.ndarray) -> None:
    for row in range(1, len(table)):
        add_row_gradient(rows, row, table[row])
