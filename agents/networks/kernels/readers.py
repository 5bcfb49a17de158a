"""Readers, which turn a state into the inputs of a compiled network.

The inputs are `numbers`, for a dense layer, and `codes`, which are indices of learned weights. A
reader's kernel is a routine `(rules, tables, state, observation, numbers, codes)` that overwrites
those two vectors. `tables` holds its constants, and `observation` is scratch space.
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
    """A reader's machine code, and its constants."""

    address: int
    tables: Any

    @staticmethod
    def of(kernel: Routine[...], game: Game, tables: Any = 0) -> "Reader":
        """Compile a reader's kernel for a game."""
        state = np.empty(1, np.int64)
        observation = np.empty(1, np.int8)
        numbers = np.empty(1, np.float32)
        codes = np.empty(1, CODE)
        address = kernel.address(game.rules, tables, state, observation, numbers, codes)
        return Reader(address, tables)


@inline
def read(
    rules: Rules,
    reader: Reader,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Write one state's numbers and codes."""
    call_at(reader.address, (rules, reader.tables, state, observation, numbers, codes))


def observation_scales(game: Game) -> np.ndarray:
    """Return the factors (observation size,) that bring a flattened observation to [0, 1]."""
    return np.reciprocal(game.observation_high.ravel().clip(1), dtype=np.float32)


@functools.lru_cache(maxsize=64)
def features_reader(game: Game, layout_name: str) -> Reader:
    """Return the reader of a game's own `features`, or of its `board_features`."""
    kernels = {"features": _read_features, "board_features": _read_board_features}
    return Reader.of(kernels[layout_name], game)


def features_of(
    positions: Positions,
    layout_name: str,
    numbers_shape: tuple[int, ...],
    codes_shape: tuple[int, ...],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the game's numbers and codes for torch, by the code that compiled forms call.

    The shapes are those of one position.
    """
    game = positions.game
    count = len(positions)
    numbers = np.empty((count, math.prod(numbers_shape)), np.float32)
    codes = np.empty((count, math.prod(codes_shape)), CODE)
    unused_observation = np.empty(1, np.int8)
    states = positions.checked_states()
    reader = features_reader(game, layout_name)
    _read_all(game.rules, reader, states, unused_observation, numbers, codes)
    return numbers.reshape(count, *numbers_shape), codes.reshape(count, *codes_shape)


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


@routine
def _read_board_features(
    rules: Rules,
    tables: int,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> int:
    contract.board_features(rules, state, numbers, codes)
    return 0


@entry
def _read_all(
    rules: Rules,
    reader: Reader,
    states: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Write a row of `numbers` and of `codes` for each of `states`."""
    for row in range(len(states)):
        read(rules, reader, states[row], observation, numbers[row], codes[row])
