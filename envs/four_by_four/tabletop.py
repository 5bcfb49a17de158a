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
    """Return a cell's column and row, as in `a1`."""
    row, column = divmod(cell, SIZE)
    return f"{COLUMN_LETTERS[column]}{row + 1}"


def pawn_on(state: np.ndarray, cell: int) -> tuple[int | None, bool]:
    """Return the colour of the pawn on a cell, or None, and whether that pawn is face down."""
    for index, pawns in enumerate(state[FACE_UP : FACE_DOWN + COLOURS].tolist()):
        if (pawns >> cell) & 1:
            return index % COLOURS, index >= COLOURS
    return None, False


def brief_rules(rules: FourByFourRules) -> tuple[str, ...]:
    """Return the rules of one mode, in a few sentences."""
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
    """Describe the board and the seats, with the last move and any groups that it scored."""
    return Tabletop(
        column_labels=tuple(COLUMN_LETTERS),
        row_labels=tuple(str(row + 1) for row in range(SIZE)),
        pieces=PIECES,
        cells=[_lay_out_cell(scene, cell) for cell in range(CELLS)],
        landings={action: action % CELLS for action in range(COLOURS * CELLS)},
        seats=[_lay_out_seat(rules, scene.state, seat) for seat in range(rules.seats)],
    )


def _lay_out_cell(scene: Scene, cell: int) -> Cell:
    colour, is_face_down = pawn_on(scene.state, cell)
    is_last = scene.last_move is not None and cell == scene.last_move % CELLS
    has_changed = is_last or pawn_on(scene.before, cell) != (colour, is_face_down)
    return Cell(
        name=cell_name(cell),
        piece=colour,
        face_down=is_face_down,
        is_last=is_last,
        is_marked=is_face_down and has_changed,
        actions=tuple(range(cell, COLOURS * CELLS, CELLS)),
    )


def _lay_out_seat(rules: FourByFourRules, state: np.ndarray, seat: int) -> Seat:
    return Seat(
        reserve=tuple(int(reserve(state, seat, colour)) for colour in range(COLOURS)),
        points=int(state[POINTS + seat]),
        ally=seat_after(rules, seat, rules.ally) if rules.ally else None,
    )
