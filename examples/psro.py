"""Policy-space response oracles (Lanctot et al., 2017) for three seats.

Each round solves the table of payoffs over all line-ups of the population, and adds a best response
to that mixture. One agent against copies of another would leave out most of the table.

python examples/psro.py [MINUTES FOR EACH ROUND]
"""

import itertools
import sys
from typing import Any

import numpy as np
from scipy.special import softmax

from fourfold.training import exploit, lineup

GAME = "four_by_four:good_neighbour"


def with_newest(payoffs: np.ndarray, agents: list[str], games: int) -> np.ndarray:
    """`payoffs[i, j, k]` is the score of agent i when j moves after it, and then k."""
    payoffs = np.pad(payoffs, (0, 1))
    for others in itertools.combinations_with_replacement(agents, 2):
        for order in lineup([agents[-1], *others], GAME, games).orders:
            seated = [agents.index(name) for name in order.agents]
            for place, score in enumerate(order.scores):
                is_alone = len({*seated}) == 1  # Its three places are then one and the same cell.
                payoffs[*np.roll(seated, -place)] = 1 / 3 if is_alone else score
    return payoffs


def solve(payoffs: np.ndarray, steps: int = 20_000) -> np.ndarray:
    """The mixture of fictitious play, in which each other seat draws from it on its own."""
    mixture = np.ones(len(payoffs)) / len(payoffs)
    for step in range(steps):
        mixture += (softmax(1000 * payoffs @ mixture @ mixture) - mixture) / (step + 2)
    return mixture


def main(rounds: int, settings: dict[str, Any], games: int = 300) -> dict[str, float]:
    agents = ["random"]
    payoffs, mixture = with_newest(np.zeros((0, 0, 0)), agents, games), np.ones(1)
    for number in range(rounds):
        odds = dict(zip(agents, mixture, strict=True))
        own = {"seed": number, "opponents.mixed": True, "opponents.temperature": 1}
        own |= {"evaluation.games": 0, "evaluation.final_games": 0}
        agents.append(str(exploit(odds, GAME, own | settings)))
        payoffs = with_newest(payoffs, agents, games)
        gain = payoffs[-1, :-1, :-1] @ mixture @ mixture - 1 / 3
        mixture = solve(payoffs)
        gap = (payoffs @ mixture @ mixture).max() - 1 / 3  # With three seats, it may not reach 0.
        print(
            f"{agents[-1]} gains {gain:+.3f}. Mixture: {mixture.round(2)}, with a gap of {gap:.3f}"
        )
    return dict(zip(agents, mixture, strict=True))


if __name__ == "__main__":
    main(5, {"minutes": float(sys.argv[1]) if sys.argv[1:] else 1})
