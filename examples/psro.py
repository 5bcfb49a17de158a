"""Policy-space response oracles (Lanctot et al., 2017) for a game with three seats.

Each round finds a mixture of the population from its table of payoffs, trains a best response to
that mixture, and adds the response to the population. The table covers every line-up of three
agents, since matches of one agent against copies of another would leave most of it out.

    python examples/psro.py [MINUTES FOR EACH ROUND]
"""

import itertools
import sys
from typing import Any

import numpy as np
from scipy.special import softmax

from fourfold.training import exploit, lineup

GAME = "four_by_four:good_neighbour"
TIE = 1 / 3  # The score of three equal players.
SHARPNESS = 1000  # A softmax this sharp is a best response that splits ties evenly.

BEST_RESPONSE_SETTINGS = {
    "opponents.mixed": True,  # Each other seat draws its own agent from the mixture.
    "opponents.temperature": 1,
    "evaluation.games": 0,  # The table of payoffs is all the evaluation that is needed.
    "evaluation.final_games": 0,
}


def with_newest(payoffs: np.ndarray, agents: list[str], games: int) -> np.ndarray:
    """Return the table of payoffs, grown by the line-ups that have the last of `agents`.

    `payoffs[i, j, k]` is the score of agent i when j moves after it, and then k.
    """
    payoffs = np.pad(payoffs, (0, 1))
    for others in itertools.combinations_with_replacement(agents, 2):
        result = lineup([agents[-1], *others], GAME, games)
        for order in result.orders:
            seated = [agents.index(name) for name in order.agents]
            is_self_play = len(set(seated)) == 1  # Its three scores then share one cell.
            for place, score in enumerate(order.scores):
                agent, second, third = np.roll(seated, -place)
                payoffs[agent, second, third] = TIE if is_self_play else score
    return payoffs


def scores_against(payoffs: np.ndarray, mixture: np.ndarray) -> np.ndarray:
    """Return each agent's expected score when both other seats draw from `mixture`."""
    return payoffs @ mixture @ mixture


def solve(payoffs: np.ndarray, steps: int = 20_000) -> np.ndarray:
    """Return the mixture that fictitious play finds, as a probability for each agent."""
    mixture = np.ones(len(payoffs)) / len(payoffs)
    for step in range(steps):
        best_response = softmax(SHARPNESS * scores_against(payoffs, mixture))
        mixture += (best_response - mixture) / (step + 2)
    return mixture


def main(rounds: int, settings: dict[str, Any], games: int = 300) -> dict[str, float]:
    """Grow a population from `random`, and return each agent's probability in the last mixture."""
    agents = ["random"]
    payoffs = with_newest(np.zeros((0, 0, 0)), agents, games)
    mixture = np.ones(1)

    for number in range(rounds):
        opponents = dict(zip(agents, mixture, strict=True))
        run = exploit(opponents, GAME, BEST_RESPONSE_SETTINGS | {"seed": number} | settings)
        agents.append(str(run))
        payoffs = with_newest(payoffs, agents, games)
        gain = scores_against(payoffs, np.append(mixture, 0))[-1] - TIE

        mixture = solve(payoffs)
        # An equilibrium has a gap of 0, but with three seats fictitious play may not reach one.
        gap = scores_against(payoffs, mixture).max() - TIE
        print(f"{run} gains {gain:+.3f}. Mixture: {mixture.round(2)}, with a gap of {gap:.3f}")
    return dict(zip(agents, mixture, strict=True))


if __name__ == "__main__":
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 1
    main(rounds=5, settings={"minutes": minutes})
