"""Choosing a network's precision by timing it, since devices differ in which is faster."""

import timeit
from functools import partial

from ...envs import Game, Positions
from .config import NetworkConfig
from .kinds.build import build_network

TIMED_POSITIONS = 2048
LEAST_GAIN = 1.1


def fastest_precision(game: Game, config: NetworkConfig, device: str) -> str:
    """A CPU always gets `float32`, so that a seed gives the same run every time."""
    if device == "cpu":
        return "float32"
    network, positions = build_network(game, config, 0), Positions.start(game, TIMED_POSITIONS)

    def seconds(precision: str) -> float:
        evaluate = partial(network.placed(device, precision).evaluate, positions)
        return min(timeit.repeat(evaluate, number=1, repeat=5))

    full = seconds("float32")
    try:
        return "bfloat16" if LEAST_GAIN * seconds("bfloat16") < full else "float32"
    except Exception:  # The device, or a user's network, cannot work in bfloat16.
        return "float32"
