"""Kernels that turn a state into the numbers and codes that a compiled network takes.

Each is `(rules, tables, state, observation, numbers, codes)`, where `observation` is scratch space.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ....envs import Game, Positions, contract
from ....envs.contract import CODE, Rules
from ....envs.jit import Routine, entry, inline, routine
from ....envs.kernels.calls import call_at


class Reader(NamedTuple):
    address: int
    tables: Any

    @staticmethod
    def of(kernel: Routine[...], game: Game, tables: Any = 0) -> "Reader":
        words, numbers = np.empty(1, np.int64), np.empty(1, np.float32)
        arguments = game.rules, tables, words, np.empty(1, np.int8), numbers, np.empty(1, CODE)
        return Reader(kernel.address(*arguments), tables)


@routine
def _read_features(
    rules: Rules,
    tables: int,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> int:
    contract.features(rules, state, numbers, codes)
    return 0


@inline
def read(
    rules: Rules,
    reader: Reader,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> None:
    call_at(reader.address, (rules, reader.tables, state, observation, numbers, codes))


def features_of(
    positions: Positions, numbers_shape: tuple[int, ...], codes_shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """A game's own features, by the code that its compiled networks call."""
    game, count = positions.game, len(positions)
    numbers = np.empty((count, math.prod(numbers_shape)), np.float32)
    codes = np.empty((count, math.prod(codes_shape)), CODE)
    arrays = positions.checked_states(), np.empty(1, np.int8), numbers, codes
    _read_all(game.rules, features_reader(game), *arrays)
    return numbers.reshape(count, *numbers_shape), codes.reshape(count, *codes_shape)


@functools.lru_cache(maxsize=64)
def features_reader(game: Game) -> Reader:
    return Reader.of(_read_features, game)


@entry
def _read_all(
    rules: Rules,
    reader: Reader,
    states: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> None:
    for row in range(len(states)):
        read(rules, reader, states[row], observation, numbers[row], codes[row])
