"""Train sb3-contrib's MaskablePPO by self-play, against its own past checkpoints.

The model meets most often the opponents that it loses to, and ends by printing its scorecard.
These two minutes only show the method: a plain MLP needs far longer to get strong.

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
RECENT_GAMES = 200

load_checkpoint = functools.cache(MaskablePPO.load)


class Checkpoint:
    """A saved model as an agent, which goes by the name `python:MODULE:Checkpoint:PATH`.

    It samples its moves, unless the path is followed by `!`, which makes it play its best one.
    """

    def __init__(self, game_name: str, seed: int | None, path: str) -> None:
        self.model = load_checkpoint(path.rstrip("!"))
        self.is_greedy = path.endswith("!")

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return an action for each observation. With this, one agent serves many games at once."""
        actions, _ = self.model.predict(
            observations, action_masks=masks, deterministic=self.is_greedy
        )
        return actions

    def act(self, observation: dict[str, np.ndarray]) -> int:
        """Return an action for a single observation."""
        actions = self.act_batch(observation["observation"][None], observation["action_mask"][None])
        return actions[0]


def make_model(envs: SB3VecEnv) -> MaskablePPO:
    """Return an untrained model."""
    return MaskablePPO(
        "MlpPolicy",
        envs,
        learning_rate=1e-3,
        n_steps=8,
        batch_size=256,
        n_epochs=4,
        ent_coef=0.15,
        gae_lambda=0.8,
        policy_kwargs={"net_arch": [128, 128]},
        seed=0,
    )


def train(folder: Path, rounds: int = 20, steps: int = 25_000) -> list[str]:
    """Train, and return the names of the opponents: `random`, and a checkpoint from each round."""
    opponents = ["random"]
    # For each index in `opponents`, the recent results: 1 for a loss, 0.5 for a draw, 0 for a win.
    losses = defaultdict(lambda: deque([0.5], maxlen=RECENT_GAMES))

    def record_results(step: dict[str, Any], _: Any) -> bool:
        for game in np.flatnonzero(step["dones"]):
            # This entry holds the opponent's index for its seat, and -1 for the learner's.
            opponent = step["infos"][game]["opponents"].max()
            losses[opponent].append((1 - step["rewards"][game]) / 2)
        return True  # Training goes on.

    torch.set_num_threads(1)  # The network is too small to gain from more.
    envs = SB3VecEnv(GAME, num_envs=256, seat="random")
    model = make_model(envs)

    for number in range(rounds):
        odds = {name: np.mean(losses[index]) ** 2 + 0.01 for index, name in enumerate(opponents)}
        envs.set_opponent(odds)
        model.learn(steps, callback=record_results, reset_num_timesteps=False)

        loss_rates = [f"{np.mean(losses[index]):.0%}" for index in range(len(opponents))]
        print(f"round {number}: loses {' '.join(loss_rates)}")

        path = folder / f"round-{number}.zip"
        model.save(path)
        opponents.append(f"python:{__name__}:Checkpoint:{path}")
    return opponents


def main(rounds: int = 20, steps: int = 25_000) -> Scorecard:
    """Train in a new folder under `runs`, and return the scorecard of the last checkpoint."""
    Path("runs").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="maskable-", dir="runs"))
    newest = train(folder, rounds, steps)[-1]
    return scorecard(f"{newest}!", GAME)


if __name__ == "__main__":
    for note in main().notes():
        print(note)
