"""A network's inputs for Connect Four: the board's patterns, and the threats around each move.

`codes` has a table row for each pattern, as `patterns.py` describes. `numbers` is
(columns, MOVE_FLAGS), with 0 or 1 for each of the flags below.
"""

import numpy as np

from .. import contract
from ..contract import State, implements
from ..game import PatternFeatures
from ..jit import inline
from .patterns import PATTERNS, TABLE_SIZE, write_pattern_codes
from .rules import (
    BOARD,
    COLUMNS,
    FIRST_COLUMN,
    UP,
    ConnectFourRules,
    is_fork,
    movers_rows,
    occupied,
    playable_cells,
    tokens_from_movers_view,
    winning_cells,
)

# The flags of a move. A threat is a free cell that would complete a line.
WINS = 0
BLOCKS = 1
GIVES_WIN_AWAY = 2  # The opponent can then win on the cell above.
SPOILS_OWN_THREAT = 3  # The opponent can then block the mover's threat on the cell above.
FORCES = 4  # It makes a threat that must be blocked at once.
FORKS = 5  # It makes threats that no single move blocks, and leaves the opponent no win.
THREATENS_OWN_ROW = 6  # It makes a threat for later, on a row that the mover gets by parity.
THREATENS_OTHER_ROW = 7  # It makes a threat for later, on one of the other rows.
STOPS_FORK = 8  # The opponent would fork on this cell.
OFFERS_FORK = 9  # The opponent can then fork on the cell above.
MOVE_FLAGS = 10

LAYOUT = PatternFeatures(patterns=PATTERNS, table_size=TABLE_SIZE, move_flags=MOVE_FLAGS)


@inline
def _would_fork(tokens: int, taken: int, cell: int) -> bool:
    """Return whether one more of `tokens`, on `cell`, would fork. `cell` is a bitboard, or 0."""
    threats = winning_cells(tokens | cell, taken | cell)
    return is_fork(threats, playable_cells(taken | cell)) & (cell != 0)


@implements(contract.features, ConnectFourRules)
def features(rules: ConnectFourRules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    """Overwrite `codes` (PATTERNS,) and the flattened `numbers` (COLUMNS, MOVE_FLAGS)."""
    taken = occupied(state)
    mine, theirs = tokens_from_movers_view(state)
    playable = playable_cells(taken)
    my_threats = winning_cells(mine, taken)
    their_threats = winning_cells(theirs, taken)
    write_pattern_codes(mine, theirs, my_threats, their_threats, codes)

    my_rows = movers_rows(taken)
    for column in range(COLUMNS):
        cell = playable & (FIRST_COLUMN << column)
        above = (cell << UP) & BOARD
        playable_after = (playable ^ cell) | above
        threats_after = winning_cells(mine | cell, taken | cell)
        new_threats = threats_after & ~my_threats
        lasting_threats = new_threats & ~playable_after
        leaves_no_win = (their_threats & playable_after) == 0

        flags = numbers[MOVE_FLAGS * column :]
        flags[WINS] = (cell & my_threats) != 0
        flags[BLOCKS] = (cell & their_threats) != 0
        flags[GIVES_WIN_AWAY] = (above & their_threats) != 0
        flags[SPOILS_OWN_THREAT] = (above & my_threats) != 0
        flags[FORCES] = (new_threats & playable_after) != 0
        flags[FORKS] = is_fork(threats_after, playable_after) & leaves_no_win
        flags[THREATENS_OWN_ROW] = (lasting_threats & my_rows) != 0
        flags[THREATENS_OTHER_ROW] = (lasting_threats & ~my_rows) != 0
        flags[STOPS_FORK] = _would_fork(theirs, taken, cell)
        flags[OFFERS_FORK] = _would_fork(theirs, taken | cell, above)
