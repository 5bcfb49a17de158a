"""Connect Four as people see it, and its rules in brief."""

from ..canvas import Scene
from ..tabletop import Cell, Piece, Seat, Tabletop, cells_in_a_line
from .rules import COLUMNS, ROWS, TOKENS, UP, landing_cells, occupied

PIECES = (Piece("red", "X", "#e04a3f", "cross"), Piece("yellow", "O", "#f6c431", "ring"))

RULES = (
    "Take turns to drop a token into a column that is not full. It falls to the lowest free cell.",
    "Four of your tokens in a row, a column or a diagonal win at once.",
    "A full board with no such line is a draw.",
)

_BITS = [UP * height + column for height in reversed(range(ROWS)) for column in range(COLUMNS)]


def lay_out(scene: Scene) -> Tabletop:
    tokens = scene.state[TOKENS : TOKENS + 2].tolist()
    taken, cells = tokens[0] | tokens[1], []
    last, landing = taken ^ int(occupied(scene.before)), landing_cells(taken)
    pieces = [next((seat for seat in (0, 1) if tokens[seat] >> bit & 1), None) for bit in _BITS]
    winning = cells_in_a_line(pieces, COLUMNS, 4)
    for cell, (bit, piece) in enumerate(zip(_BITS, pieces, strict=True)):
        height, column = divmod(bit, UP)
        name = f"column {column + 1}, row {height + 1}"
        cells.append(Cell(name, piece, False, bool(last >> bit & 1), cell in winning, (column,)))
    return Tabletop(
        column_labels=tuple(str(column + 1) for column in range(COLUMNS)),
        row_labels=(),
        pieces=PIECES,
        cells=cells,
        landings={bit % UP: cell for cell, bit in enumerate(_BITS) if landing >> bit & 1},
        seats=[Seat(piece=0), Seat(piece=1)],
    )
