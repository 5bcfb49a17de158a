"""The rules of Connect Four on bitboards.

A cell is bit `8 * height + column`, with height 0 at the bottom. The unused eighth column keeps
lines from wrapping around the edge.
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

TOKENS = FIRST_OWN_FIELD  # One bitboard for each seat.
STATE_SIZE = TOKENS + 2

UP = 8
DIRECTIONS = (1, UP, UP - 1, UP + 1)
BOTTOM_ROW = (1 << COLUMNS) - 1
FIRST_COLUMN = sum(1 << UP * height for height in range(ROWS))
BOARD = BOTTOM_ROW * FIRST_COLUMN
ODD_ROWS = BOTTOM_ROW * (1 | 1 << 2 * UP | 1 << 4 * UP)  # Counted from 1 at the bottom.

# (69, 4): the bits of each line's cells.
LINES = np.array(
    [
        [first + step * place for place in range(4)]
        for step in DIRECTIONS
        for first in range(UP * ROWS)
        if all(BOARD >> first + step * place & 1 for place in range(4))
    ]
)


class ConnectFourRules(NamedTuple):
    seats: int = 2
    sides: int = 2
    actions: int = COLUMNS


@inline
def occupied(state: State) -> int:
    return int(state[TOKENS]) | state[TOKENS + 1]


@inline
def landing_cells(taken: int) -> int:
    """The lowest free cell of each column."""
    return (taken << UP | BOTTOM_ROW) & ~taken & BOARD


@inline
def columns_of(cells: int) -> int:
    """The set of columns that hold any of `cells`."""
    cells |= cells >> 4 * UP
    cells |= cells >> 2 * UP
    return (cells | cells >> UP) & BOTTOM_ROW


@inline
def _line_starts(tokens: int, step: int) -> int:
    pairs = tokens & tokens >> step
    return pairs & pairs >> 2 * step


@inline
def has_line(tokens: int) -> bool:
    starts = _line_starts(tokens, 1) | _line_starts(tokens, UP)
    return starts | _line_starts(tokens, UP - 1) | _line_starts(tokens, UP + 1) != 0


@inline
def _completions(tokens: int, step: int) -> int:
    before = tokens << step & tokens << 2 * step
    after = tokens >> step & tokens >> 2 * step
    return before & (tokens << 3 * step | tokens >> step) | after & (
        tokens >> 3 * step | tokens << step
    )


@inline
def winning_cells(tokens: int, taken: int) -> int:
    """The free cells, playable or not, that would complete a line of `tokens`."""
    cells = tokens << UP & tokens << 2 * UP & tokens << 3 * UP
    cells |= _completions(tokens, 1) | _completions(tokens, UP - 1) | _completions(tokens, UP + 1)
    return cells & BOARD & ~taken


@inline
def open_lines(tokens: int, opposing: int, step: int) -> tuple[int, int]:
    """Where the lines of one direction start that hold none of `opposing`.

    First those with at least one of `tokens`, then those with at least two.
    """
    usable, one, two = BOARD & ~opposing, 0, 0
    starts = usable & usable >> step & usable >> 2 * step & usable >> 3 * step
    for place in range(4):
        two |= one & tokens >> place * step
        one |= tokens >> place * step
    return starts & one, starts & two


@inline
def is_fork(threats: int, playable: int) -> bool:
    """Whether no one move can block these winning cells: two are playable, or one lies on one."""
    urgent = threats & playable
    return (count_bits(urgent) > 1) | (urgent << UP & threats != 0)


@inline
def movers_rows(taken: int) -> int:
    """As the board fills, the first player gets the odd rows and the second the even ones."""
    return ODD_ROWS << UP if count_bits(taken) & 1 else ODD_ROWS


@inline
def mirrored(cells: int) -> int:
    image = 0
    for column in range(COLUMNS):
        image |= (cells >> column & FIRST_COLUMN) << COLUMNS - 1 - column
    return image


@implements(contract.start, ConnectFourRules)
def start(rules: ConnectFourRules, state: State, first_player: int) -> None:
    state[PLAYER] = first_player
    state[OVER] = state[TOKENS] = state[TOKENS + 1] = 0


@implements(contract.legal_bits, ConnectFourRules)
def legal_bits(rules: ConnectFourRules, state: State, word: int) -> int:
    return ~occupied(state) >> UP * (ROWS - 1) & BOTTOM_ROW


@implements(contract.forcing_bits, ConnectFourRules)
def forcing_bits(rules: ConnectFourRules, state: State, word: int) -> int:
    taken = occupied(state)
    return columns_of(winning_cells(state[TOKENS + state[PLAYER]], taken) & landing_cells(taken))


@implements(contract.play, ConnectFourRules)
def play(rules: ConnectFourRules, state: State, action: int) -> None:
    seat, taken = state[PLAYER], occupied(state)
    cell = landing_cells(taken) & FIRST_COLUMN << action
    tokens = state[TOKENS + seat] | cell
    state[TOKENS + seat] = tokens
    state[OVER] = has_line(tokens) | (taken | cell == BOARD)
    state[PLAYER] = 1 - seat


@implements(contract.total, ConnectFourRules)
def total(rules: ConnectFourRules, state: State, seat: int) -> int:
    return int(has_line(state[TOKENS + seat]))


@implements(contract.observe, ConnectFourRules)
def observe(rules: ConnectFourRules, state: State, seat: int, observation: np.ndarray) -> None:
    """(6, 7, 2), top row first: the observer's tokens, then the other's."""
    store_boards(observation, state[TOKENS + seat], state[TOKENS + 1 - seat], ROWS, COLUMNS)


@implements(contract.restore, ConnectFourRules)
def restore(rules: ConnectFourRules, observation: np.ndarray, state: State) -> bool:
    mine = theirs = 0
    for cell in range(CELLS):
        bit = UP * (ROWS - 1 - cell // COLUMNS) + cell % COLUMNS
        mine |= int(observation[2 * cell] != 0) << bit
        theirs |= int(observation[2 * cell + 1] != 0) << bit
    taken = mine | theirs
    state[PLAYER], state[TOKENS], state[TOKENS + 1] = 0, mine, theirs
    state[OVER] = has_line(mine) or has_line(theirs) or taken == BOARD
    floating = taken >> UP & ~taken
    return not (mine & theirs or floating) and 0 <= count_bits(theirs) - count_bits(mine) <= 1


@implements(contract.transform, ConnectFourRules)
def transform(rules: ConnectFourRules, state: State, symmetry: int, image: State) -> None:
    image[PLAYER], image[OVER] = state[PLAYER], state[OVER]
    for field in range(TOKENS, TOKENS + 2):
        image[field] = mirrored(state[field]) if symmetry else state[field]


@implements(contract.transform_action, ConnectFourRules)
def transform_action(rules: ConnectFourRules, action: int, symmetry: int) -> int:
    return COLUMNS - 1 - action if symmetry else action
