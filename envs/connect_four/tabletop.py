"""Connect Four as people see it, and its rules in brief."""

import numpy as np

from ..canvas import Scene
from ..tabletop import Cell, Piece, Seat, Tabletop, cells_in_a_line
from .rules import COLUMNS, ROWS, TOKENS, UP, occupied, playable_cells

PIECES = (Piece("red", "X", "#e04a3f", "cross"), Piece("yellow", "O", "#f6c431", "ring"))
COLUMN_DIGITS = tuple("1234567")

BRIEF_RULES = (
    "Take turns to drop a token into a column that is not full. It falls to the lowest free cell.",
    "Four of your tokens in a row, a column or a diagonal win at once.",
    "A full board with no such line is a draw.",
)

# The bit of each cell, row by row from the top left.
_BITS = [UP * height + column for height in reversed(range(ROWS)) for column in range(COLUMNS)]


def owners_of_cells(state: np.ndarray) -> list[int | None]:
    """Return the seat whose token is on each cell, or None, row by row from the top left."""
    owners: list[int | None] = [None] * len(_BITS)
    for seat, tokens in enumerate(state[TOKENS : TOKENS + 2].tolist()):
        for cell, bit in enumerate(_BITS):
            if (tokens >> bit) & 1:
                owners[cell] = seat
    return owners


def lay_out(scene: Scene) -> Tabletop:
    """Describe the board, with its last move and any winning line."""
    owners = owners_of_cells(scene.state)
    winning = cells_in_a_line(owners, COLUMNS, length=4)
    taken = int(occupied(scene.state))
    newest = taken ^ int(occupied(scene.before))
    playable = playable_cells(taken)

    cells = []
    landings = {}
    for index, bit in enumerate(_BITS):
        height, column = divmod(bit, UP)
        cell = Cell(
            name=f"column {column + 1}, row {height + 1}",
            piece=owners[index],
            face_down=False,
            is_last=bool((newest >> bit) & 1),
            is_marked=index in winning,
            actions=(column,),
        )
        cells.append(cell)
        if (playable >> bit) & 1:
            landings[column] = index

    return Tabletop(
        column_labels=COLUMN_DIGITS,
        row_labels=(),
        pieces=PIECES,
        cells=cells,
        landings=landings,
        seats=[Seat(piece=0), Seat(piece=1)],
    )
