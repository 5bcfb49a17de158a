"""Sums of rows of a learned table, fast on a CPU in both directions. Row 0 stays zero."""

import functools
import threading
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....core.memory import Recycler
from ....envs import Game
from ....envs.contract import Rules
from ....envs.jit import entry
from ..compiled.patterns import add_listed_rows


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
        ctx.inputs = table.shape, codes, game
        sums = table.new_zeros(len(codes), table.shape[1])
        _gather(game.rules, table.detach().numpy(), codes.numpy().copy(), sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        shape, codes, game = ctx.inputs
        rows = gradients[0].contiguous().numpy()
        table = _recycler(threading.get_ident(), shape[0], rows[0].nbytes).take().view(rows.dtype)
        table[:] = 0
        _scatter(game.rules, rows, codes.numpy(), table)
        return torch.from_numpy(table), None, None


@functools.lru_cache(maxsize=8)
def _recycler(thread: int, rows: int, row_bytes: int) -> Recycler:
    """Fresh pages for each gradient would take a third of a training step."""
    return Recycler(rows, row_bytes)


@entry
def _gather(rules: Rules, table: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> None:
    for position in range(len(codes)):
        add_listed_rows(table, codes[position], sums[position])


@entry
def _scatter(rules: Rules, rows: np.ndarray, codes: np.ndarray, table: np.ndarray) -> None:
    # Pattern by pattern, so that the part of the table in use stays in the cache.
    for pattern in range(codes.shape[1]):
        for position in range(len(codes)):
            if codes[position, pattern]:
                source, target = rows[position], table[codes[position, pattern]]
                for column in range(len(source)):
                    target[column] += source[column]
