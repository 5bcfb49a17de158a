"""The local patterns of a Connect Four board, and the table row for each state that they can have.

A line that holds both players' tokens can never matter again, so it gets no row. Every row comes
twice, once for each player to move, because a threat's worth depends on who gets its row by parity.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ..jit import inline
from ..kernels.bits import count_bits, lowest_bit
from .rules import (
    CELLS,
    COLUMNS,
    DIRECTIONS,
    FIRST_COLUMN,
    LINES,
    ROWS,
    UP,
    landing_cells,
    open_lines,
)

EMPTY, MINE, THEIRS, PLAYABLE = range(4)

LINE_COUNT = len(LINES)
FIRST_OUTLOOK = LINE_COUNT  # For each column: its height, and each player's lowest winning cell.
# For each free cell and the one above it: whether a token there would win or threaten, for each.
FIRST_STACK = FIRST_OUTLOOK + COLUMNS
PATTERNS = FIRST_STACK + CELLS
CELL_STATES = 3 * 3

_LINE_CELLS = np.ascontiguousarray(LINES.T)
_CELL_BITS = np.array([UP * height + column for height in range(ROWS) for column in range(COLUMNS)])


def _live_states(line: np.ndarray) -> Iterator[int]:
    """The states of an unfinished game in which someone could still complete `line`."""
    for cells in itertools.product(range(4), repeat=4):
        tokens = [cell for cell in cells if cell in (MINE, THEIRS)]
        states = dict(zip(line.tolist(), cells, strict=True))
        supported = all(
            (state != EMPTY) == (bit < UP or states[bit - UP] in (MINE, THEIRS))
            for bit, state in states.items()
            if bit < UP or bit - UP in states
        )
        if supported and len(tokens) < 4 and len(set(tokens)) < 2:
            yield sum(cell << 2 * (3 - place) for place, cell in enumerate(cells))


def _number_rows() -> np.ndarray:
    """(PATTERNS, states): each state's row with the first player to move, or 0 if it has none."""
    heights = itertools.product(range(ROWS + 1), repeat=3)
    outlooks = [
        top << 6 | mine << 3 | theirs for top, mine, theirs in heights if top <= min(mine, theirs)
    ]
    states = [list(_live_states(line)) for line in LINES]
    states += [outlooks] * COLUMNS
    states += [list(range(1, CELL_STATES**2))] * (CELLS - COLUMNS)
    states += [list(range(1, CELL_STATES))] * COLUMNS
    rows, numbers = np.zeros((PATTERNS, 512), np.int16), itertools.count(1)
    for pattern, listed in enumerate(states):
        rows[pattern, listed] = [next(numbers) for _ in listed]
    return rows


_ROWS = _number_rows()
ROWS_FOR_EACH_MOVER = int(_ROWS.max())
TABLE_SIZE = 1 + 2 * ROWS_FOR_EACH_MOVER


@inline
def _lowest_height(cells: int, column: int) -> int:
    """The height of a column's lowest member of `cells`, or `ROWS` if it has none."""
    return lowest_bit(cells >> column & FIRST_COLUMN | 1 << UP * ROWS) // UP


@inline
def _promising_cells(tokens: int, opposing: int) -> int:
    """The free cells of lines that hold at least two of `tokens`, and none of `opposing`."""
    cells = 0
    for step in DIRECTIONS:
        starts = open_lines(tokens, opposing, step)[1]
        for place in range(4):
            cells |= starts << place * step
    return cells & ~tokens


@inline
def write_pattern_codes(
    mine: int, theirs: int, my_wins: int, their_wins: int, codes: np.ndarray
) -> None:
    """Overwrite `codes` (PATTERNS,) with the table row of each pattern's state."""
    taken = mine | theirs
    low, high = mine | landing_cells(taken), theirs | landing_cells(taken)
    for line in range(LINE_COUNT):
        state = 0
        for place in range(4):
            bit = _LINE_CELLS[place, line]
            state = state << 2 | (high >> bit & 1) << 1 | low >> bit & 1
        codes[line] = state
    for column in range(COLUMNS):
        lowest = _lowest_height(my_wins, column) << 3 | _lowest_height(their_wins, column)
        codes[FIRST_OUTLOOK + column] = _lowest_height(~taken, column) << 6 | lowest

    my_hopes, their_hopes = _promising_cells(mine, theirs), _promising_cells(theirs, mine)
    for cell in range(CELLS):
        bit, state = _CELL_BITS[cell], 0
        for place in (bit + UP, bit):
            own = (my_hopes >> place & 1) + (my_wins >> place & 1)
            other = (their_hopes >> place & 1) + (their_wins >> place & 1)
            state = CELL_STATES * state + 3 * own + other
        codes[FIRST_STACK + cell] = state * (~taken >> bit & 1)

    offset = ROWS_FOR_EACH_MOVER * (count_bits(taken) & 1)
    for pattern in range(PATTERNS):
        row = _ROWS[pattern, np.uint64(codes[pattern])]
        codes[pattern] = row + offset * (row != 0)
