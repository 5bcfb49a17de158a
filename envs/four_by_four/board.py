"""The geometry of the 4 par 4 board. A cell is bit `8 * row + column`, with row 0 at the top."""

import itertools

import numpy as np

from ..jit import inline
from ..kernels.bits import shift_down, signed

SIZE = 8
CELLS = SIZE * SIZE
COLOURS = 4
COLUMN_LETTERS = "abcdefgh"

# The (row, column) of the four places of a row, a column, both diagonals and a square.
_SHAPES = (
    ((0, 0), (0, 1), (0, 2), (0, 3)),
    ((0, 0), (1, 0), (2, 0), (3, 0)),
    ((0, 0), (1, 1), (2, 2), (3, 3)),
    ((0, 0), (1, -1), (2, -2), (3, -3)),
    ((0, 0), (0, 1), (1, 0), (1, 1)),
)
SHAPES = len(_SHAPES)


def _anchors(shape: tuple[tuple[int, int], ...]) -> int:
    return sum(
        1 << SIZE * row + column
        for row, column in itertools.product(range(SIZE), repeat=2)
        if all(row + down < SIZE and 0 <= column + across < SIZE for down, across in shape)
    )


# A group is a shape and an anchor, the cell of its first place. All groups of one shape are handled
# at once, as a bitboard of anchors: `board >> OFFSETS[shape, place]` lines a place up with them.
OFFSETS = np.array([[SIZE * down + across for down, across in shape] for shape in _SHAPES])
ANCHORS = np.array([signed(_anchors(shape)) for shape in _SHAPES])
# The same for each shape with each of its places as a gap: (4, 20) with the gap's offset first.
GAP_OFFSETS = np.array([np.roll(OFFSETS, -places, axis=1).ravel() for places in range(4)])
GAP_ANCHORS = ANCHORS.repeat(4)

_FIRST_COLUMN = sum(1 << SIZE * row for row in range(SIZE))
_LAST_COLUMN = signed(_FIRST_COLUMN << SIZE - 1)

_GRID = np.arange(CELLS).reshape(SIZE, SIZE)
# (8, 64) and (24, 4): where each symmetry sends each cell and each colour. The identity is first.
CELL_IMAGES = np.array(
    [np.rot90(grid, turns).ravel() for grid in (_GRID, _GRID.T) for turns in range(4)]
)
COLOUR_IMAGES = np.array(list(itertools.permutations(range(COLOURS))))


@inline
def sides_of(cells: int) -> tuple[int, int, int, int]:
    """The cells to the right of `cells`, to their left, below them and above them."""
    right, left = (cells & ~_LAST_COLUMN) << 1, shift_down(cells & ~_FIRST_COLUMN, 1)
    return right, left, cells << SIZE, shift_down(cells, SIZE)


@inline
def neighbours(cells: int) -> int:
    """The cells that are orthogonally adjacent to any of `cells`."""
    right, left, below, above = sides_of(cells)
    return right | left | below | above
