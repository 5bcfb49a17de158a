"""Train sb3-contrib's MaskablePPO at Connect Four, from both seats.

pip install sb3-contrib && python examples/maskable_ppo.py
"""

import gymnasium
import torch
from sb3_contrib import MaskablePPO

from fourfold.training.sb3 import SB3VecEnv


def train(steps: int = 100_000) -> MaskablePPO:
    """Train a model against an opponent that moves at random."""
    torch.set_num_threads(1)  # The network is too small to gain from more.
    envs = SB3VecEnv("connect_four", num_envs=128, opponent="random", seat="random")
    model = MaskablePPO(
        "MlpPolicy", envs, n_steps=16, batch_size=256, n_epochs=4, learning_rate=1e-3, seed=0
    )
    return model.learn(steps)


def win_rate(model: MaskablePPO, seat: int, opponent: str = "random", games: int = 300) -> float:
    """Return the fraction of games that the model wins from one seat."""
    env = gymnasium.make("fourfold/ConnectFour-v0", opponent=opponent, seat=seat)
    wins = 0
    for game in range(games):
        observation, _ = env.reset(seed=1000 + game)
        terminated = False
        while not terminated:
            masks = env.action_masks()
            action, _ = model.predict(observation, action_masks=masks, deterministic=True)
            observation, reward, terminated, _, _ = env.step(action)
        if reward == 1:
            wins += 1
    return wins / games


if __name__ == "__main__":
    trained = train()
    # Beating random play proves little, as the result against minimax shows.
    for name in ("random", "minimax:2"):
        first = win_rate(trained, seat=0, opponent=name)
        second = win_rate(trained, seat=1, opponent=name)
        print(f"against {name}: wins {first:.0%} moving first, {second:.0%} moving second")
