"""The rules of Connect Four, on bitboards. An action is the column to drop a token into.

A bitboard is a set of cells, in which a cell is bit `8 * height + column`:

    height 5 | 40 41 42 43 44 45 46 | 47
           4 | 32 33 34 35 36 37 38 | 39
           3 | 24 25 26 27 28 29 30 | 31
           2 | 16 17 18 19 20 21 22 | 23
           1 |  8  9 10 11 12 13 14 | 15
           0 |  0  1  2  3  4  5  6 |  7
      column    0  1  2  3  4  5  6

The eighth column is always empty, which keeps lines from wrapping around the edge. So `<< 1` moves
every cell to the right, `<< 8` up, and `<< 7` and `<< 9` along the diagonals.

A state is four words:

    | PLAYER | OVER | the tokens of seat 0 | the tokens of seat 1 |
"""

from typing import NamedTuple

import numpy as np

from .. import contract
from ..contract import FIRST_OWN_FIELD, OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import count_bits
from ..kernels.wide_stores import store_boards

ROWS = 6
COLUMNS = 7
CELLS = ROWS * COLUMNS

# The fields of a state.
TOKENS = FIRST_OWN_FIELD  # One bitboard for each seat.
STATE_SIZE = TOKENS + 2

# Steps from one cell's bit to the next.
UP = 8
DIRECTIONS = (1, UP, UP - 1, UP + 1)

# Sets of cells.
BOTTOM_ROW = (1 << COLUMNS) - 1
FIRST_COLUMN = sum(1 << (UP * height) for height in range(ROWS))
BOARD = BOTTOM_ROW * FIRST_COLUMN
ODD_ROWS = sum(BOTTOM_ROW << (UP * height) for height in (0, 2, 4))  # People count rows from 1.


def _list_lines() -> np.ndarray:
    """Return the bits of the cells of every line of four, as (69, 4)."""
    lines = []
    for step in DIRECTIONS:
        for first in range(UP * ROWS):
            line = [first + step * place for place in range(4)]
            if all((BOARD >> bit) & 1 for bit in line):
                lines.append(line)
    return np.array(lines)


LINES = _list_lines()


class ConnectFourRules(NamedTuple):
    """Connect Four's rules class. The game has no options."""

    seats: int = 2
    sides: int = 2
    actions: int = COLUMNS


@inline
def occupied(state: State) -> int:
    """Return the cells that hold a token."""
    return int(state[TOKENS]) | state[TOKENS + 1]


@inline
def tokens_from_movers_view(state: State) -> tuple[int, int]:
    """Return the mover's tokens, and then the opponent's."""
    mover = state[PLAYER]
    return state[TOKENS + mover], state[TOKENS + 1 - mover]


@inline
def playable_cells(taken: int) -> int:
    """Return the lowest free cell of each column."""
    supported = (taken << UP) | BOTTOM_ROW
    return supported & ~taken & BOARD


@inline
def columns_of(cells: int) -> int:
    """Return the columns that hold any of `cells`, as bits 0 to 6."""
    cells |= cells >> (4 * UP)
    cells |= cells >> (2 * UP)
    cells |= cells >> UP
    return cells & BOTTOM_ROW


@inline
def _line_starts(tokens: int, step: int) -> int:
    """Return the first cell of each line in one direction that is all `tokens`."""
    pairs = tokens & (tokens >> step)
    return pairs & (pairs >> (2 * step))


@inline
def has_line(tokens: int) -> bool:
    """Return whether some four of `tokens` are in a line."""
    straight = _line_starts(tokens, 1) | _line_starts(tokens, UP)
    diagonal = _line_starts(tokens, UP - 1) | _line_starts(tokens, UP + 1)
    return (straight | diagonal) != 0


@inline
def _completions(tokens: int, step: int) -> int:
    """Return each cell `_` that would complete a line of `tokens` in one direction."""
    two_before = (tokens << step) & (tokens << (2 * step))
    two_after = (tokens >> step) & (tokens >> (2 * step))
    late = two_before & ((tokens << (3 * step)) | (tokens >> step))  # XXX_ or XX_X
    early = two_after & ((tokens >> (3 * step)) | (tokens << step))  # _XXX or X_XX
    return late | early


@inline
def winning_cells(tokens: int, taken: int) -> int:
    """Return the free cells, playable or not, that would complete a line of `tokens`."""
    cells = (tokens << UP) & (tokens << (2 * UP)) & (tokens << (3 * UP))
    cells |= _completions(tokens, 1) | _completions(tokens, UP - 1) | _completions(tokens, UP + 1)
    return cells & BOARD & ~taken


