"""Sums of rows of a learned table, with a backward pass that is fast on a CPU."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..envs import Game
from ..envs.contract import Rules
from ..envs.jit import entry


def sum_rows(game: Game, table: Tensor, codes: Tensor) -> Tensor:
    """(positions, width): for each position, the sum of the table's rows that `codes` lists."""
    if table.is_cpu and table.requires_grad and torch.is_grad_enabled():
        return cast(Tensor, _SumRows.apply(table, codes, game))
    return functional.embedding_bag(codes, table.detach() if table.is_cpu else table, mode="sum")


class _SumRows(torch.autograd.Function):
    """Torch's own backward pass sorts the codes first, which takes half of a training step."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, codes: Tensor, game: Game) -> Tensor:
        ctx.inputs = table.shape, codes, game
        return functional.embedding_bag(codes, table.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        shape, codes, game = ctx.inputs
        result = gradients[0].new_zeros(shape)
        _add_rows(game.rules, gradients[0].contiguous().numpy(), codes.numpy(), result.numpy())
        return result, None, None


@entry
def _add_rows(rules: Rules, rows: np.ndarray, codes: np.ndarray, table: np.ndarray) -> None:
    # Pattern by pattern, so that the part of the table in use stays in the cache.
    for pattern in range(codes.shape[1]):
        for position in range(len(codes)):
            source, target = rows[position], table[codes[position, pattern]]
            for column in range(len(source)):
                target[column] += source[column]
