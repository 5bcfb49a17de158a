"""The `heuristic` baseline, which follows a game's rules of thumb with no search."""

import numpy as np

from ...envs import Positions, contract
from ...envs.contract import Rules
from ...envs.jit import entry
from ...envs.kernels.moves import is_legal
from ..base import BatchAgent, pick_best


class HeuristicAgent(BatchAgent):
    """An agent that plays the move which the game's `contract.advice` rates highest."""

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return the best-rated allowed action in each position, breaking ties at random."""
        scores = np.zeros(masks.shape, np.float32)
        _write_advice(self.game.rules, positions.states, scores)
        return pick_best(self.game, scores, masks, streams)


@entry
def _write_advice(rules: Rules, states: np.ndarray, scores: np.ndarray) -> None:
    """Write the rating of each legal move into `scores` (positions, actions)."""
    for index in range(len(states)):
        for action in range(rules.actions):
            if is_legal(rules, states[index], action):
                scores[index, action] = contract.advice(rules, states[index], action)
