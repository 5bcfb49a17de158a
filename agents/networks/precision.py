"""Choosing a network's precision by timing it, since devices differ in which is faster."""

import math
import timeit

from ...envs import Game, Positions
from .build import build_network
from .config import NetworkConfig

MIN_SPEEDUP = 1.1


def fastest_precision(game: Game, config: NetworkConfig, device: str, batch_size: int) -> str:
    """Return `bfloat16` if it is clearly faster than `float32`, or if only it works.

    A CPU always gets `float32`, so that a seed gives the same run every time.
    """
    if device == "cpu":
        return "float32"
    positions = Positions.start(game, batch_size)
    bfloat16_seconds = _seconds_per_step(config, positions, device, "bfloat16")
    float32_seconds = _seconds_per_step(config, positions, device, "float32")
    return "bfloat16" if MIN_SPEEDUP * bfloat16_seconds < float32_seconds else "float32"


def _seconds_per_step(
    config: NetworkConfig, positions: Positions, device: str, precision: str
) -> float:
    """Time a fresh network in one precision. The time is infinite if it cannot run in it."""
    network = build_network(positions.game, config, 0)

    def learn_and_play() -> None:
        # A forward pass alone is so short that a busy CPU hides the difference.
        logits, values = network.predict(positions)
        (logits.sum() + values.sum()).backward()
        network.evaluate(positions)  # This waits for the device.

    try:
        network.placed(device, precision)
        return min(timeit.repeat(learn_and_play, number=1, repeat=10))
    except Exception:  # It is out of memory, or the device or a user's network lacks the type.
        return math.inf
