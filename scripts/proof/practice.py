"""Train `pretrained:3` further, into the network that `scripts.proof` then mends.

    python -m scripts.proof.practice base.safetensors

The first lesson is on close positions from random games, which self-play seldom reaches. That
improves the policy, but the values forget some of the well-played lines that a search depends on.
So the weights are then averaged with the first ones (Wortsman et al., "Robust fine-tuning of
zero-shot models", 2022), and the second lesson is mostly self-play.
"""

import argparse
import time
from pathlib import Path

import torch

from fourfold.agents import load_model
from fourfold.agents.networks.base import Network
from fourfold.agents.networks.model_file import Model
from fourfold.core.storage import require_new
from fourfold.core.threads import ThreadPool, available_cores

from .lessons import Lesson, take_lesson

START = "pretrained:3"
FIRST_LESSON = Lesson(
    seed=0, rounds=400, random_games=24_000, selfplay_moves=0, learning_rate=0.0007, value_weight=1
)
SECOND_LESSON = Lesson(
    seed=1, rounds=230, random_games=5000, selfplay_moves=40, learning_rate=0.0003, value_weight=4
)
SHARE_OF_THE_START = 0.4


def practise(network: Network, lesson: Lesson) -> int:
    """Take a lesson on every core, and return the number of its examples."""
    total = 0
    with ThreadPool(available_cores()) as pool:
        for rounds, examples in enumerate(take_lesson(network, lesson, pool), start=1):
            total += examples
            print(f"Round {rounds} of {lesson.rounds}. Examples: {total:,}.", flush=True)
    return total


@torch.no_grad()
def average_with(network: Network, start: Network) -> None:
    """Move a network's weights part of the way back to those that it started from."""
    for weights, first_weights in zip(network.parameters(), start.parameters(), strict=True):
        weights.lerp_(first_weights, SHARE_OF_THE_START)


def main() -> None:
    """Train the network, and write it to a new file."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    require_new(out)
    out.parent.mkdir(parents=True, exist_ok=True)

    torch.set_num_threads(1)
    network = load_model(START, "connect_four")
    positions = practise(network, FIRST_LESSON)
    average_with(network, load_model(START, "connect_four"))
    positions += practise(network, SECOND_LESSON)
    training = {
        "recipe": "python -m scripts.proof.practice",
        "start_from": START,
        "positions": positions,
        "seconds": time.process_time(),
    }
    Model.of(network, training).write(out)


if __name__ == "__main__":
    main()
