"""Picking the best of scored moves, with ties broken at random."""

import numpy as np

from ..envs import Positions
from ..envs.contract import Rules
from ..envs.jit import entry
from ..envs.randomness import random_below
from .base import BatchAgent


@entry
def pick_best(
    rules: Rules, scores: np.ndarray, masks: np.ndarray, streams: np.ndarray, actions: np.ndarray
) -> None:
    """Fill `actions` (positions,) from `scores` and `masks`, both (positions, actions)."""
    for index in range(len(actions)):
        best, ties = -np.inf, 0
        for action in range(rules.actions):
            if masks[index, action] and not scores[index, action] < best:
                ties = 1 if scores[index, action] > best else ties + 1
                best = scores[index, action]
                if random_below(streams, index, ties) == 0:
                    actions[index] = action


class ScoringAgent(BatchAgent):
    """Plays a move with the highest score. With no scores of its own, it plays at random."""

    def score(self, positions: Positions) -> np.ndarray:
        """`float32` (positions, actions). Illegal moves may have any score."""
        return np.zeros((len(positions), self.game.actions), np.float32)

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        actions = np.empty(len(positions), np.int64)
        pick_best(self.game.rules, self.score(positions), masks, streams, actions)
        return actions
