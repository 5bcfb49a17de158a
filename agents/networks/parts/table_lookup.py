"""Sums of rows of a learned table, as in an embedding bag, fast on a CPU in both directions.

A position's codes are the indices of its rows. Row 0 is padding: it stays zero, with no gradient.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....envs.jit import entry_without_game, inline
from ....envs.kernels.bits import prefetch
from ..kernels.vectors import CACHE_LINE

SPARE_CODES = 3  # `add_rows` takes four rows at a time, so it pads its list with this many zeros.


def sum_rows(table: Tensor, codes: Tensor) -> Tensor:
    """Return the sum (positions, width) of the table's rows at `codes` (positions, patterns)."""
    if torch.compiler.is_exporting():
        return table[codes].sum(dim=1)
    if table.is_cpu:
        return cast(Tensor, _SumRows.apply(table, codes))
    return functional.embedding_bag(codes, table, mode="sum", padding_idx=0)


class SparseGradient(NamedTuple):
    """A table's gradient in sparse form: for each row, the positions that read it.

    A row's gradient is the sum of those positions' gradients. There is a part for each lookup, that
    is, each call of `sum_rows`.
    """

    row_ends: np.ndarray  # (parts, rows): where each row's positions end, within its part.
    positions: np.ndarray  # (all codes,): indices within their part, sorted by the row read.
    offsets: np.ndarray  # (parts, 2): where each part starts in `positions` and `sum_gradients`.
    sum_gradients: np.ndarray  # (all positions, width): the gradient of each position's sum.

    @staticmethod
    def join(gradients: Sequence["SparseGradient"]) -> "SparseGradient":
        """Return the sum of one or more gradients that have one part each."""
        if len(gradients) == 1:
            return gradients[0]
        sizes = [(len(part.positions), len(part.sum_gradients)) for part in gradients]
        return SparseGradient(
            row_ends=np.concatenate([part.row_ends for part in gradients]),
            positions=np.concatenate([part.positions for part in gradients]),
            offsets=np.cumsum([(0, 0), *sizes[:-1]], axis=0),
            sum_gradients=np.concatenate([part.sum_gradients for part in gradients]),
        )

    def add_to(self, dense: Tensor) -> Tensor:
        """Add this gradient in place to a dense one (rows, width), and return that."""
        _add_to_dense(self, dense.numpy())
        return dense


def differentiate(
    loss: Tensor, parameters: Sequence[Tensor], table: Tensor | None
) -> tuple[Sequence[Tensor | None], list[SparseGradient]]:
    """Return the gradients of a loss, keeping those of a table's lookups sparse.

    It takes those from the loss's own graph, so several threads may call it at once.

    Returns:
        A dense gradient for each parameter, or None if it has none, and a sparse gradient for each
        lookup. The table's dense gradient covers only its other uses, such as a penalty.
    """
    sparse_gradients = []

    def take_gradient(lookup: Any, sum_gradients: tuple[Tensor, ...]) -> tuple[None]:
        if sum_gradients[0] is not None:
            sparse_gradients.append(_sparse_gradient(lookup, sum_gradients[0]))
        return (None,)  # The lookup's own backward pass then has nothing to make dense.

    with ExitStack() as hooks:
        for lookup in _lookups(loss, table):
            hooks.enter_context(lookup.register_prehook(partial(take_gradient, lookup)))
        dense_gradients = torch.autograd.grad(loss, parameters, allow_unused=True)
    return dense_gradients, sparse_gradients


def _lookups(loss: Tensor, table: Tensor | None) -> Iterator[Any]:
    """Yield the nodes of a loss's autograd graph at which `_SumRows` read the table."""
    if table is None or loss.grad_fn is None:
        return
    waiting: list[Any] = [loss.grad_fn]
    seen = {None, loss.grad_fn}
    while waiting:
        node = waiting.pop()
        if isinstance(node, _SumRows._backward_cls) and node.table is table:
            yield node
        for earlier, _ in node.next_functions:
            if earlier not in seen:
                seen.add(earlier)
                waiting.append(earlier)


