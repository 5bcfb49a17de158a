"""Choosing a network's precision by timing it, since devices differ in which is faster."""

import timeit

from ...envs import Game, Positions
from .config import NetworkConfig
from .kinds.build import build_network

LEAST_GAIN = 1.1


def fastest_precision(game: Game, config: NetworkConfig, device: str, batch_size: int) -> str:
    """A CPU always gets `float32`, so that a seed gives the same run every time."""
    if device == "cpu":
        return "float32"
    network, positions = build_network(game, config, 0), Positions.start(game, batch_size)

    def learn_and_play() -> None:
        """A forward pass alone is so short that a busy CPU hides the difference."""
        logits, values = network.predict(positions)
        (logits.sum() + values.sum()).backward()
        network.evaluate(positions)  # This waits for the device.

    def seconds(precision: str) -> float:
        network.placed(device, precision)
        return min(timeit.repeat(learn_and_play, number=1, repeat=10))

    try:
        return "bfloat16" if LEAST_GAIN * seconds("bfloat16") < seconds("float32") else "float32"
    except Exception:  # The device, or a user's network, cannot work in bfloat16.
        return "float32"
