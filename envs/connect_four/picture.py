"""A picture of a Connect Four position."""

import numpy as np

from ..canvas import FAINT_INK, INK, PAPER, WHITE, Canvas, Point, Scene
from .rules import BOARD, COLUMNS, LINES, ROWS, TOKENS, UP, occupied
from .tabletop import COLUMN_DIGITS, PIECES

# Sizes, in pixels.
WIDTH = 512
HEIGHT = 528
BOARD_LEFT = 32
BOARD_TOP = 88
CELL_SIZE = 64
TOKEN_RADIUS = 26
RIM = 10

FRAME = "#2456b8"
FRAME_SHADE = "#183d86"
SYMBOL_COLOURS = ("#7c1710", "#86600a")  # For each seat.
ARROWHEAD = ((-1, -0.7), (1, -0.7), (0, 0.7))


def draw_scene(scene: Scene) -> np.ndarray:
    """Return a picture of the board, as `uint8` (HEIGHT, WIDTH, 3)."""
    canvas = Canvas(WIDTH, HEIGHT)
    canvas.text((WIDTH / 2, 34), scene.status, size=24)
    _draw_frame(canvas)
    for seat in (0, 1):
        _draw_tokens(canvas, int(scene.state[TOKENS + seat]), seat)
    if scene.last_move is not None:
        _mark_last_move(canvas, scene)
    return canvas.pixels()


def _centre(bit: int) -> Point:
    """Return the centre of the cell that a bit stands for."""
    height, column = divmod(bit, UP)
    return BOARD_LEFT + CELL_SIZE * (column + 0.5), BOARD_TOP + CELL_SIZE * (ROWS - height - 0.5)


def _draw_frame(canvas: Canvas) -> None:
    size = (CELL_SIZE * COLUMNS + 2 * RIM, CELL_SIZE * ROWS + 2 * RIM)
    canvas.box((BOARD_LEFT - RIM, BOARD_TOP - RIM), size, radius=20, fill=FRAME)
    for column, digit in enumerate(COLUMN_DIGITS):
        x, _ = _centre(column)
        canvas.text((x, HEIGHT - 26), digit, size=18, colour=FAINT_INK)
    for bit in range(UP * ROWS):
        if (BOARD >> bit) & 1:
            canvas.disc(_centre(bit), TOKEN_RADIUS + 2, fill=PAPER, outline=FRAME_SHADE, width=2)


def _draw_tokens(canvas: Canvas, tokens: int, seat: int) -> None:
    """Draw one seat's tokens, with a white band behind any line of four."""
    bits = [bit for bit in range(UP * ROWS) if (tokens >> bit) & 1]
    winning_lines = [line for line in LINES.tolist() if set(line) <= set(bits)]
    for line in winning_lines:
        canvas.line(_centre(line[0]), _centre(line[-1]), WHITE, width=16)
    for bit in bits:
        if any(bit in line for line in winning_lines):
            canvas.disc(_centre(bit), TOKEN_RADIUS + 5, fill=WHITE)
        _draw_token(canvas, _centre(bit), seat)


def _draw_token(canvas: Canvas, centre: Point, seat: int) -> None:
    """Draw a token, with a cross on it for seat 0 and a ring for seat 1."""
    canvas.disc(centre, TOKEN_RADIUS, fill=PIECES[seat].colour)
    x, y = centre
    if seat == 0:
        canvas.line((x - 9, y - 9), (x + 9, y + 9), SYMBOL_COLOURS[seat], width=4)
        canvas.line((x - 9, y + 9), (x + 9, y - 9), SYMBOL_COLOURS[seat], width=4)
    else:
        canvas.disc(centre, 13, outline=SYMBOL_COLOURS[seat], width=4)


def _mark_last_move(canvas: Canvas, scene: Scene) -> None:
    """Draw a ring around the newest token, and an arrowhead above its column."""
    newest = int(occupied(scene.state) ^ occupied(scene.before))
    x, y = _centre(newest.bit_length() - 1)
    canvas.disc((x, y), TOKEN_RADIUS + 1, outline=INK, width=4)
    canvas.polygon((x, BOARD_TOP - RIM - 11), size=8, corners=ARROWHEAD, fill=INK)
