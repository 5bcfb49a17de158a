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

from fourfold.agents import NetworkConfig
from fourfold.envs import Game
from fourfold.training import evaluate, load_config, train


class Columns(nn.Module):
    """A convolution across the columns of the board, under a policy head and a value head.

    It is given the game and the `network` settings, of which `width` and `blocks` are yours to use.
    """

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__()
        rows, columns, planes = game.observation_shape
        self.trunk = nn.Sequential(
            nn.Conv1d(rows * planes, config.width, kernel_size=7, padding=3),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.policy = nn.Linear(config.width * columns, game.actions)
        self.value = nn.Linear(config.width * columns, game.seats)

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits and values for boards of shape (batch, rows, columns, planes)."""
        by_column = boards.transpose(2, 3).flatten(1, 2)  # (batch, rows * planes, columns)
        hidden = self.trunk(by_column)
        logits = self.policy(hidden)  # Fourfold masks these and applies the softmax.
        values = self.value(hidden).tanh()  # There is one for each seat, the mover's first.
        return logits, values


def show_entropy(metrics: dict[str, Any]) -> None:
    """Print the policy's entropy now and then. A callback gets each iteration's metrics."""
    if metrics["iteration"] % 10 == 0:
        print(f"iteration {metrics['iteration']}: entropy {metrics['entropy']:.2f}")


def main() -> None:
    """Train by self-play, go on against `heuristic`, and match the two results."""
    short = {"algorithm": "ppo", "iterations": 20, "evaluation": {"games": 0, "final_games": 0}}
    network = {"kind": "python:examples.own_network:Columns", "width": 16}
    with tempfile.TemporaryDirectory() as folder:
        config = load_config("connect_four", short | {"network": network})
        first = train(config, f"{folder}/first")

        # This run takes its weights, and its network's shape, from the first.
        sparring = {"start_from": first, "opponents": {"fixed": 1, "agents": ["heuristic"]}}
        config = load_config("connect_four", short | sparring)
        second = train(config, f"{folder}/second", callback=show_entropy)

        match = evaluate(second, first)
        print(f"The second scores {match.score:.2f} against the first.")


if __name__ == "__main__":
    main()
