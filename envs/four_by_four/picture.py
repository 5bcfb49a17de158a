"""A picture of a 4 par 4 position: the board, and a card for each seat."""

import numpy as np

from ..canvas import FAINT_INK, INK, WHITE, Canvas, Point, Scene
from ..contract import OVER, PLAYER
from .board import COLOURS, COLUMN_LETTERS, SIZE
from .rules import POINTS, FourByFourRules, reserve, seat_after, total
from .tabletop import PIECES, lay_out

WIDTH, HEIGHT = 800, 560
LEFT, TOP = 40, 88
PITCH = 56
CARD_LEFT, CARD_WIDTH, CARD_HEIGHT, CARD_GAP = 512, 264, 103, 12

CELL, SCORED_CELL, EDGE, PAWN_BACK, SPENT = "#e6e0d2", "#ffd978", "#d5cfc0", "#2b2f38", "#d9d9dc"
TEAM_COLOURS = ("#6b4fbb", "#0b7f86")
PAWN_COLOURS = tuple(piece.colour for piece in PIECES)
SYMBOL_COLOURS = (WHITE, WHITE, WHITE, "#6b4c05")
# A triangle, a square, a disc and a diamond.
SYMBOLS = (
    ((0, -1.15), (1.1, 0.75), (-1.1, 0.75)),
    ((-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)),
    None,
    ((0, -1.2), (0.95, 0), (0, 1.2), (-0.95, 0)),
)


def draw_scene(rules: FourByFourRules, scene: Scene) -> np.ndarray:
    canvas = Canvas(WIDTH, HEIGHT)
    canvas.text((WIDTH / 2, 32), scene.status, 24)
    _draw_board(canvas, rules, scene)
    for seat in range(rules.seats):
        _draw_card(canvas, rules, scene, seat)
    return canvas.pixels()


def _draw_board(canvas: Canvas, rules: FourByFourRules, scene: Scene) -> None:
    for index, letter in enumerate(COLUMN_LETTERS):
        middle = PITCH * (index + 0.5)
        canvas.text((LEFT + middle, TOP - 10), letter, 16, FAINT_INK, "ms")
        canvas.text((LEFT - 16, TOP + middle), str(index + 1), 16, FAINT_INK)
    for index, cell in enumerate(lay_out(rules, scene).cells):
        x, y = LEFT + PITCH * (index % SIZE), TOP + PITCH * (index // SIZE)
        fill, outline = SCORED_CELL if cell.is_marked else CELL, INK if cell.is_last else None
        canvas.box((x + 1, y + 1), (PITCH - 2, PITCH - 2), 8, fill, outline, 3)
        if cell.piece is not None:
            _draw_pawn(canvas, (x + PITCH / 2, y + PITCH / 2), 21, cell.piece, cell.face_down)


def _draw_pawn(canvas: Canvas, centre: Point, radius: float, colour: int, face_down: bool) -> None:
    canvas.disc(centre, radius, PAWN_BACK if face_down else PAWN_COLOURS[colour])
    if face_down:
        _draw_symbol(canvas, centre, 0.22 * radius, colour, PAWN_COLOURS[colour])
    else:
        _draw_symbol(canvas, centre, 0.42 * radius, colour, SYMBOL_COLOURS[colour])


def _draw_symbol(canvas: Canvas, centre: Point, size: float, colour: int, ink: str) -> None:
    if corners := SYMBOLS[colour]:
        canvas.polygon(centre, size, corners, ink)
    else:
        canvas.disc(centre, 0.9 * size, ink)


def _draw_card(canvas: Canvas, rules: FourByFourRules, scene: Scene, seat: int) -> None:
    state, top = scene.state, TOP + seat * (CARD_HEIGHT + CARD_GAP)
    left, right = CARD_LEFT + 16, CARD_LEFT + CARD_WIDTH - 16
    outline, width = (INK, 3) if state[PLAYER] == seat and not state[OVER] else (EDGE, 1)
    canvas.box((CARD_LEFT, top), (CARD_WIDTH, CARD_HEIGHT), 12, WHITE, outline, width)
    canvas.text((left, top + 28), f"player_{seat}", 18, anchor="ls")
    if rules.seats > rules.sides:
        side = seat % rules.sides
        canvas.box((left + 80, top + 12), (62, 22), 11, TEAM_COLOURS[side])
        canvas.text((left + 111, top + 28), f"team {'AB'[side]}", 14, WHITE, "ms")

    points, gain = state[POINTS + seat], state[POINTS + seat] - scene.before[POINTS + seat]
    detail = f"{points} point{'' if points == 1 else 's'}{f' (+{gain})' if gain else ''}"
    if rules.ally:
        ally = seat_after(rules, seat, rules.ally)
        detail += f", and {state[POINTS + ally]} of player_{ally}"
    canvas.text((left, top + 50), detail, 14, FAINT_INK, "ls")
    canvas.text((right, top + 34), str(total(rules, state, seat)), 28, anchor="rs")

    for colour in range(COLOURS):
        held, centre = reserve(state, seat, colour), (left + 13 + 60 * colour, top + 78)
        if held:
            _draw_pawn(canvas, centre, 13, colour, face_down=False)
        else:
            canvas.disc(centre, 13, SPENT)
            _draw_symbol(canvas, centre, 5.5, colour, WHITE)
        canvas.text((centre[0] + 19, centre[1]), str(held), 17, INK if held else FAINT_INK, "lm")