class _SumRows(torch.autograd.Function):
    """`sum_rows` on a CPU, where torch's own backward pass takes half of a training step."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, codes: Tensor) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.table = table
        ctx.codes = codes.numpy()
        sums = table.new_zeros(len(codes), table.shape[1])
        scratch = np.empty(codes.shape[1] + SPARE_CODES, np.uint32)
        _sum_rows(table.detach().numpy(), ctx.codes, scratch, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, *sum_gradients: Tensor | None) -> tuple[Tensor | None, None]:
        if sum_gradients[0] is None:
            return None, None
        sparse = _sparse_gradient(ctx, sum_gradients[0])
        return sparse.add_to(torch.zeros_like(ctx.table)), None


def _sparse_gradient(lookup: Any, sum_gradients: Tensor) -> SparseGradient:
    """Return the table's gradient through a node of `_SumRows`, given that of its sums."""
    row_ends = np.empty(len(lookup.table), np.uint32)
    positions = np.empty(lookup.codes.size, np.uint32)
    _sort_by_row(lookup.codes, row_ends, positions)
    return SparseGradient(
        row_ends=row_ends.reshape(1, -1),
        positions=positions[: row_ends[-1]],
        offsets=np.zeros((1, 2), int),
        sum_gradients=sum_gradients.contiguous().numpy(),
    )


@entry_without_game
def _sum_rows(table: np.ndarray, codes: np.ndarray, scratch: np.ndarray, sums: np.ndarray) -> None:
    """Add each position's rows of the table to its row of `sums`."""
    for position in range(len(codes)):
        add_rows(table, codes[position], scratch, sums[position])


@inline
def add_rows(table: np.ndarray, codes: np.ndarray, scratch: np.ndarray, total: np.ndarray) -> None:
    """Add the table's rows at `codes` (patterns,) to `total` (width,).

    `scratch` has room for `SPARE_CODES` more than the codes.
    """
    rows = scratch
    count = 0
    for code in codes:  # This has no branch, since the zeros cannot be predicted.
        rows[np.uint64(count)] = code
        count += code != 0
    for spare in range(SPARE_CODES):
        rows[count + spare] = 0

    columns_per_line = CACHE_LINE // table.itemsize
    for line in range(len(total) // columns_per_line):  # A range with a step would divide.
        for row in rows[:count]:
            prefetch(table[row], columns_per_line * line)

    for start in range(0, count, 4):  # Four rows at a time store the total less often.
        first = table[rows[start]]
        second = table[rows[start + 1]]
        third = table[rows[start + 2]]
        fourth = table[rows[start + 3]]
        for column in range(len(total)):
            four = (first[column] + second[column]) + (third[column] + fourth[column])
            total[column] += table.dtype.type(four)


@entry_without_game
def _sort_by_row(codes: np.ndarray, row_ends: np.ndarray, positions: np.ndarray) -> None:
    """Fill `row_ends` and `positions` of a `SparseGradient` by a counting sort of the codes."""
    row_ends[:] = 0
    for position in range(len(codes)):
        for code in codes[position]:
            row_ends[np.uint64(code)] += 1

    # Turn each row's count into its start, which then moves to its end as its positions are placed.
    start = 0
    for row in range(1, len(row_ends)):
        count = row_ends[row]
        row_ends[row] = start
        start += count

    # To need no branch, all who read row 0 go to the last place, which is then not in use.
    row_ends[0] = len(positions) - 1
    for position in range(len(codes)):
        for code in codes[position]:
            positions[row_ends[np.uint64(code)]] = position
            row_ends[np.uint64(code)] += code != 0
    row_ends[0] = 0


@inline
def add_row_gradient(sparse: SparseGradient, row: int, total: np.ndarray) -> bool:
    """Add the gradient of any row but 0 to `total` (width,), and return whether it was read."""
    count = 0
    for part in range(len(sparse.row_ends)):
        positions = sparse.positions[sparse.offsets[part, 0] :]
        sum_gradients = sparse.sum_gradients[sparse.offsets[part, 1] :]
        for index in range(sparse.row_ends[part, row - 1], sparse.row_ends[part, row]):
            gradient = sum_gradients[positions[index]]
            for column in range(len(total)):
                total[column] += gradient[column]
            count += 1
    return count > 0


@entry_without_game
def _add_to_dense(sparse: SparseGradient, dense: np.ndarray) -> None:
    """Add a sparse gradient to `dense` (rows, width)."""
    for row in range(1, len(dense)):
        add_row_gradient(sparse, row, dense[row])
