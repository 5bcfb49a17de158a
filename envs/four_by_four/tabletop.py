"""4 par 4 as people see it, and its rules in brief."""

import numpy as np

from ..canvas import Scene
from ..tabletop import Cell, Piece, Seat, Tabletop
from .board import CELLS, COLOURS, COLUMN_LETTERS, SIZE
from .rules import FACE_DOWN, FACE_UP, POINTS, FourByFourRules, reserve, seat_after

PIECES = (
    Piece("red", "R", "#e04a3f", "triangle"),
    Piece("green", "G", "#2fa05a", "square"),
    Piece("blue", "B", "#3b7de0", "disc"),
    Piece("yellow", "Y", "#f6c431", "diamond"),
)


def cell_name(cell: int) -> str:
    return f"{COLUMN_LETTERS[cell % SIZE]}{cell // SIZE + 1}"


def brief_rules(rules: FourByFourRules) -> tuple[str, ...]:
    if rules.seats > rules.sides:
        total = "Your total is your points plus those of your partner, who sits opposite."
    elif rules.ally:
        total = "Your total is your points plus those of the seat that moves after you."
    else:
        total = "Your total is your own points."
    several = "still score 1 point in all" if rules.one_point_per_move else "score 1 point each"
    return (
        "Colours belong to nobody. On your turn, put any pawn from your reserve on a free cell.",
        "It may not go directly beside, above or below a face-up pawn of its own colour.",
        "Complete four different colours in a row, a column, a diagonal or a 2 × 2 square to score "
        f"1 point. Several groups at once {several}.",
        "Pawns that have scored turn face down. They keep their cell, but count for nothing more.",
        "A move that scores may cover another pawn, which then joins your reserve.",
        "A player who cannot move is skipped. The game ends when nobody can.",
        f"{total} The highest total wins.",
    )


def lay_out(rules: FourByFourRules, scene: Scene) -> Tabletop:
    state, cells = scene.state, []
    last_cell = None if scene.last_move is None else scene.last_move % CELLS
    for cell in range(CELLS):
        colour, face_down = pawn = _pawn(state, cell)
        is_last = cell == last_cell
        just_turned = face_down and (pawn != _pawn(scene.before, cell) or is_last)
        actions = tuple(range(cell, COLOURS * CELLS, CELLS))
        cells.append(Cell(cell_name(cell), colour, face_down, is_last, just_turned, actions))
    seats = [
        Seat(
            reserve=tuple(int(reserve(state, seat, colour)) for colour in range(COLOURS)),
            points=int(state[POINTS + seat]),
            ally=seat_after(rules, seat, rules.ally) if rules.ally else None,
        )
        for seat in range(rules.seats)
    ]
    return Tabletop(
        column_labels=tuple(COLUMN_LETTERS),
        row_labels=tuple(str(row + 1) for row in range(SIZE)),
        pieces=PIECES,
        cells=cells,
        landings={action: action % CELLS for action in range(COLOURS * CELLS)},
        seats=seats,
    )


def _pawn(state: np.ndarray, cell: int) -> tuple[int | None, bool]:
    """The colour of the pawn on a cell, if there is one, and whether it is face down."""
    for colour in range(COLOURS):
        for field in (FACE_UP, FACE_DOWN):
            if state[field + colour] >> cell & 1:
                return colour, field == FACE_DOWN
    return None, False
