"""Logits as sums of the weights of each move's kinds, fast on a CPU in both directions.

A move has one kind under each of a few aspects, and its code is the index of that kind. A row of
codes lists the first aspect of every move, then the second, and so on.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....envs.jit import entry_without_game, inline
from ..kernels.vectors import add_scaled, list_nonzero

ROWS_AT_ONCE = 192  # The weights of all kinds, for this many rows, stay in the cache.


class KindSums(torch.autograd.Function):
    """A linear layer that weighs every kind, followed by a sum over each move's kinds.

    Only legal moves have a gradient, and they are of few kinds, so `backward` visits just those.
    """

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor,
        codes: np.ndarray,
        moves: int,
    ) -> Tensor:
        """Return the logits (rows, moves).

        Args:
            hidden: (rows, width)
            weight: (kinds, width)
            bias: (kinds,)
            codes: (rows, aspects * moves)
        """
        ctx.save_for_backward(hidden, weight)
        ctx.codes = codes
        logits = np.empty((len(codes), moves), np.float32)
        for first in range(0, len(codes), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            by_kind = torch.addmm(bias, hidden[rows], weight.T).numpy()
            _sum_rows(by_kind, codes[rows], logits[rows])
        return torch.from_numpy(logits)

    @staticmethod
    def backward(ctx: Any, *logit_gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of `hidden`, `weight` and `bias`."""
        hidden, weight = ctx.saved_tensors
        hidden_gradient = hidden.new_zeros(hidden.shape)
        weight_gradient = weight.new_zeros(weight.shape)
        bias_gradient = weight.new_zeros(len(weight))
        _add_gradients(
            codes=ctx.codes,
            hidden=_contiguous_array(hidden),
            weight=_contiguous_array(weight),
            logit_gradient=_contiguous_array(logit_gradients[0]),
            hidden_gradient=hidden_gradient.numpy(),
            weight_gradient=weight_gradient.numpy(),
            bias_gradient=bias_gradient.numpy(),
            kind_gradient=np.zeros(len(weight), np.float32),
            scratch_moves=np.empty(ctx.codes.shape[1], np.uint32),
            scratch_kinds=np.empty(ctx.codes.shape[1], np.uint32),
        )
        return hidden_gradient, weight_gradient, bias_gradient, None, None


def _contiguous_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


@inline
def sum_aspects(by_kind: np.ndarray, codes: np.ndarray, logits: np.ndarray) -> None:
    """Overwrite `logits` (moves,) from the weights `by_kind` at `codes` (aspects * moves,)."""
    moves = len(logits)
    logits[:] = 0
    for start in range(0, len(codes) - moves, 2 * moves):  # Two aspects at a time store less often.
        first = codes[start:]
        second = codes[start + moves :]
        for move in range(moves):
            logit = logits[move] + by_kind[np.uint32(first[move])]
            logits[move] = logit + by_kind[np.uint32(second[move])]

    aspects = len(codes) // moves
    if aspects % 2:
        last = codes[len(codes) - moves :]
        for move in range(moves):
            logits[move] += by_kind[np.uint32(last[move])]


@entry_without_game
def _sum_rows(by_kind: np.ndarray, codes: np.ndarray, logits: np.ndarray) -> None:
    """Do `sum_aspects` for each row."""
    for row in range(len(codes)):
        sum_aspects(by_kind[row], codes[row], logits[row])


@entry_without_game
def _add_gradients(
    codes: np.ndarray,  # (rows, aspects * moves)
    hidden: np.ndarray,  # (rows, width)
    weight: np.ndarray,  # (kinds, width)
    logit_gradient: np.ndarray,  # (rows, moves)
    hidden_gradient: np.ndarray,  # (rows, width)
    weight_gradient: np.ndarray,  # (kinds, width)
    bias_gradient: np.ndarray,  # (kinds,)
    kind_gradient: np.ndarray,  # (kinds,): scratch space, which is all zeros between rows.
    scratch_moves: np.ndarray,  # (at least moves,)
    scratch_kinds: np.ndarray,  # (aspects * moves,)
) -> None:
    """Add to the gradients of `hidden`, `weight` and the bias, from that of the logits."""
    for row in range(len(codes)):
        move_count = list_nonzero(logit_gradient[row], scratch_moves)
        moves = scratch_moves[:move_count]
        count = _sum_by_kind(codes[row], logit_gradient[row], moves, kind_gradient, scratch_kinds)
        for kind in scratch_kinds[:count]:
            gradient = kind_gradient[kind]
            kind_gradient[kind] = 0
            bias_gradient[kind] += gradient
            add_scaled(gradient, weight[kind], hidden_gradient[row])
            add_scaled(gradient, hidden[row], weight_gradient[kind])


@inline
def _sum_by_kind(
    codes: np.ndarray,
    logit_gradient: np.ndarray,
    moves: np.ndarray,
    kind_gradient: np.ndarray,
    kinds: np.ndarray,
) -> int:
    """Add the gradient of each of one row's `moves` to that of its kinds.

    This lists those kinds at the front of `kinds`, and returns how many there are.
    """
    stride = len(logit_gradient)
    aspects = len(codes) // stride
    count = 0
    for move in moves:
        gradient = logit_gradient[move]
        for aspect in range(aspects):
            kind = np.uint32(codes[np.uint64(stride * aspect + move)])
            before = kind_gradient[kind]
            kind_gradient[kind] = before + gradient

            # A kind is listed when it is first met. A branch here could not be predicted.
            kinds[np.uint64(count)] = kind
            count += np.float32(before).view(np.int32) == 0
    return count
