"""The positions of a file, with their labels.

The labels are the mover's score, or the score of each move (`x` if it is illegal), or both. Only
their signs count, so W, D and L will do too.
"""

import os
import re
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....core.text_files import read_text
from ....envs import Game, Positions
from ....envs.positions import IllegalMoveError
from ..paths import typed_path
from .boards import holds_json, holds_uci_boards, read_json_boards, read_uci_boards
from .rows import Columns, Row, faults_at
from .tables import is_single_moves, read_rows

MAX_FILE_BYTES = 10_000_000
MAX_POSITIONS = 100_000
FULL_COLUMN_MARKS = (-99, -1000)  # Kaggle's and Pons' scores for an illegal move.

_SCORE = re.compile(r"([+-]?[0-9]{1,3}|-1000)([.,]0*)?")
_WORDS = {"w": 1, "win": 1, "d": 0, "draw": 0, "l": -1, "loss": -1, "x": np.nan, "": np.nan}


class PositionSet(NamedTuple):
    name: str
    moves: list[list[int]]
    positions: Positions
    results: np.ndarray
    """(positions,): the sign of the mover's score, or NaN if the file does not say."""
    move_results: np.ndarray
    """(positions, actions): the same for each move."""
    places: list[str]
    """Where each position is, such as "test.csv, line 3"."""


def read_positions(
    source: str | os.PathLike[str] | Traversable, game: Game, named: Columns | None = None
) -> PositionSet:
    """The positions in a file, all checked. An error names the line and the move."""
    file = typed_path(source) if isinstance(source, str | os.PathLike) else source
    text = read_text(file, MAX_FILE_BYTES)
    too_long = ValueError(f"{file} is too long: the limit is {MAX_POSITIONS:,} positions")
    if text.count("\n") > 4 * MAX_POSITIONS:
        raise too_long
    try:
        rows = _read_rows(text, game, named or Columns())
        if 0 < len(rows) <= MAX_POSITIONS:
            return _checked(file, rows, game)
    except ValueError as error:
        raise ValueError(f"{file}, {error}") from None
    raise too_long if rows else ValueError(f"{file} holds no positions")


def _read_rows(text: str, game: Game, named: Columns) -> list[Row]:
    if holds_json(text):
        return read_json_boards(text, game)
    if holds_uci_boards(text):
        return read_uci_boards(text, game)
    return [Row(f"line {line.number}", line.cells) for line in read_rows(text, game, named)]


def _checked(file: Path | Traversable, rows: list[Row], game: Game) -> PositionSet:
    moves, labels = [], []
    for place, cells in rows:
        with faults_at(place):
            if len(cells) > game.actions and is_single_moves(cells, game):
                raise ValueError("these could all be moves: join them, or put them under moves")
            moves.append(_parse_moves(cells[0], game))
            labels.append(_parse_labels(cells[1:], game))

    positions, table = Positions.start(game, len(moves)), np.array(labels)
    try:
        positions.replay(moves)
    except IllegalMoveError as error:
        raise ValueError(f"{rows[error.index].place}: {error}") from None
    for index in np.flatnonzero(positions.over):
        ending = f"move {len(moves[index])} ends the game, so no move is left to make"
        raise ValueError(f"{rows[index].place}: {ending}")
    table[:, 1:][np.isin(table[:, 1:], FULL_COLUMN_MARKS) & (positions.masks() == 0)] = np.nan
    results, move_results = np.sign(table[:, 0]), np.sign(table[:, 1:])
    labelled = ~np.isnan(move_results)
    is_wrong = (labelled != positions.masks()) | (table[:, 1:] == min(FULL_COLUMN_MARKS))
    for index in np.flatnonzero(labelled.any(axis=1) & is_wrong.any(axis=1)):
        raise ValueError(
            f"{rows[index].place}: each legal move needs a score, and each illegal one an x"
        )
    best = np.fmax.reduce(move_results, axis=1)
    if (disagree := np.abs(results - best) > 0).any():
        raise ValueError(f"{rows[disagree.argmax()].place}: its score is not that of its best move")
    places = [f"{file}, {row.place}" for row in rows]
    name = file.name.removesuffix(".txt")
    return PositionSet(name, moves, positions, np.fmax(results, best), move_results, places)


def _parse_moves(field: str, game: Game) -> list[int]:
    if not field:
        raise ValueError("the moves are missing")
    if re.fullmatch(r"\d[.,]\d*e\+?\d+", field.lower()):
        raise ValueError(f"a spreadsheet has rounded the moves to {field}: format them as text")
    return game.parse_moves(re.sub(r"\.0+$", "", field))  # As a data frame writes a number.


def _parse_labels(fields: list[str], game: Game) -> list[float]:
    """The position's score, then each move's."""
    if len(fields) not in (0, 1, game.actions, game.actions + 1):
        raise ValueError(
            f"expected the moves and then no score, one, or {game.actions}, not {len(fields)}"
        )
    scores = [np.nan] * (len(fields) in (0, game.actions))
    for field in fields:
        text = field.lower().replace("−", "-")
        if text not in _WORDS and not _SCORE.fullmatch(text):
            raise ValueError(f"{field!r} is not a score")
        scores.append(_WORDS[text] if text in _WORDS else float(text.replace(",", ".")))
    return scores + [np.nan] * (game.actions + 1 - len(scores))
