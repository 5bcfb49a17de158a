"""An agent of your own, for 4 par 4: it needs only `act`.

python examples/own_agent.py
fourfold eval python:examples.own_agent:Greedy --against random --game four_by_four:teams
"""

import numpy as np

from fourfold.envs import Positions, four_by_four_v0, get_game
from fourfold.training import evaluate


class Greedy:
    """Takes the most points on offer."""

    def __init__(self, game_name: str, seed: int | None = None) -> None:
        self.game = get_game(game_name)
        self.reset(seed)

    def reset(self, seed: int | None) -> None:
        self.random = np.random.default_rng(seed)

    def act(self, observation: dict[str, np.ndarray]) -> int:
        moves = self.random.permutation(np.flatnonzero(observation["action_mask"]))
        # Try every move at once, each on its own copy. The observer becomes seat 0.
        position = Positions.from_observations(self.game, [observation["observation"]])
        copies = position[[0] * len(moves)]
        copies.play(moves)
        return int(moves[copies.totals()[:, 0].argmax()])


if __name__ == "__main__":
    agent = Greedy("four_by_four:teams", seed=0)
    env = four_by_four_v0.env(mode="teams", render_mode="ansi")
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, terminated, _, _ = env.last()
        env.step(None if terminated else agent.act(observation))
    print(env.render())

    for opponent in ("random", "minimax:2"):
        match = evaluate(agent, opponent, game="four_by_four:teams", games=50)
        print(f"against {opponent}: {match.score:.2f}")
