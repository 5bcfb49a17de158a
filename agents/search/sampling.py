"""Drawing moves from a policy."""

import math
from typing import Any

import numpy as np

from ...envs import Game
from ...envs.contract import Rules
from ...envs.jit import entry, inline
from ...envs.kernels.randomness import random_fraction
from ..networks.base import NotFiniteError


def draw_moves(
    game: Game, logits: np.ndarray, masks: np.ndarray, streams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A move from the softmax of each row's allowed logits, and its log-probability."""
    if logits.shape != masks.shape:
        raise ValueError(f"expected logits of shape {masks.shape}, not {logits.shape}")
    actions, chances = np.zeros(len(masks), np.int64), np.empty(len(masks), np.float32)
    spare = np.empty(game.actions, np.uint32), np.empty(game.actions, np.float32)
    logits = np.ascontiguousarray(logits, np.float32)
    _sample(game.rules, logits, masks, streams, actions, chances, *spare)
    if not np.isfinite(chances).all():
        raise NotFiniteError
    return actions, chances


@inline
def list_allowed(mask: np.ndarray, logits: np.ndarray, spare: np.ndarray) -> tuple[np.ndarray, Any]:
    """The allowed moves, at the front of `spare`, and the highest of their logits."""
    count, highest = 0, np.float32(-np.inf)
    for action in range(len(mask)):  # No branch: which are allowed cannot be predicted.
        spare[np.uint64(count)] = action
        count += mask[action] != 0
    for move in spare[:count]:
        highest = max(highest, logits[move])
    return spare[:count], highest


@entry
def _sample(
    rules: Rules,
    logits: np.ndarray,
    masks: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
    log_probabilities: np.ndarray,
    spare: np.ndarray,  # (actions,): scratch space,
    weights: np.ndarray,  # like these.
) -> None:
    for index in range(len(actions)):
        row, total = logits[index], 0.0
        moves, highest = list_allowed(masks[index], row, spare)
        for move in moves:
            weights[move] = math.exp(row[move] - highest)
            total += weights[move]
        left = total * random_fraction(streams, index)
        for move in moves:
            actions[index], left = move, left - weights[move]
            if not left > 0:
                break
        log_probabilities[index] = row[actions[index]] - highest - math.log(total)
