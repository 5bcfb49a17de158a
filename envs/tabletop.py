"""A position as people see it at the table, for terminals and browsers to draw."""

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
