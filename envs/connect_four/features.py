"""Network inputs for Connect Four: the state of every line, and the cells that would win."""

import numpy as np

from .. import contract
from ..contract import PLAYER, implements
from ..game import PatternFeatures
from .rules import (
    BOARD,
    CELLS,
    COLUMNS,
    DIRECTIONS,
    ROWS,
    TOKENS,
    UP,
    ConnectFourRules,
    columns_of,
    landing_cells,
    occupied,
    winning_cells,
)

# (69, 4): the bits of each line's cells.
LINES = np.array(
    [
        [first + step * place for place in range(4)]
        for step in DIRECTIONS
        for first in range(UP * ROWS)
        if all(BOARD >> first + step * place & 1 for place in range(4))
    ]
)
_LINE_CELLS = np.ascontiguousarray(LINES.T)
_CELL_BITS = np.array([UP * height + column for height in range(ROWS) for column in range(COLUMNS)])

LINE_COUNT = len(LINES)
LINE_STATES = 4**4  # Each cell is empty, mine, theirs or playable.
PLANES = 4
MOVE_FLAGS = 3

LAYOUT = PatternFeatures(
    patterns=LINE_COUNT,
    table_size=LINE_COUNT * LINE_STATES,
    board_numbers=PLANES * CELLS,
    move_flags=MOVE_FLAGS,
)


@implements(contract.features, ConnectFourRules)
def features(
    rules: ConnectFourRules, state: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> None:
    taken = occupied(state)
    mine, theirs = state[TOKENS + state[PLAYER]], state[TOKENS + 1 - state[PLAYER]]
    landing = landing_cells(taken)

    low, high = mine | landing, theirs | landing
    for line in range(LINE_COUNT):
        code = line
        for place in range(4):
            bit = _LINE_CELLS[place, line]
            code = code << 2 | (high >> bit & 1) << 1 | low >> bit & 1
        codes[line] = code

    my_wins, their_wins = winning_cells(mine, taken), winning_cells(theirs, taken)
    under_mine, under_theirs = my_wins >> UP & ~taken, their_wins >> UP & ~taken
    for cell in range(CELLS):
        bit = _CELL_BITS[cell]
        numbers[cell] = my_wins >> bit & 1
        numbers[CELLS + cell] = their_wins >> bit & 1
        numbers[2 * CELLS + cell] = under_mine >> bit & 1
        numbers[3 * CELLS + cell] = under_theirs >> bit & 1

    wins, blocks = columns_of(my_wins & landing), columns_of(their_wins & landing)
    gives_win_away = columns_of(under_theirs & landing)
    for column in range(COLUMNS):
        first = PLANES * CELLS + MOVE_FLAGS * column
        numbers[first] = wins >> column & 1
        numbers[first + 1] = blocks >> column & 1
        numbers[first + 2] = gives_win_away >> column & 1
