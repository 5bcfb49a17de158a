"""Kernels that turn a state into the numbers and codes that a compiled network takes.

Each is `(rules, tables, state, observation, numbers, codes)`, where `observation` is scratch space.
"""

from typing import Any, NamedTuple

import numpy as np

from ....envs import Game, contract
from ....envs.contract import CODE, Rules
from ....envs.jit import Entry, entry, inline
from ....envs.kernels.bits import call_at


class Reader(NamedTuple):
    address: int
    tables: Any

    @staticmethod
    def of(kernel: Entry[..., int], game: Game, tables: Any = 0) -> "Reader":
        words, numbers = np.empty(1, np.int64), np.empty(1, np.float32)
        arguments = game.rules, tables, words, np.empty(1, np.int8), numbers, np.empty(1, CODE)
        return Reader(kernel.address(*arguments), tables)


@entry
def read_features(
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
