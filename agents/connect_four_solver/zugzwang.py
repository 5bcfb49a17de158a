"""Upper bounds on a Connect Four score that follow from pairing the free cells.

The *follower*, who has just moved, can pair the free cells and answer each move with its twin:
mostly the cell above it. That gives the follower the upper cell of each pair. If the mover cannot
make a line from all the other cells, it cannot win. These are the claimeven and odd-threat ideas of
Victor Allis, "A Knowledge-based Approach of Connect-Four" (1988). Rows count from 1 at the bottom.
"""

from ...envs.connect_four.rules import BOARD, FIRST_COLUMN, ODD_ROWS, UP, columns_of, has_line
from ...envs.jit import inline

NO_LIMIT = 1  # Returned when pairing proves nothing.

_EVEN_ROWS = BOARD & ~ODD_ROWS


@inline
def cells_above(cells: int) -> int:
    """Return every cell that lies above one of `cells` in its column."""
    one_or_two_up = (cells << UP) | (cells << (2 * UP))
    one_to_five_up = one_or_two_up | (one_or_two_up << (2 * UP)) | (one_or_two_up << (3 * UP))
    return one_to_five_up & BOARD


@inline
def pairing_bound(mine: int, taken: int, playable: int, their_threats: int, tokens: int) -> int:
    """Return -1 if the mover is sure to lose, 0 if it cannot win, and otherwise `NO_LIMIT`.

    Args:
        mine: The mover's tokens.
        taken: All tokens.
        playable: The cells that can be played now.
        their_threats: The free cells that would complete a line for the follower.
        tokens: How many tokens are on the board.
    """
    upper_cells = _EVEN_ROWS
    if tokens & 1:
        # An odd number of cells is free, so they pair up only if one column never fills. That is
        # so where the follower has a threat on an odd row, and takes the odd rows up to it.
        odd_threats = their_threats & ODD_ROWS & ~playable
        if not odd_threats:
            return NO_LIMIT
        lowest_threat = odd_threats & -odd_threats
        upper_cells ^= columns_of(lowest_threat) * FIRST_COLUMN

    # Playable cells with no twin below pair up across columns, and the mover may get any of them.
    claimed = upper_cells & ~taken & ~playable
    never_played = cells_above(claimed & their_threats)
    reachable = BOARD & ~taken & ~claimed & ~never_played
    if has_line(mine | reachable):
        return NO_LIMIT

    theirs = taken ^ mine
    return -1 if has_line(theirs | claimed) else 0
