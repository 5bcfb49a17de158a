"""Logits as sums of the weights of each move's kinds, fast on a CPU in both directions.

Only legal moves have a gradient, and they are of few kinds, so the backward pass visits just those.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....envs import Game
from ....envs.contract import Rules
from ....envs.jit import entry
from ..compiled.move_kinds import sum_aspects
from ..compiled.vectors import add_scaled

ROWS_AT_ONCE = 192  # The weights of all kinds, for so many rows, stay in the cache.


class KindSums(torch.autograd.Function):
    """(rows, size) from `hidden` (rows, width), a layer, and `codes` (rows, aspects * size)."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor,
        codes: np.ndarray,
        size: int,
        game: Game,
    ) -> Tensor:
        ctx.save_for_backward(hidden, weight)
        ctx.inputs = codes, game
        logits = np.empty((len(codes), size), np.float32)
        for first in range(0, len(codes), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            by_kind = torch.addmm(bias, hidden[rows], weight.T).numpy()
            _sum(game.rules, by_kind, codes[rows], logits[rows])
        return torch.from_numpy(logits)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (hidden, weight), (codes, game) = ctx.saved_tensors, ctx.inputs
        outputs = torch.zeros_like(hidden), torch.zeros_like(weight), weight.new_zeros(len(weight))
        tensors = hidden, weight, gradients[0], *outputs
        arrays: list[Any] = [each.detach().contiguous().numpy() for each in tensors]
        arrays += np.zeros(len(weight), np.float32), np.empty((2, codes.shape[1]), np.uint32)
        _spread(game.rules, codes, *arrays)
        return *outputs, None, None, None


@entry
def _sum(rules: Rules, by_kind: np.ndarray, codes: np.ndarray, logits: np.ndarray) -> None:
    for row in range(len(codes)):
        sum_aspects(by_kind[row], codes[row], logits[row])


@entry
def _spread(
    rules: Rules,
    codes: np.ndarray,  # (rows, aspects * size)
    hidden: np.ndarray,  # (rows, width)
    weight: np.ndarray,  # (kinds, width)
    of_logits: np.ndarray,  # (rows, size): the gradient that is given.
    of_hidden: np.ndarray,  # These three are added to.
    of_weight: np.ndarray,
    of_bias: np.ndarray,
    of_kinds: np.ndarray,  # (kinds,): scratch space of zeros.
    lists: np.ndarray,  # (2, aspects * size): scratch space.
) -> None:
    size, moves, kinds = of_logits.shape[1], lists[0], lists[1]
    aspects = codes.shape[1] // size
    for row in range(len(codes)):
        given, move_count, kind_count = of_logits[row], 0, 0
        for move in range(size):  # No branches: which are 0 cannot be predicted.
            moves[np.uint64(move_count)] = move
            move_count += given[move] != 0
        for move in moves[:move_count]:
            gradient = given[move]
            for aspect in range(aspects):
                kind = np.uint32(codes[row, np.uint64(size * aspect + move)])
                kinds[np.uint64(kind_count)], before = kind, of_kinds[kind]
                kind_count += np.float32(before).view(np.int32) == 0
                of_kinds[kind] = before + gradient
        for kind in kinds[:kind_count]:
            factor, of_kinds[kind] = of_kinds[kind], 0
            of_bias[kind] += factor
            add_scaled(factor, weight[kind], of_hidden[row])
            add_scaled(factor, hidden[row], of_weight[kind])
