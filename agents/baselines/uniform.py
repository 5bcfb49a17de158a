"""The `random` baseline."""

import numpy as np

from ...envs import Positions
from ...envs.jit import entry_without_game
from ...envs.kernels.randomness import reservoir_choice
from ..base import BatchAgent


class RandomAgent(BatchAgent):
    """An agent that plays each allowed move with equal probability."""

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return a uniformly drawn allowed action for each position."""
        actions = np.empty(len(masks), np.int64)
        _draw_actions(masks, streams, actions)
        return actions


@entry_without_game
def _draw_actions(masks: np.ndarray, streams: np.ndarray, actions: np.ndarray) -> None:
    """Fill `actions` (positions,) with uniform draws from `masks` (positions, actions)."""
    for index in range(len(actions)):
        allowed_count = 0
        for allowed in masks[index]:
            allowed_count += allowed != 0

        # Walk along the mask, past as many allowed actions as were drawn.
        to_pass = reservoir_choice(streams, index, allowed_count)
        for action in range(masks.shape[1]):
            actions[index] = action
            to_pass -= masks[index, action] != 0
            if to_pass < 0:
                break
