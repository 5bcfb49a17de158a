"""Bounds on a Connect Four score that follow from pairing the free cells.

The *follower*, who has just moved, can pair the free cells and answer each move with its twin:
mostly the cell above it. That gives the follower the upper cell of each pair. If the mover cannot
make a line from all the other cells, it cannot win. These are the claimeven and odd-threat ideas of
Victor Allis, "A Knowledge-based Approach of Connect-Four" (1988).
"""

from ...envs.connect_four.rules import BOARD, FIRST_COLUMN, ODD_ROWS, UP, columns_of, has_line
from ...envs.jit import inline

NO_LIMIT = 1

_EVEN_ROWS = BOARD & ~ODD_ROWS


@inline
def cells_above(cells: int) -> int:
    cells = cells << UP | cells << 2 * UP
    return (cells | cells << 2 * UP | cells << 3 * UP) & BOARD


@inline
def best_possible(mine: int, taken: int, landing: int, their_wins: int, tokens: int) -> int:
    """-1 if the mover is sure to lose, 0 if it cannot win, and otherwise `NO_LIMIT`."""
    upper_cells = _EVEN_ROWS
    if tokens & 1:
        # An odd number of cells is free. They pair up only if one column never fills, as one does
        # not in which the follower has a threat on an odd row, and takes the odd rows up to it.
        odd_threats = their_wins & ODD_ROWS & ~landing
        if not odd_threats:
            return NO_LIMIT
        upper_cells ^= columns_of(odd_threats & -odd_threats) * FIRST_COLUMN
    # Playable cells with no twin below pair up across columns, and the mover may get any of them.
    claimed = upper_cells & ~taken & ~landing
    reachable = BOARD & ~taken & ~claimed & ~cells_above(claimed & their_wins)
    if has_line(mine | reachable):
        return NO_LIMIT
    return -1 if has_line(taken ^ mine | claimed) else 0
