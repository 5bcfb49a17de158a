"""A picture of a Connect Four position."""

import numpy as np

from ..canvas import FAINT_INK, INK, PAPER, WHITE, Canvas, Point, Scene
from .rules import BOARD, COLUMNS, LINES, ROWS, TOKENS, UP, occupied
from .tabletop import PIECES

WIDTH, HEIGHT = 512, 528
LEFT, TOP = 32, 88
PITCH = 64
RADIUS = 26
RIM = 10

FRAME, FRAME_SHADE = "#2456b8", "#183d86"
TOKEN_COLOURS = tuple(piece.colour for piece in PIECES)
SYMBOL_COLOURS = ("#7c1710", "#86600a")


def draw_scene(scene: Scene) -> np.ndarray:
    state, canvas = scene.state, Canvas(WIDTH, HEIGHT)
    canvas.text((WIDTH / 2, 34), scene.status, 24)
    size = (PITCH * COLUMNS + 2 * RIM, PITCH * ROWS + 2 * RIM)
    canvas.box((LEFT - RIM, TOP - RIM), size, 20, FRAME)
    for column in range(COLUMNS):
        canvas.text((_centre(column)[0], HEIGHT - 26), str(column + 1), 18, FAINT_INK)
    for bit in range(UP * ROWS):
        if BOARD >> bit & 1:
            canvas.disc(_centre(bit), RADIUS + 2, PAPER, FRAME_SHADE, 2)

    for seat in (0, 1):
        tokens = int(state[TOKENS + seat])
        lines = [line for line in LINES.tolist() if all(tokens >> bit & 1 for bit in line)]
        for line in lines:
            canvas.line(_centre(line[0]), _centre(line[-1]), WHITE, 16)
        for bit in range(UP * ROWS):
            if any(bit in line for line in lines):
                canvas.disc(_centre(bit), RADIUS + 5, WHITE)
            if tokens >> bit & 1:
                _draw_token(canvas, _centre(bit), seat)

    if scene.last_move is not None:
        cell = int(occupied(state) ^ occupied(scene.before)).bit_length() - 1
        canvas.disc(_centre(cell), RADIUS + 1, outline=INK, width=4)
        canvas.polygon(
            (_centre(cell)[0], TOP - RIM - 11), 8, ((-1, -0.7), (1, -0.7), (0, 0.7)), INK
        )
    return canvas.pixels()


def _centre(bit: int) -> Point:
    height, column = divmod(bit, UP)
    return LEFT + PITCH * (column + 0.5), TOP + PITCH * (ROWS - height - 0.5)


def _draw_token(canvas: Canvas, centre: Point, seat: int) -> None:
    canvas.disc(centre, RADIUS, TOKEN_COLOURS[seat])
    x, y = centre
    if seat == 0:
        canvas.line((x - 9, y - 9), (x + 9, y + 9), SYMBOL_COLOURS[seat], 4)
        canvas.line((x - 9, y + 9), (x + 9, y - 9), SYMBOL_COLOURS[seat], 4)
    else:
        canvas.disc(centre, 13, outline=SYMBOL_COLOURS[seat], width=4)
