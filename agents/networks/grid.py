"""Windows on a board: the shapes that `network.windows` names. This does not import torch."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from ...envs import Game

Window = tuple[int, ...]
"""Its cells, each as `columns * row + column`."""

MOST_BOARD_CELLS = 1024
MOST_CELLS = 16  # In one window. So the number that it spells is exact in `float32`.
MOST_STATES = 1021  # Of one window: a prime. Any more share its rows of the table.


def check_shape(name: str) -> str:
    """`lineN` is N cells in any of the four directions, and `RxC` a box of R rows and C columns."""
    shape = name.strip().lower().replace("×", "x")
    found = re.fullmatch("line([0-9]{1,9})|([0-9]{1,9})x([0-9]{1,9})", shape)
    if not found:
        raise ValueError(f"{name!r} is no shape: write a line as line4, or rows by columns as 2x3")
    if not 1 <= int(found[1] or int(found[2]) * int(found[3])) <= MOST_CELLS:
        raise ValueError(f"a window must have from 1 to {MOST_CELLS} cells, which {name} has not")
    return shape


def windows_of(game: Game, shape: str) -> list[Window]:
    """Every place for a shape, which is first cut down to the size of the board."""
    rows, columns = game.observation_shape[:2]
    if rows * columns > MOST_BOARD_CELLS:
        raise ValueError(
            f"windows need a board of at most {MOST_BOARD_CELLS:,} cells, not {rows} × {columns}"
        )
    if shape.startswith("line"):
        steps = range(min(int(shape.removeprefix("line")), max(rows, columns)))
        directions = (0, 1), (1, 0), (1, 1), (1, -1)
        forms = [[(step * down, step * across) for step in steps] for down, across in directions]
    else:
        height, width = map(int, shape.split("x"))
        forms = [list(itertools.product(range(min(height, rows)), range(min(width, columns))))]
    placed = (
        tuple(columns * (row + down) + column + across for down, across in form)
        for form in forms
        for row, column in itertools.product(range(rows), range(columns))
        if all(row + down < rows and 0 <= column + across < columns for down, across in form)
    )
    return list(dict.fromkeys(placed))


class WindowTable:
    """Which row of a table stands for the contents of each window.

    A cell's contents are one digit, and a window's the number that its cells' digits spell.
    """

    def __init__(self, game: Game, shapes: Sequence[str]) -> None:
        windows = list(dict.fromkeys(it for shape in shapes for it in windows_of(game, shape)))
        highs = game.observation_high.max(axis=(0, 1)).astype(int)
        self.digits = 1 + np.cumsum(highs) - highs
        """(planes,): what a 1 in each plane adds to its cell's digit."""
        base = int((self.digits * highs).max()) + 1
        self.states = np.array([min(base ** len(each), MOST_STATES) for each in windows])
        """(windows,)"""
        self.cells = np.zeros((max(map(len, windows)), len(windows)), int)
        """(places, windows)"""
        self.powers = np.zeros_like(self.cells)
        """(places, windows): what the digit on each of `cells` counts. 0 past a window's end."""
        for index, window in enumerate(windows):
            for place, cell in enumerate(window):
                self.cells[place, index] = cell
                self.powers[place, index] = pow(base, place, int(self.states[index]))
        # An empty window has no row, which saves fetching it.
        self.starts = np.cumsum(self.states - 1) - (self.states - 1)
        """(windows,): the row before each one's first."""
        self.rows_for_a_turn = int((self.states - 1).sum())
        self.size = 1 + game.seats * self.rows_for_a_turn
