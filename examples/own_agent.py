"""Write an agent of your own for 4 par 4. All that it needs is an `act` method.

python examples/own_agent.py
fourfold eval python:examples.own_agent:Greedy --against random --game four_by_four:teams
"""

import numpy as np

from fourfold.envs import Positions, four_by_four_v0, get_game
from fourfold.training import evaluate

GAME = "four_by_four:teams"


class Greedy:
    """An agent that plays whichever move scores the most points at once."""

    def __init__(self, game_name: str, seed: int | None = None) -> None:
        self.game = get_game(game_name)
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        """Seed the agent. Fourfold calls this before each game, so that seeded matches repeat."""
        self.random = np.random.default_rng(seed)

    def act(self, observation: dict[str, np.ndarray]) -> int:
        """Return the legal move that leads to the highest total."""
        legal_moves = np.flatnonzero(observation["action_mask"])
        moves = self.random.permutation(legal_moves)  # The order breaks ties.

        # Try every move at once, each on its own copy of the position.
        position = Positions.from_observations(self.game, [observation["observation"]])
        copies = position[[0] * len(moves)]
        copies.play(moves)

        my_totals = copies.totals()[:, 0]  # In a position from an observation, we are seat 0.
        return int(moves[my_totals.argmax()])


def show_one_game(agent: Greedy) -> None:
    """Let the agent play all four seats of the PettingZoo environment, and print the end."""
    env = four_by_four_v0.env(mode="teams", render_mode="ansi")
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, terminated, _, _ = env.last()
        env.step(None if terminated else agent.act(observation))
    print(env.render())


if __name__ == "__main__":
    greedy = Greedy(GAME, seed=0)
    show_one_game(greedy)
    for opponent in ("random", "minimax:2"):
        match = evaluate(greedy, opponent, game=GAME, games=50)
        print(f"against {opponent}: {match.score:.2f}")
