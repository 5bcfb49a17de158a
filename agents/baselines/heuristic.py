"""The agent that follows a game's table advice, with no search."""

import numpy as np

from ...envs import Positions, contract
from ...envs.contract import Rules
from ...envs.jit import entry
from ...envs.kernels.moves import is_legal
from ..base import BatchAgent, pick_best


class HeuristicAgent(BatchAgent):
    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        scores = np.zeros(masks.shape, np.float32)
        _write_advice(self.game.rules, positions.states, scores)
        return pick_best(self.game, scores, masks, streams)


@entry
def _write_advice(rules: Rules, states: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(states)):
        for action in range(rules.actions):
            if is_legal(rules, states[index], action):
                scores[index, action] = contract.advice(rules, states[index], action)
