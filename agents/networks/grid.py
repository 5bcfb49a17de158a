"""Windows on a board, in the shapes that `network.windows` names. This does not import torch."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from ...envs import Game

Window = tuple[int, ...]
"""The cells of a window, each as `columns * row + column`."""

MAX_BOARD_CELLS = 1024
MAX_WINDOW_CELLS = 16  # With no more, a window's state is computed exactly in `float32`.
MAX_STATES = 1021  # A window's state is taken modulo this prime, so any further ones share rows.

_DIRECTIONS = [(0, 1), (1, 0), (1, 1), (1, -1)]  # Each is a step down, and a step to the right.


def check_shape(name: str) -> str:
    """Return a shape's name in its standard spelling, or raise `ValueError`.

    `lineN` is N cells in any of the four directions, and `RxC` is a box of R rows and C columns.
    """
    shape = name.strip().lower().replace("×", "x")
    if line := re.fullmatch("line([0-9]{1,9})", shape):
        cells = int(line[1])
    elif box := re.fullmatch("([0-9]{1,9})x([0-9]{1,9})", shape):
        cells = int(box[1]) * int(box[2])
    else:
        raise ValueError(f"{name!r} is no shape: write a line as line4, or rows by columns as 2x3")
    if not 1 <= cells <= MAX_WINDOW_CELLS:
        raise ValueError(
            f"a window must have from 1 to {MAX_WINDOW_CELLS} cells, but {name} has {cells}"
        )
    return shape


def windows_of(game: Game, shape: str) -> list[Window]:
    """Return a window for every place where a shape fits, once it is cut down to the board."""
    rows, columns, _ = game.observation_shape
    if rows * columns > MAX_BOARD_CELLS:
        raise ValueError(
            f"windows need a board of at most {MAX_BOARD_CELLS:,} cells, not {rows} × {columns}"
        )
    windows = []
    for offsets in _orientations(shape, rows, columns):
        for top, left in itertools.product(range(rows), range(columns)):
            cells = [(top + down, left + right) for down, right in offsets]
            if all(row < rows and 0 <= column < columns for row, column in cells):
                windows.append(tuple(columns * row + column for row, column in cells))
    return list(dict.fromkeys(windows))


def _orientations(shape: str, rows: int, columns: int) -> list[list[tuple[int, int]]]:
    """Return each way in which a shape can lie, as the offsets of its cells from its first."""
    if shape.startswith("line"):
        steps = range(min(int(shape.removeprefix("line")), max(rows, columns)))
        return [[(step * down, step * right) for step in steps] for down, right in _DIRECTIONS]
    height, width = map(int, shape.split("x"))
    return [list(itertools.product(range(min(height, rows)), range(min(width, columns))))]


class WindowTable:
    """The layout of a table that has a row for each state of each window, at each seat's turn.

    A cell's contents are one digit, and a window's state is its cells' digits read as one
    number. Row 0 stands for every empty window, and need not be fetched.

    Attributes:
        digits: (planes,): what a 1 in each plane adds to its cell's digit.
        states: (windows,): how many states each window has.
        cells: (places, windows): the cells of each window.
        powers: (places, windows): the place value of each of `cells`, and 0 past a window's end.
        starts: (windows,): the row before each window's first, within one turn's rows.
        rows_per_turn: How many rows all of the windows have at one seat's turn.
        size: How many rows the table has.
    """

    def __init__(self, game: Game, shapes: Sequence[str]) -> None:
        of_all_shapes = (window for shape in shapes for window in windows_of(game, shape))
        windows = list(dict.fromkeys(of_all_shapes))

        highs = game.observation_high.max(axis=(0, 1)).astype(int)
        self.digits = 1 + np.cumsum(highs) - highs
        base = int((self.digits * highs).max()) + 1
        self.states = np.array([min(base ** len(window), MAX_STATES) for window in windows])

        self.cells = np.zeros((max(map(len, windows)), len(windows)), int)
        self.powers = np.zeros_like(self.cells)
        for index, window in enumerate(windows):
            for place, cell in enumerate(window):
                self.cells[place, index] = cell
                self.powers[place, index] = pow(base, place, int(self.states[index]))

        rows = self.states - 1
        self.starts = np.cumsum(rows) - rows
        self.rows_per_turn = int(rows.sum())
        self.size = 1 + game.seats * self.rows_per_turn
