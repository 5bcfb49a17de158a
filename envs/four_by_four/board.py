"""The geometry of the 4 par 4 board: its cells, its groups and its symmetries.

A bitboard is a set of cells, in which a cell is bit `8 * row + column`:

          a  b  c  d  e  f  g  h
    1 |   0  1  2  3  4  5  6  7
    2 |   8  9 10 11 12 13 14 15
    3 |  16 17 18 19 20 21 22 23
    4 |  24 25 26 27 28 29 30 31
    5 |  32 33 34 35 36 37 38 39
    6 |  40 41 42 43 44 45 46 47
    7 |  48 49 50 51 52 53 54 55
    8 |  56 57 58 59 60 61 62 63

Bit 63 is the sign of an `int64`, so shift a bitboard down with `shift_down`, and not with `>>`.

A *group* is four cells that can score. It has one of five shapes, shown here with the offset of
each place from the first. The cell of that first place is the group's *anchor*.

    0 1 2 3      0       0                      0      0 1
                 8          9                7         8 9
                16            18          14
                24               27    21

All groups of one shape are handled at once, as a bitboard of their anchors:
`shift_down(cells, OFFSETS[shape, place])` has the anchors of those that have that place in `cells`.
"""

import itertools

import numpy as np

from ..jit import inline
from ..kernels.bits import shift_down, signed

SIZE = 8
CELLS = SIZE * SIZE
COLOURS = 4
COLUMN_LETTERS = "abcdefgh"

# The (row, column) of the four places of each shape.
_SHAPES = (
    ((0, 0), (0, 1), (0, 2), (0, 3)),
    ((0, 0), (1, 0), (2, 0), (3, 0)),
    ((0, 0), (1, 1), (2, 2), (3, 3)),
    ((0, 0), (1, -1), (2, -2), (3, -3)),
    ((0, 0), (0, 1), (1, 0), (1, 1)),
)
SHAPES = len(_SHAPES)


def _anchors(shape: tuple[tuple[int, int], ...]) -> int:
    """Return the cells from which a shape fits on the board."""
    anchors = 0
    for row, column in itertools.product(range(SIZE), repeat=2):
        if all(row + down < SIZE and 0 <= column + across < SIZE for down, across in shape):
            anchors |= 1 << (SIZE * row + column)
    return signed(anchors)


OFFSETS = np.array([[SIZE * down + across for down, across in shape] for shape in _SHAPES])
ANCHORS = np.array([_anchors(shape) for shape in _SHAPES])

# The same for the 20 ways to pick a shape, and one of its places as a gap. `GAP_OFFSETS` is
# (4, 20): row 0 has the gap's offset, and rows 1 to 3 those of the other places.
GAP_OFFSETS = np.array([np.roll(OFFSETS, -row, axis=1).ravel() for row in range(4)])
GAP_ANCHORS = ANCHORS.repeat(4)

_FIRST_COLUMN = sum(1 << (SIZE * row) for row in range(SIZE))
_LAST_COLUMN = signed(_FIRST_COLUMN << (SIZE - 1))

# Where each symmetry sends each cell, as (8, 64), and each colour, as (24, 4).
# The identity is first.
_GRID = np.arange(CELLS).reshape(SIZE, SIZE)
CELL_IMAGES = np.array(
    [np.rot90(grid, turns).ravel() for grid in (_GRID, _GRID.T) for turns in range(4)]
)
COLOUR_IMAGES = np.array(list(itertools.permutations(range(COLOURS))))


@inline
def sides_of(cells: int) -> tuple[int, int, int, int]:
    """Return the cells to the right of `cells`, to their left, below them and above them."""
    right = (cells & ~_LAST_COLUMN) << 1
    left = shift_down(cells & ~_FIRST_COLUMN, 1)
    below = cells << SIZE
    above = shift_down(cells, SIZE)
    return right, left, below, above


@inline
def neighbours(cells: int) -> int:
    """Return the cells that are orthogonally adjacent to any of `cells`."""
    right, left, below, above = sides_of(cells)
    return right | left | below | above
