"""A game's own features, as a network's inputs."""

import math

import numpy as np

from ....envs import Positions
from ....envs.contract import CODE
from ....envs.kernels import batches


def features_of(
    positions: Positions, numbers_shape: tuple[int, ...], codes_shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    count = len(positions)
    numbers = np.empty((count, math.prod(numbers_shape)), np.float32)
    codes = np.empty((count, math.prod(codes_shape)), CODE)
    batches.features(positions.game.rules, positions.checked_states(), numbers, codes)
    return numbers.reshape(count, *numbers_shape), codes.reshape(count, *codes_shape)
