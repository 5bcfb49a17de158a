"""Drawing moves from a policy."""

import math
from typing import Any

import numpy as np

from ...envs.jit import entry_without_game, inline
from ...envs.kernels.randomness import random_fraction
from ..networks.base import NotFiniteError
from ..networks.kernels.vectors import list_nonzero


def draw_moves(
    logits: np.ndarray, masks: np.ndarray, streams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a move from the softmax of each row's allowed logits.

    Args:
        logits: (positions, actions)
        masks: (positions, actions): nonzero where a move is allowed.
        streams: (positions,): random states, which are advanced in place.

    Returns:
        The moves and their log-probabilities, both (positions,).
    """
    if logits.shape != masks.shape:
        raise ValueError(f"expected logits of shape {masks.shape}, not {logits.shape}")
    actions = np.zeros(len(masks), np.int64)
    log_probabilities = np.empty(len(masks), np.float32)
    _draw_moves(
        logits=np.ascontiguousarray(logits, np.float32),
        masks=masks,
        streams=streams,
        actions=actions,
        log_probabilities=log_probabilities,
        scratch_moves=np.empty(masks.shape[1], np.uint32),
        weights=np.empty(masks.shape[1], np.float32),
    )
    if not np.isfinite(log_probabilities).all():
        raise NotFiniteError
    return actions, log_probabilities


@inline
def list_allowed(
    mask: np.ndarray, logits: np.ndarray, scratch_moves: np.ndarray
) -> tuple[np.ndarray, Any]:
    """Return the allowed moves, and the highest of their logits. All arguments are (actions,)."""
    count = list_nonzero(mask, scratch_moves)
    moves = scratch_moves[:count]
    highest = np.float32(-np.inf)
    for move in moves:
        highest = max(highest, logits[move])
    return moves, highest


@entry_without_game
def _draw_moves(
    logits: np.ndarray,
    masks: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
    log_probabilities: np.ndarray,
    scratch_moves: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill `actions` and `log_probabilities`. The last two arrays are scratch space (actions,)."""
    for row in range(len(actions)):
        row_logits = logits[row]
        moves, highest = list_allowed(masks[row], row_logits, scratch_moves)
        total = 0.0
        for move in moves:
            weights[move] = math.exp(row_logits[move] - highest)
            total += weights[move]

        remaining = total * random_fraction(streams, row)
        for move in moves:
            actions[row] = move
            remaining -= weights[move]
            if not remaining > 0:
                break
        log_probabilities[row] = row_logits[actions[row]] - highest - math.log(total)
