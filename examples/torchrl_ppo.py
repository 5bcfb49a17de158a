"""Train one seat of three-player 4 par 4 with TorchRL's PPO.

    pip install torchrl && python examples/torchrl_ppo.py

This uses the Gymnasium environment. TorchRL's PettingZoo wrapper also accepts our environments,
with `use_mask=True`, but it puts a game's final reward only on the last mover's transition.
"""

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.data import Binary
from torchrl.envs import DTypeCastTransform, EnvBase, GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import fourfold.envs  # noqa: F401  (Importing it registers the ids.)

ROUNDS = 20
STEPS_PER_ROUND = 1024
EPOCHS = 4
MINIBATCHES = 4
ACTIONS = 256


class BoardConvolution(nn.Conv2d):
    """A convolution with a ReLU, over the first `in_channels` planes of an observation."""

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        """Return features with their planes first, given boards with their planes last."""
        pawns = boards[..., : self.in_channels].float().movedim(-1, -3)
        return super().forward(pawns).relu()


def make_env() -> EnvBase:
    """Make a TorchRL environment that passes on the action mask from `info`."""
    gym_env = gymnasium.make(
        "fourfold/FourByFour-v0", mode="good_neighbour", seat="random", reward="points"
    )
    env = GymWrapper(gym_env, categorical_action_encoding=True)
    mask_reader = default_info_dict_reader(["action_mask"], {"action_mask": Binary(ACTIONS)})
    env.set_info_dict_reader(mask_reader)
    return env.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))


def make_actor() -> ProbabilisticActor:
    """Make a policy that sees the face-up pawns, and samples among the legal moves."""
    # An action is 64 * colour + cell, so four planes of logits flatten into the right order.
    network = nn.Sequential(
        BoardConvolution(4, 32, 3, padding=1), nn.Conv2d(32, 4, 1), nn.Flatten(-3)
    )
    return ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )


def make_critic() -> ValueOperator:
    """Make a value network that sees the face-up and the face-down pawns."""
    network = nn.Sequential(BoardConvolution(8, 8, 3), nn.Flatten(-3), nn.Linear(8 * 6 * 6, 1))
    return ValueOperator(network, in_keys=["observation"])


def main() -> None:
    """Train against random opponents, and print the learner's points after each round."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    env = make_env()
    env.set_seed(0)

    actor = make_actor()
    critic = make_critic()
    add_advantages = GAE(gamma=0.5, lmbda=0.5, value_network=critic)
    ppo_loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo_loss.parameters(), lr=0.01)

    for number in range(1, ROUNDS + 1):
        with torch.no_grad():
            rollout = env.rollout(STEPS_PER_ROUND, actor, break_when_any_done=False)
            rollout = add_advantages(rollout)

        for _ in range(EPOCHS):
            for rows in torch.randperm(len(rollout)).chunk(MINIBATCHES):
                losses = ppo_loss(rollout[rows])
                loss = losses["loss_objective"] + losses["loss_critic"]
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()

        points_per_game = rollout["next", "reward"].sum() / rollout["next", "done"].sum()
        print(f"round {number}: a total of {points_per_game:.2f} points a game")


if __name__ == "__main__":
    main()
