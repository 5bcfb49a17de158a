"""A picture of a 4 par 4 position: the board, and a card for each seat."""

import numpy as np

from ..canvas import FAINT_INK, INK, WHITE, Canvas, Point, Scene
from ..contract import OVER, PLAYER
from .board import COLOURS, COLUMN_LETTERS, SIZE
from .rules import POINTS, FourByFourRules, reserve, seat_after, total
from .tabletop import PIECES, lay_out

# Sizes, in pixels.
WIDTH = 800
HEIGHT = 560
BOARD_LEFT = 40
BOARD_TOP = 88
CELL_SIZE = 56
CARD_LEFT = 512
CARD_WIDTH = 264
CARD_HEIGHT = 103
CARD_GAP = 12
CARD_PADDING = 16

# Colours.
CELL = "#e6e0d2"
SCORED_CELL = "#ffd978"
CARD_EDGE = "#d5cfc0"
PAWN_BACK = "#2b2f38"
SPENT_PAWN = "#d9d9dc"
TEAM_COLOURS = ("#6b4fbb", "#0b7f86")
SYMBOL_COLOURS = (WHITE, WHITE, WHITE, "#6b4c05")  # On each colour of pawn.

# The corners of each symbol but the disc.
POLYGONS = {
    "triangle": ((0, -1.15), (1.1, 0.75), (-1.1, 0.75)),
    "square": ((-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)),
    "diamond": ((0, -1.2), (0.95, 0), (0, 1.2), (-0.95, 0)),
}


def draw_scene(rules: FourByFourRules, scene: Scene) -> np.ndarray:
    """Return a picture of the board and the seats, as `uint8` (HEIGHT, WIDTH, 3)."""
    canvas = Canvas(WIDTH, HEIGHT)
    canvas.text((WIDTH / 2, 32), scene.status, size=24)
    _draw_board(canvas, rules, scene)
    for seat in range(rules.seats):
        _draw_card(canvas, rules, scene, seat)
    return canvas.pixels()


def _draw_board(canvas: Canvas, rules: FourByFourRules, scene: Scene) -> None:
    for index, letter in enumerate(COLUMN_LETTERS):
        middle = CELL_SIZE * (index + 0.5)
        above_column = (BOARD_LEFT + middle, BOARD_TOP - 10)
        beside_row = (BOARD_LEFT - 16, BOARD_TOP + middle)
        canvas.text(above_column, letter, size=16, colour=FAINT_INK, anchor="ms")
        canvas.text(beside_row, str(index + 1), size=16, colour=FAINT_INK)

    for index, cell in enumerate(lay_out(rules, scene).cells):
        row, column = divmod(index, SIZE)
        x = BOARD_LEFT + CELL_SIZE * column
        y = BOARD_TOP + CELL_SIZE * row
        canvas.box(
            corner=(x + 1, y + 1),
            size=(CELL_SIZE - 2, CELL_SIZE - 2),
            radius=8,
            fill=SCORED_CELL if cell.is_marked else CELL,
            outline=INK if cell.is_last else None,
            width=3,
        )
        if cell.piece is not None:
            centre = (x + CELL_SIZE / 2, y + CELL_SIZE / 2)
            _draw_pawn(canvas, centre, radius=21, colour=cell.piece, face_down=cell.face_down)


def _draw_pawn(canvas: Canvas, centre: Point, radius: float, colour: int, face_down: bool) -> None:
    if face_down:
        canvas.disc(centre, radius, fill=PAWN_BACK)
        _draw_symbol(canvas, centre, 0.22 * radius, colour, ink=PIECES[colour].colour)
    else:
        canvas.disc(centre, radius, fill=PIECES[colour].colour)
        _draw_symbol(canvas, centre, 0.42 * radius, colour, ink=SYMBOL_COLOURS[colour])


def _draw_symbol(canvas: Canvas, centre: Point, size: float, colour: int, ink: str) -> None:
    if corners := POLYGONS.get(PIECES[colour].shape):
        canvas.polygon(centre, size, corners, fill=ink)
    else:
        canvas.disc(centre, 0.9 * size, fill=ink)


def _draw_card(canvas: Canvas, rules: FourByFourRules, scene: Scene, seat: int) -> None:
    """Draw a seat's name, team, points and reserve. The mover's card has a bold outline."""
    state = scene.state
    top = BOARD_TOP + seat * (CARD_HEIGHT + CARD_GAP)
    left = CARD_LEFT + CARD_PADDING
    right = CARD_LEFT + CARD_WIDTH - CARD_PADDING
    is_to_move = state[PLAYER] == seat and not state[OVER]
    canvas.box(
        corner=(CARD_LEFT, top),
        size=(CARD_WIDTH, CARD_HEIGHT),
        radius=12,
        fill=WHITE,
        outline=INK if is_to_move else CARD_EDGE,
        width=3 if is_to_move else 1,
    )

    canvas.text((left, top + 28), f"player_{seat}", size=18, anchor="ls")
    if rules.seats > rules.sides:
        side = seat % rules.sides
        canvas.box((left + 80, top + 12), size=(62, 22), radius=11, fill=TEAM_COLOURS[side])
        team = f"team {'AB'[side]}"
        canvas.text((left + 111, top + 28), team, size=14, colour=WHITE, anchor="ms")

    points = _describe_points(rules, scene, seat)
    canvas.text((left, top + 50), points, size=14, colour=FAINT_INK, anchor="ls")
    canvas.text((right, top + 34), str(total(rules, state, seat)), size=28, anchor="rs")

    for colour in range(COLOURS):
        centre = (left + 13 + 60 * colour, top + 78)
        _draw_holding(canvas, centre, colour, held=reserve(state, seat, colour))


def _describe_points(rules: FourByFourRules, scene: Scene, seat: int) -> str:
    """Return a line such as "3 points (+1), and 2 of player_1"."""
    points = scene.state[POINTS + seat]
    text = "1 point" if points == 1 else f"{points} points"
    if gain := points - scene.before[POINTS + seat]:
        text += f" (+{gain})"
    if rules.ally:
        ally = seat_after(rules, seat, rules.ally)
        text += f", and {scene.state[POINTS + ally]} of player_{ally}"
    return text


def _draw_holding(canvas: Canvas, centre: Point, colour: int, held: int) -> None:
    """Draw a small pawn beside the number that a seat holds. It is grey if there are none."""
    if held:
        _draw_pawn(canvas, centre, radius=13, colour=colour, face_down=False)
    else:
        canvas.disc(centre, 13, fill=SPENT_PAWN)
        _draw_symbol(canvas, centre, 5.5, colour, ink=WHITE)
    x, y = centre
    canvas.text((x + 19, y), str(held), size=17, colour=INK if held else FAINT_INK, anchor="lm")
