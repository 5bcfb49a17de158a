"""A position as people see it at the table, for terminals and browsers to draw."""

from collections.abc import Sequence
from typing import NamedTuple


class Piece(NamedTuple):
    name: str
    letter: str
    colour: str
    shape: str
    """Tells it apart without colour: triangle, square, disc, diamond, cross or ring."""


class Cell(NamedTuple):
    name: str
    piece: int | None
    face_down: bool
    is_last: bool
    """Whether the last move went here."""
    is_marked: bool
    """Whether it is in the winning line, or in a group that has just scored."""
    actions: tuple[int, ...]
    """What pointing at it means, legal or not: one action, or one for each piece of a reserve."""


class Seat(NamedTuple):
    piece: int | None = None
    """Its own piece, if it has one."""
    reserve: tuple[int, ...] = ()
    """How many it holds of each piece, if it chooses among them."""
    points: int | None = None
    ally: int | None = None
    """The seat whose points count towards its total."""


class Tabletop(NamedTuple):
    column_labels: tuple[str, ...]
    row_labels: tuple[str, ...]
    """Empty for an upright board, in which a move names only a column."""
    pieces: tuple[Piece, ...]
    cells: list[Cell]
    """Row by row, from the top left."""
    landings: dict[int, int]
    """The cell that each action would put its piece on."""
    seats: list[Seat]


def cells_in_a_line(pieces: Sequence[int | None], columns: int, length: int) -> set[int]:
    """Those in a row, column or diagonal of `length` like pieces, which are given row by row."""
    grid = {divmod(cell, columns): piece for cell, piece in enumerate(pieces) if piece is not None}
    lines = (
        [(row + step * down, column + step * across) for step in range(length)]
        for row, column in grid
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
    )
    return {
        row * columns + column
        for line in lines
        if all(grid.get(place) == grid[line[0]] for place in line)
        for row, column in line
    }
