"""A game's own features, as a network's inputs."""

import numpy as np

from ....envs import Positions, contract
from ....envs.contract import Rules
from ....envs.jit import entry


def features_of(
    positions: Positions, numbers_shape: tuple[int, ...], codes_shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    count = len(positions)
    numbers = np.empty((count, *numbers_shape), np.float32)
    codes = np.empty((count, *codes_shape), np.int64)
    _write_features(
        positions.game.rules, positions.states, numbers.reshape(count, -1), codes.reshape(count, -1)
    )
    return numbers, codes


@entry
def _write_features(
    rules: Rules, states: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> None:
    for index in range(len(states)):
        contract.features(rules, states[index], numbers[index], codes[index])