@inline
def open_lines(tokens: int, opposing: int, step: int) -> tuple[int, int]:
    """Return the first cells of the lines in one direction that hold none of `opposing`.

    The first result has the lines with at least one of `tokens`, and the second those with two.
    """
    starts = _line_starts(BOARD & ~opposing, step)
    with_one = 0
    with_two = 0
    for place in range(4):
        has_token = tokens >> (place * step)
        with_two |= with_one & has_token
        with_one |= has_token
    return starts & with_one, starts & with_two


@inline
def is_fork(threats: int, playable: int) -> bool:
    """Return whether no single move can block these winning cells.

    That is so if two of them are playable, or if one lies just above a playable one.
    """
    urgent = threats & playable
    stacked = (urgent << UP) & threats
    return (count_bits(urgent) > 1) | (stacked != 0)


@inline
def movers_rows(taken: int) -> int:
    """Return the rows that the mover gets as the board fills: the odd ones if it began."""
    is_second_player = count_bits(taken) & 1
    return ODD_ROWS << UP if is_second_player else ODD_ROWS


@inline
def mirrored(cells: int) -> int:
    """Return `cells` flipped from left to right."""
    image = 0
    for column in range(COLUMNS):
        in_column = (cells >> column) & FIRST_COLUMN
        image |= in_column << (COLUMNS - 1 - column)
    return image


@implements(contract.start, ConnectFourRules)
def start(rules: ConnectFourRules, state: State, first_player: int) -> None:
    """Overwrite `state` with the empty board."""
    state[PLAYER] = first_player
    state[OVER] = 0
    state[TOKENS] = 0
    state[TOKENS + 1] = 0


@implements(contract.legal_bits, ConnectFourRules)
def legal_bits(rules: ConnectFourRules, state: State, word: int) -> int:
    """Return the columns whose top cell is free."""
    free = ~occupied(state)
    return (free >> (UP * (ROWS - 1))) & BOTTOM_ROW


@implements(contract.forcing_bits, ConnectFourRules)
def forcing_bits(rules: ConnectFourRules, state: State, word: int) -> int:
    """Return the columns in which the mover wins at once."""
    taken = occupied(state)
    wins = winning_cells(state[TOKENS + state[PLAYER]], taken)
    return columns_of(wins & playable_cells(taken))


@implements(contract.play, ConnectFourRules)
def play(rules: ConnectFourRules, state: State, action: int) -> None:
    """Drop the mover's token into a column. A line of four or a full board ends the game."""
    seat = state[PLAYER]
    taken = occupied(state)
    cell = playable_cells(taken) & (FIRST_COLUMN << action)
    tokens = state[TOKENS + seat] | cell

    state[TOKENS + seat] = tokens
    state[OVER] = has_line(tokens) | ((taken | cell) == BOARD)
    state[PLAYER] = 1 - seat


@implements(contract.total, ConnectFourRules)
def total(rules: ConnectFourRules, state: State, seat: int) -> int:
    """Return 1 if the seat has a line of four, and otherwise 0."""
    return int(has_line(state[TOKENS + seat]))


@implements(contract.observe, ConnectFourRules)
def observe(rules: ConnectFourRules, state: State, seat: int, observation: np.ndarray) -> None:
    """Write (6, 7, 2), with the top row first: the observer's tokens, and then the opponent's."""
    store_boards(observation, state[TOKENS + seat], state[TOKENS + 1 - seat], ROWS, COLUMNS)


@implements(contract.restore, ConnectFourRules)
def restore(rules: ConnectFourRules, observation: np.ndarray, state: State) -> bool:
    """Read both players' tokens from an observation, and return whether they make a position."""
    mine = 0
    theirs = 0
    for cell in range(CELLS):
        height = ROWS - 1 - cell // COLUMNS
        bit = UP * height + cell % COLUMNS
        mine |= int(observation[2 * cell] != 0) << bit
        theirs |= int(observation[2 * cell + 1] != 0) << bit
    taken = mine | theirs

    state[PLAYER] = 0
    state[OVER] = has_line(mine) or has_line(theirs) or taken == BOARD
    state[TOKENS] = mine
    state[TOKENS + 1] = theirs

    shared = mine & theirs
    gaps_under_tokens = (taken >> UP) & ~taken
    is_my_turn = 0 <= count_bits(theirs) - count_bits(mine) <= 1
    return is_my_turn and not (shared or gaps_under_tokens)


@implements(contract.transform, ConnectFourRules)
def transform(rules: ConnectFourRules, state: State, symmetry: int, image: State) -> None:
    """Copy a state. Symmetry 1 flips it from left to right."""
    image[PLAYER] = state[PLAYER]
    image[OVER] = state[OVER]
    for field in range(TOKENS, TOKENS + 2):
        image[field] = mirrored(state[field]) if symmetry else state[field]


@implements(contract.transform_action, ConnectFourRules)
def transform_action(rules: ConnectFourRules, action: int, symmetry: int) -> int:
    """Return the same column, or under symmetry 1 its mirror image."""
    return COLUMNS - 1 - action if symmetry else action
