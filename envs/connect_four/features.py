"""Network inputs for Connect Four: its patterns, and the threats around each move."""

import numpy as np

from .. import contract
from ..contract import PLAYER, State, implements
from ..game import PatternFeatures
from ..jit import inline
from .patterns import PATTERNS, TABLE_SIZE, write_pattern_codes
from .rules import (
    BOARD,
    COLUMNS,
    FIRST_COLUMN,
    TOKENS,
    UP,
    ConnectFourRules,
    is_fork,
    landing_cells,
    movers_rows,
    occupied,
    winning_cells,
)

# The flags of a move.
WINS = 0
BLOCKS = 1
GIVES_WIN_AWAY = 2
SPOILS_OWN_THREAT = 3  # The other can then take the mover's winning cell above it.
FORCES = 4  # It makes a threat that must be blocked at once.
FORKS = 5  # It makes threats that no single move blocks, and leaves the other no win.
THREATENS_OWN_ROW = 6  # It makes a threat for later, on a row that the mover gets by parity,
THREATENS_OTHER_ROW = 7  # or on one of the rest.
STOPS_FORK = 8  # The other would fork on this cell,
OFFERS_FORK = 9  # or on the one above it.
MOVE_FLAGS = 10

LAYOUT = PatternFeatures(patterns=PATTERNS, table_size=TABLE_SIZE, move_flags=MOVE_FLAGS)


@inline
def _would_fork(tokens: int, taken: int, cell: int) -> bool:
    threats = winning_cells(tokens | cell, taken | cell)
    return is_fork(threats, landing_cells(taken | cell)) & (cell != 0)


@implements(contract.features, ConnectFourRules)
def features(rules: ConnectFourRules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    taken = occupied(state)
    mine, theirs = state[TOKENS + state[PLAYER]], state[TOKENS + 1 - state[PLAYER]]
    landing = landing_cells(taken)
    my_wins, their_wins = winning_cells(mine, taken), winning_cells(theirs, taken)
    write_pattern_codes(mine, theirs, my_wins, their_wins, codes)

    my_rows = movers_rows(taken)
    for column in range(COLUMNS):
        flags = numbers[MOVE_FLAGS * column :]
        cell = landing & FIRST_COLUMN << column
        above = cell << UP & BOARD
        threats, playable = winning_cells(mine | cell, taken | cell), landing ^ cell | above
        lasting = threats & ~my_wins & ~playable
        flags[WINS] = cell & my_wins != 0
        flags[BLOCKS] = cell & their_wins != 0
        flags[GIVES_WIN_AWAY] = above & their_wins != 0
        flags[SPOILS_OWN_THREAT] = above & my_wins != 0
        flags[FORCES] = threats & ~my_wins & playable != 0
        flags[FORKS] = is_fork(threats, playable) & (their_wins & playable == 0)
        flags[THREATENS_OWN_ROW] = lasting & my_rows != 0
        flags[THREATENS_OTHER_ROW] = lasting & ~my_rows != 0
        flags[STOPS_FORK] = _would_fork(theirs, taken, cell)
        flags[OFFERS_FORK] = _would_fork(theirs, taken | cell, above)
