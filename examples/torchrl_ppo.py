"""Train one seat of three-player 4 par 4 with TorchRL's PPO.

pip install torchrl && python examples/torchrl_ppo.py

It uses the Gymnasium view. TorchRL's PettingZoo wrapper also accepts our environments, with
`use_mask=True`, but it puts a game's final reward only on the last mover's transition.
"""

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.data import Binary
from torchrl.envs import DTypeCastTransform, GymWrapper, default_info_dict_reader
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import fourfold.envs  # noqa: F401  (It registers the ids.)

ROUNDS = 20
STEPS_IN_A_ROUND = 1024


class Board(nn.Conv2d):
    """Reads the planes of a board, which come last, with a convolution."""

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        pawns = boards[..., : self.in_channels].float().movedim(-1, -3)
        return super().forward(pawns).relu()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    game = gymnasium.make(
        "fourfold/FourByFour-v0", mode="good_neighbour", seat="random", reward="points"
    )
    env = GymWrapper(game, categorical_action_encoding=True)
    mask_spec = {"action_mask": Binary(256)}
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], mask_spec))
    env = env.append_transform(DTypeCastTransform(torch.int8, torch.bool, ["action_mask"]))
    env.set_seed(0)

    # An action is 64 * colour + cell, so four planes of logits flatten into the right order.
    logits = nn.Sequential(Board(4, 32, 3, padding=1), nn.Conv2d(32, 4, 1), nn.Flatten(-3))
    actor = ProbabilisticActor(
        TensorDictModule(logits, ["observation"], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    value = nn.Sequential(Board(8, 8, 3), nn.Flatten(-3), nn.Linear(8 * 6 * 6, 1))
    critic = ValueOperator(value, ["observation"])
    advantage = GAE(gamma=0.5, lmbda=0.5, value_network=critic)
    loss = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(loss.parameters(), 0.01)

    for number in range(1, ROUNDS + 1):
        with torch.no_grad():
            steps = advantage(env.rollout(STEPS_IN_A_ROUND, actor, break_when_any_done=False))
        for _ in range(4):
            for rows in torch.randperm(len(steps)).chunk(4):
                losses = loss(steps[rows])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"]).backward()
                optimiser.step()
        total = steps["next", "reward"].sum() / steps["next", "done"].sum()
        print(f"round {number}: a total of {total:.2f} points a game")


if __name__ == "__main__":
    main()
