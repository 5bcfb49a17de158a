"""What `WindowNetwork` reads, compiled."""

from typing import NamedTuple

import numpy as np

from ....envs import Game, contract
from ....envs.contract import PLAYER, Rules
from ....envs.jit import routine
from ..grid import MOST_STATES, WindowTable
from .layers import observation_scales
from .readers import Reader


class _Tables(NamedTuple):
    """Mostly a `WindowTable`."""

    scales: np.ndarray  # (observation size,)
    digits: np.ndarray
    states: np.ndarray
    cells: np.ndarray
    powers: np.ndarray
    starts: np.ndarray
    rows_for_a_turn: int


def window_reader(game: Game, table: WindowTable) -> Reader:
    scales = observation_scales(game)
    cells = table.cells.astype(np.uint32)
    arrays = table.digits, table.states, cells, table.powers, table.starts
    return Reader.of(_read, game, _Tables(scales, *arrays, table.rows_for_a_turn))


@routine
def _read(
    rules: Rules,
    tables: _Tables,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> int:
    contract.observe(rules, state, state[PLAYER], observation)
    planes = len(tables.digits)
    digits = numbers[: len(observation) // planes]  # Until the numbers are written.
    digits[:] = 0
    for plane in range(planes):
        shown = 0
        for cell in range(len(digits)):
            shown += observation[np.uint64(planes * cell + plane)] != 0
        digit = np.float32(tables.digits[plane] * (shown < len(digits)))
        for cell in range(len(digits)):
            digits[cell] += digit * observation[np.uint64(planes * cell + plane)]
    pieces = 0
    for cell in range(len(digits)):
        pieces += digits[cell] != 0
        digits[cell] = min(digits[cell], MOST_STATES)

    codes[:] = 0
    for place in range(len(tables.cells)):
        cells, powers = tables.cells[place], tables.powers[place]
        for window in range(len(codes)):
            codes[window] += powers[window] * np.int64(digits[cells[window]])
    first = pieces % rules.seats * tables.rows_for_a_turn
    for window in range(len(codes)):
        code = codes[window]
        if code >= tables.states[window]:
            code %= tables.states[window]
        codes[window] = (first + tables.starts[window] + code) * (code != 0)
    for index in range(len(observation)):
        numbers[index] = observation[index] * tables.scales[index]
    return 0
