"""The local patterns of a Connect Four board, and the table row for each state that they can have.

There are three kinds of pattern. Each has a state of at most 9 bits:

    69 lines       | first cell | second | third | fourth |    2 bits each: EMPTY to PLAYABLE
     7 summaries   | top | my lowest threat | their lowest |   3 bits each: a height, or 6 for none
    42 stacks      9 * (the cell above) + (the cell)           each: 3 * my prospect + theirs

A summary covers a column, and a stack is a free cell with the one above it. A player's *prospect*
on a cell is 2 if a token there would win, 1 if it would make a threat, and otherwise 0.

A state that can never matter again, such as a line that holds both players' tokens, gets row 0.
Every other row comes twice, once for each player to move, because a threat's worth depends on who
gets its row by parity.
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
    open_lines,
    playable_cells,
)

# What a cell of a line holds. An `EMPTY` one cannot be played yet.
EMPTY = 0
MINE = 1
THEIRS = 2
PLAYABLE = 3

# Where each kind of pattern starts among the codes. The lines come first.
LINE_COUNT = len(LINES)
FIRST_SUMMARY = LINE_COUNT
FIRST_STACK = FIRST_SUMMARY + COLUMNS
PATTERNS = FIRST_STACK + CELLS

PROSPECT_PAIRS = 3 * 3  # The states of one cell of a stack.
MAX_STATES = 1 << 9

_LINE_CELLS = np.ascontiguousarray(LINES.T)  # (4, lines), so that loops over lines are vectorised.
_CELL_BITS = np.array([UP * height + column for height in range(ROWS) for column in range(COLUMNS)])


def _obeys_gravity(contents: dict[int, int]) -> bool:
    """Return whether some cells, given by their bits, can hold these contents together."""
    for bit, content in contents.items():
        if bit < UP:
            is_supported = True
        elif bit - UP in contents:
            is_supported = contents[bit - UP] in (MINE, THEIRS)
        else:
            continue
        if is_supported == (content == EMPTY):
            return False
    return True


def _line_states(line: list[int]) -> Iterator[int]:
    """Yield the states of a line in which the game is unfinished and someone could complete it."""
    for state, contents in enumerate(itertools.product(range(4), repeat=4)):
        tokens = [content for content in contents if content in (MINE, THEIRS)]
        is_live = len(tokens) < 4 and len(set(tokens)) < 2
        if is_live and _obeys_gravity(dict(zip(line, contents, strict=True))):
            yield state


def _summary_states() -> Iterator[int]:
    """Yield the states of a column in which no threat lies below the top of its tokens."""
    for top, mine, theirs in itertools.product(range(ROWS + 1), repeat=3):
        if top <= min(mine, theirs):
            yield (top << 6) | (mine << 3) | theirs


def _number_rows() -> np.ndarray:
    """Return each state's table row with the first player to move, as (PATTERNS, MAX_STATES)."""
    states_by_pattern = [list(_line_states(line)) for line in LINES.tolist()]
    states_by_pattern += [list(_summary_states())] * COLUMNS
    states_by_pattern += [list(range(1, PROSPECT_PAIRS**2))] * (CELLS - COLUMNS)
    states_by_pattern += [list(range(1, PROSPECT_PAIRS))] * COLUMNS  # Nothing is above the top row.

    rows = np.zeros((PATTERNS, MAX_STATES), np.int16)
    next_row = 1
    for pattern, states in enumerate(states_by_pattern):
        rows[pattern, states] = range(next_row, next_row + len(states))
        next_row += len(states)
    return rows


_TABLE_ROWS = _number_rows()
ROWS_PER_MOVER = int(_TABLE_ROWS.max())
TABLE_SIZE = 1 + 2 * ROWS_PER_MOVER


@inline
def write_pattern_codes(
    mine: int, theirs: int, my_threats: int, their_threats: int, codes: np.ndarray
) -> None:
    """Overwrite `codes` (PATTERNS,) with the table row of each pattern's state."""
    taken = mine | theirs
    _write_line_states(mine, theirs, codes)
    _write_summary_states(taken, my_threats, their_threats, codes)
    _write_stack_states(mine, theirs, my_threats, their_threats, codes)

    # Here and in the loops below, a product stands for a branch, so that they are vectorised.
    movers_offset = ROWS_PER_MOVER * (count_bits(taken) & 1)
    for pattern in range(PATTERNS):
        row = _TABLE_ROWS[pattern, np.uint64(codes[pattern])]
        codes[pattern] = row + movers_offset * (row != 0)


@inline
def _write_line_states(mine: int, theirs: int, codes: np.ndarray) -> None:
    """Write each line's state to its place in `codes`, with two bits for each cell."""
    playable = playable_cells(mine | theirs)
    low_bits = mine | playable
    high_bits = theirs | playable
    for line in range(LINE_COUNT):
        state = 0
        for place in range(4):
            bit = _LINE_CELLS[place, line]
            low = (low_bits >> bit) & 1
            high = (high_bits >> bit) & 1
            state = (state << 2) | (high << 1) | low
        codes[line] = state


@inline
def _write_summary_states(
    taken: int, my_threats: int, their_threats: int, codes: np.ndarray
) -> None:
    """Write each column's summary to its place in `codes`, with three bits for each height."""
    for column in range(COLUMNS):
        top = _lowest_height(~taken, column)
        mine = _lowest_height(my_threats, column)
        theirs = _lowest_height(their_threats, column)
        codes[FIRST_SUMMARY + column] = (top << 6) | (mine << 3) | theirs


@inline
def _write_stack_states(
    mine: int, theirs: int, my_threats: int, their_threats: int, codes: np.ndarray
) -> None:
    """Write each stack's state to its place in `codes`. A cell that is taken gets 0."""
    free = ~(mine | theirs)
    my_hopes = _promising_cells(mine, theirs)
    their_hopes = _promising_cells(theirs, mine)
    for cell in range(CELLS):
        bit = _CELL_BITS[cell]
        state = 0
        for place in (bit + UP, bit):
            my_prospect = ((my_hopes >> place) & 1) + ((my_threats >> place) & 1)
            their_prospect = ((their_hopes >> place) & 1) + ((their_threats >> place) & 1)
            state = PROSPECT_PAIRS * state + 3 * my_prospect + their_prospect
        codes[FIRST_STACK + cell] = state * ((free >> bit) & 1)


@inline
def _lowest_height(cells: int, column: int) -> int:
    """Return the height of a column's lowest member of `cells`, or `ROWS` if it has none."""
    in_column = (cells >> column) & FIRST_COLUMN
    above_the_board = 1 << (UP * ROWS)
    return lowest_bit(in_column | above_the_board) // UP


@inline
def _promising_cells(tokens: int, opposing: int) -> int:
    """Return the free cells of lines that hold at least two of `tokens`, and none of `opposing`."""
    cells = 0
    for step in DIRECTIONS:
        _, starts = open_lines(tokens, opposing, step)
        for place in range(4):
            cells |= starts << (place * step)
    return cells & ~tokens
