"""The `random` baseline."""

import numpy as np

from ...envs import Positions
from ...envs.contract import Rules
from ...envs.jit import entry
from ...envs.kernels.randomness import last_lot
from ..base import BatchAgent


class RandomAgent(BatchAgent):
    """Plays the allowed move that `last_lot` picks."""

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        actions = np.empty(len(masks), np.int64)
        _choose(self.game.rules, masks, streams, actions)
        return actions


@entry
def _choose(rules: Rules, masks: np.ndarray, streams: np.ndarray, actions: np.ndarray) -> None:
    for index in range(len(actions)):
        count = 0
        for allowed in masks[index]:
            count += allowed != 0
        rank = last_lot(streams, index, count)
        for action in range(rules.actions):
            actions[index] = action
            rank -= masks[index, action] != 0
            if rank < 0:
                break
