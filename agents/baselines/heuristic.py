"""The agent that follows a game's table advice, with no search."""

import numpy as np

from ...envs import Positions, contract
from ...envs.contract import Rules
from ...envs.jit import entry
from ...envs.kernels.moves import is_legal
from ..base import ScoringAgent


class HeuristicAgent(ScoringAgent):
    def score(self, positions: Positions) -> np.ndarray:
        scores = super().score(positions)
        _write_advice(self.game.rules, positions.states, scores)
        return scores


@entry
def _write_advice(rules: Rules, states: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(states)):
        for action in range(rules.actions):
            if is_legal(rules, states[index], action):
                scores[index, action] = contract.advice(rules, states[index], action)
