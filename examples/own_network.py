"""Train a network of your own, go on from its saved model, and watch with a callback.

python -m examples.own_network

The network is named by import path, so the command line can use it too:

fourfold train connect_four network.kind=python:examples.own_network:Columns --out runs/mine
fourfold eval runs/mine --against random --allow-network python:examples.own_network:Columns
"""

import tempfile
from typing import Any

import torch
from torch import nn

from fourfold.envs import Game
from fourfold.training import evaluate, load_config, train


class Columns(nn.Module):
    """It is given the game, and the `network` settings: `width` and `blocks` are yours to use."""

    def __init__(self, game: Game, config: Any) -> None:
        super().__init__()
        rows, columns, planes = game.observation_shape
        self.trunk = nn.Sequential(
            nn.Conv1d(rows * planes, config.width, 7, padding=3), nn.ReLU(), nn.Flatten()
        )
        self.policy = nn.Linear(config.width * columns, game.actions)
        self.value = nn.Linear(config.width * columns, game.seats)

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """From (batch, rows, columns, planes): logits, and each seat's value, the mover's first."""
        hidden = self.trunk(boards.transpose(2, 3).flatten(1, 2))
        return self.policy(hidden), self.value(hidden).tanh()


def show_entropy(metrics: dict[str, Any]) -> None:
    """A callback gets each iteration's line of metrics."""
    if metrics["iteration"] % 10 == 0:
        print(f"iteration {metrics['iteration']}: entropy {metrics['entropy']:.2f}")


def main() -> None:
    short = {"algorithm": "ppo", "iterations": 20, "evaluation": {"games": 0, "final_games": 0}}
    network = {"kind": "python:examples.own_network:Columns", "width": 16}
    with tempfile.TemporaryDirectory() as folder:
        first = train(load_config("connect_four", short | {"network": network}), f"{folder}/first")

        # This run takes its weights, and its network's shape, from the first.
        sparring = {"start_from": first, "opponents": {"fixed": 1, "agents": ["heuristic"]}}
        config = load_config("connect_four", short | sparring)
        second = train(config, f"{folder}/second", callback=show_entropy)
        print(f"The second scores {evaluate(second, first).score:.2f} against the first.")


if __name__ == "__main__":
    main()
