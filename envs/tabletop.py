"""A position as people see it at the table, for terminals and browsers to draw."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # As steps down and across.


class Piece(NamedTuple):
    """One kind of piece, and how it looks."""

    name: str
    """What people call it, such as "red"."""
    letter: str
    """The letter that stands for it in a terminal."""
    colour: str
    """Its colour, such as "#e04a3f"."""
    shape: str
    """What tells it apart without colour: triangle, square, disc, diamond, cross or ring."""


class Cell(NamedTuple):
    """One cell of the board, and what is on it."""

    name: str
    """What people call it, such as "a1"."""
    piece: int | None
    """The index of its piece in `Tabletop.pieces`, or None if it is empty."""
    face_down: bool
    """Whether its piece has been turned over."""
    is_last: bool
    """Whether the last move went here."""
    is_marked: bool
    """Whether it is in the winning line, or in a group that has just scored."""
    actions: tuple[int, ...]
    """What pointing at it means, legal or not: one action, or one for each piece of a reserve."""


class Seat(NamedTuple):
    """What one player has in front of them."""

    piece: int | None = None
    """The index of its own piece in `Tabletop.pieces`, if it has one."""
    reserve: tuple[int, ...] = ()
    """How many it holds of each piece, if it chooses among them."""
    points: int | None = None
    """Its own points, if the game has points."""
    ally: int | None = None
    """The seat whose points count towards its total."""


class Tabletop(NamedTuple):
    """A whole position: the board, the kinds of piece and the players."""

    column_labels: tuple[str, ...]
    """The label of each column, from the left."""
    row_labels: tuple[str, ...]
    """The label of each row. An upright board, in which a move names only a column, has none."""
    pieces: tuple[Piece, ...]
    """The kinds of piece that the game has."""
    cells: list[Cell]
    """The cells row by row, from the top left."""
    landings: dict[int, int]
    """The cell that each action would put its piece on."""
    seats: list[Seat]
    """The players, in seat order."""


def cells_in_a_line(pieces: Sequence[int | None], columns: int, length: int) -> set[int]:
    """Return the cells that are in a row, column or diagonal of `length` equal pieces.

    `pieces` gives the board row by row, with None for an empty cell.
    """
    grid = {divmod(cell, columns): piece for cell, piece in enumerate(pieces) if piece is not None}
    found = set()
    for (top, left), (down, across) in itertools.product(grid, _DIRECTIONS):
        line = [(top + step * down, left + step * across) for step in range(length)]
        if all(grid.get(place) == grid[top, left] for place in line):
            found.update(row * columns + column for row, column in line)
    return found
