"""Self-play with an outside trainer: MaskablePPO against its own past checkpoints.

It meets those that it loses to most often, and ends with its scorecard. These two minutes show
the method: a plain MLP needs far longer to get strong.

pip install sb3-contrib && python examples/maskable_self_play.py
"""

import functools
import tempfile
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from fourfold.training import Scorecard, scorecard
from fourfold.training.sb3 import SB3VecEnv

GAME = "connect_four"
load = functools.cache(MaskablePPO.load)


class Checkpoint:
    """The agent `python:MODULE:Checkpoint:PATH`. With a path that ends in `!`, it is greedy."""

    def __init__(self, game_name: str, seed: int | None, path: str) -> None:
        self.model, self.is_greedy = load(path.rstrip("!")), path.endswith("!")

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.model.predict(observations, action_masks=masks, deterministic=self.is_greedy)[0]

    def act(self, observation: dict[str, np.ndarray]) -> int:
        return self.act_batch(observation["observation"][None], observation["action_mask"][None])[0]


def train(folder: Path, rounds: int = 20, steps: int = 25_000) -> list[str]:
    """Returns the names of the opponents: `random`, and a checkpoint from each round."""
    opponents, losses = ["random"], defaultdict(lambda: deque([0.5], maxlen=200))

    def note_results(step: dict[str, Any], _: Any) -> bool:
        for game in np.flatnonzero(step["dones"]):
            # The list only grows, so a place stands for one opponent throughout.
            losses[step["infos"][game]["opponents"].max()].append((1 - step["rewards"][game]) / 2)
        return True

    torch.set_num_threads(1)  # The network is too small to gain from more.
    envs = SB3VecEnv(GAME, num_envs=256, seat="random")
    sizes = {"n_steps": 8, "batch_size": 256, "policy_kwargs": {"net_arch": [128, 128]}}
    model = MaskablePPO(
        "MlpPolicy", envs, 1e-3, n_epochs=4, ent_coef=0.15, gae_lambda=0.8, seed=0, **sizes
    )
    for number in range(rounds):
        odds = [np.mean(losses[place]) ** 2 + 0.01 for place in range(len(opponents))]
        envs.set_opponent(dict(zip(opponents, odds, strict=True)))
        model.learn(steps, note_results, reset_num_timesteps=False)
        print(f"round {number}: loses", *(f"{np.mean(losses[it]):.0%}" for it in sorted(losses)))
        model.save(path := folder / f"round-{number}.zip")
        opponents.append(f"python:{__name__}:Checkpoint:{path}")
    return opponents


def main(**sizes: int) -> Scorecard:
    Path("runs").mkdir(exist_ok=True)
    newest = train(Path(tempfile.mkdtemp(prefix="maskable-", dir="runs")), **sizes)[-1]
    return scorecard(f"{newest}!", GAME)


if __name__ == "__main__":
    print(*main().notes(), sep="\n")
