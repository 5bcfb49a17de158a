"""Drawing moves from a policy."""

import math

import numpy as np

from ...envs import Game
from ...envs.contract import Rules
from ...envs.jit import entry
from ...envs.kernels.randomness import random_fraction
from ..networks.base import NotFiniteError


def draw_moves(
    game: Game, logits: np.ndarray, masks: np.ndarray, streams: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A move from the softmax of each row's allowed logits, and its log-probability."""
    if logits.shape != masks.shape:
        raise ValueError(f"expected logits of shape {masks.shape}, not {logits.shape}")
    actions, chances = np.zeros(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(game.rules, np.ascontiguousarray(logits, np.float32), masks, streams, actions, chances)
    if not np.isfinite(chances).all():
        raise NotFiniteError
    return actions, chances


@entry
def _sample(
    rules: Rules,
    logits: np.ndarray,
    masks: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
    log_probabilities: np.ndarray,
) -> None:
    for index in range(len(actions)):
        row, mask = logits[index], masks[index]
        highest, total = np.float32(-np.inf), 0.0
        for action in range(rules.actions):
            highest = max(highest, row[action]) if mask[action] else highest
        for action in range(rules.actions):
            total += math.exp(row[action] - highest) if mask[action] else 0
        left = total * random_fraction(streams, index)
        for action in range(rules.actions):
            if mask[action] and left > 0:
                actions[index] = action
                left -= math.exp(row[action] - highest)
        log_probabilities[index] = row[actions[index]] - highest - math.log(total)
