"""Self-play at four-player 4 par 4 with RLlib's PPO: one policy on all seats of the PettingZoo env.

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
    """RLlib's own modules would ignore the mask."""

    def setup(self) -> None:
        planes = self.observation_space["observation"].shape[-1]
        self.trunk = nn.Sequential(nn.Conv2d(planes, 16, 3, padding=1), nn.ReLU())
        # An action is 64 * colour + cell, so four planes of logits flatten into the right order.
        self.policy = nn.Sequential(nn.Conv2d(16, 4, 1), nn.Flatten())
        self.value = nn.Sequential(nn.Flatten(), nn.Linear(16 * 64, 1))

    def _hidden(self, batch: dict[str, Any]) -> torch.Tensor:
        return self.trunk(batch[Columns.OBS]["observation"].float().movedim(-1, 1))

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        illegal = batch[Columns.OBS]["action_mask"] == 0
        logits = self.policy(self._hidden(batch)).masked_fill(illegal, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.value(self._hidden(batch)).squeeze(-1)


def main() -> None:
    ray.init(num_cpus=1, include_dashboard=False)
    # raw_env raises on an illegal move, so a mask that is not applied cannot go unnoticed.
    register_env("teams", lambda _: PettingZooEnv(four_by_four_v0.raw_env(mode="teams")))
    algorithm = (
        PPOConfig()
        .environment("teams", disable_env_checking=True)  # Its check plays unmasked moves.
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(train_batch_size_per_learner=1000, minibatch_size=250, num_epochs=2, lr=1e-3)
        .debugging(seed=0)
        .build_algo()
    )
    for number in range(1, ROUNDS + 1):
        games = algorithm.train()["env_runners"]
        returns = games["agent_episode_returns_mean"]
        by_seat = " ".join(f"{returns[agent]:+.2f}" for agent in sorted(returns))
        print(f"round {number}: {games['episode_len_mean']:.1f} moves a game, returns {by_seat}")
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
