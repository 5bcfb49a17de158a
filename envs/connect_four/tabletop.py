"""Connect Four as people see it, and its rules in brief."""

from ..canvas import Scene
from ..contract import OVER
from ..tabletop import Cell, Piece, Seat, Tabletop
from .rules import COLUMNS, LINES, ROWS, TOKENS, UP, landing_cells, occupied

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
    winning = {
        bit
        for own in (tokens if scene.state[OVER] else [])
        for line in LINES.tolist()
        if all(own >> bit & 1 for bit in line)
        for bit in line
    }
    for bit in _BITS:
        height, column = divmod(bit, UP)
        piece = next((seat for seat, own in enumerate(tokens) if own >> bit & 1), None)
        name = f"column {column + 1}, row {height + 1}"
        cells.append(Cell(name, piece, False, bool(last >> bit & 1), bit in winning, (column,)))
    return Tabletop(
        column_labels=tuple(str(column + 1) for column in range(COLUMNS)),
        row_labels=(),
        pieces=PIECES,
        cells=cells,
        landings={bit % UP: cell for cell, bit in enumerate(_BITS) if landing >> bit & 1},
        seats=[Seat(piece=0), Seat(piece=1)],
    )
