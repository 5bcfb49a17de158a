"""Train RLlib's PPO by self-play at four-player 4 par 4, with one policy in all seats.

    pip install 'ray[rllib]' && python examples/rllib_teams.py

RLlib pins its own Gymnasium, so give it a virtual environment of its own. Ray looks up outside
addresses as it starts; on Linux, `.ci/offline python examples/rllib_teams.py` prevents that.
"""

from typing import Any

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

from fourfold.envs import four_by_four_v0

ROUNDS = 3


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """A policy and value network that applies the action mask, which RLlib's own would ignore."""

    def setup(self) -> None:
        """Build a shared trunk, and a head each for the policy and the value."""
        planes = self.observation_space["observation"].shape[-1]
        self.trunk = nn.Sequential(nn.Conv2d(planes, 16, 3, padding=1), nn.ReLU())
        # An action is 64 * colour + cell, so four planes of logits flatten into the right order.
        self.policy = nn.Sequential(nn.Conv2d(16, 4, 1), nn.Flatten())
        self.value = nn.Sequential(nn.Flatten(), nn.Linear(16 * 64, 1))

    def _features(self, batch: dict[str, Any]) -> torch.Tensor:
        boards = batch[Columns.OBS]["observation"].float()
        return self.trunk(boards.movedim(-1, 1))  # A convolution takes the planes first.

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        logits = self.policy(self._features(batch))
        illegal = batch[Columns.OBS]["action_mask"] == 0
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(illegal, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        """Return the value of each observation, for the seat that sees it."""
        return self.value(self._features(batch)).squeeze(-1)


def make_env(config: Any) -> PettingZooEnv:
    """Make the PettingZoo environment, wrapped for RLlib."""
    # `raw_env` raises on an illegal move, so a mask that is not applied cannot go unnoticed.
    return PettingZooEnv(four_by_four_v0.raw_env(mode="teams"))


def main() -> None:
    """Train for a few rounds, and print each seat's mean return after each."""
    ray.init(num_cpus=1, include_dashboard=False)
    register_env("teams", make_env)
    algorithm = (
        PPOConfig()
        .environment("teams", disable_env_checking=True)  # RLlib's check plays illegal moves.
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(train_batch_size_per_learner=1000, minibatch_size=250, num_epochs=2, lr=1e-3)
        .debugging(seed=0)
        .build_algo()
    )

    for number in range(1, ROUNDS + 1):
        metrics = algorithm.train()["env_runners"]
        game_length = metrics["episode_len_mean"]
        returns = metrics["agent_episode_returns_mean"]
        by_seat = " ".join(f"{returns[seat]:+.2f}" for seat in sorted(returns))
        print(f"round {number}: {game_length:.1f} moves a game, returns {by_seat}")

    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
