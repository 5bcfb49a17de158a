"""Reading the positions of a file with their labels, and checking them against the rules.

The labels are the mover's score, or the score of each move (`x` if it is illegal), or both. Only
their signs count, so W, D and L will do too.
"""

import os
import re
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np

from ....core.paths import typed_path
from ....core.text_files import read_text
from ....envs import Game, Positions
from ....envs.positions import IllegalMoveError
from .boards import holds_json, holds_uci_boards, read_json_boards, read_uci_boards
from .rows import Columns, Row, faults_at
from .tables import are_single_moves, read_table

MAX_FILE_BYTES = 10_000_000
MAX_POSITIONS = 100_000
MAX_TABLE_LINES = 4 * MAX_POSITIONS

# The scores that public data sets give an illegal move.
KAGGLE_ILLEGAL = -99
PONS_ILLEGAL = -1000

_SCORE = re.compile(r"([+-]?[0-9]{1,3}|-1000)([.,]0*)?")
_SCORE_WORDS = {"w": 1, "win": 1, "d": 0, "draw": 0, "l": -1, "loss": -1, "x": np.nan, "": np.nan}
_SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d*e\+?\d+", re.IGNORECASE)


class PositionSet(NamedTuple):
    """The positions of one file, with its labels."""

    name: str
    moves: list[list[int]]
    """The actions that lead to each position."""
    positions: Positions
    results: np.ndarray
    """(positions,): the sign of the mover's score, or NaN if the file does not say."""
    move_results: np.ndarray
    """(positions, actions): the sign of each move's score, or NaN."""
    places: list[str]
    """Where each position is, such as "test.csv, line 3"."""


def read_positions(
    source: str | os.PathLike[str] | Traversable, game: Game, named: Columns | None = None
) -> PositionSet:
    """Return the positions in a file. An error names the line and the move that are at fault."""
    file = typed_path(source) if isinstance(source, str | os.PathLike) else source
    text = read_text(file, MAX_FILE_BYTES)
    too_long = f"{file} is too long: the limit is {MAX_POSITIONS:,} positions"
    if text.count("\n") > MAX_TABLE_LINES and not holds_json(text):
        raise ValueError(too_long)

    try:
        rows = _read_rows(text, game, named or Columns())
    except ValueError as error:
        raise ValueError(f"{file}, {error}") from None
    if len(rows) > MAX_POSITIONS:
        raise ValueError(too_long)
    if not rows:
        raise ValueError(f"{file} holds no positions")

    places = [f"{file}, {row.place}" for row in rows]
    moves = []
    scores = []
    for place, row in zip(places, rows, strict=True):
        with faults_at(place):
            moves.append(_parse_moves(row.cells, game))
            scores.append(_parse_scores(row.cells[1:], game))

    positions = _play_out(moves, game, places)
    results, move_results = _results_of_scores(np.array(scores), positions, places)
    name = file.name.removesuffix(".txt")
    return PositionSet(name, moves, positions, results, move_results, places)


def _read_rows(text: str, game: Game, named: Columns) -> list[Row]:
    if holds_json(text):
        return read_json_boards(text, game)
    if holds_uci_boards(text):
        return read_uci_boards(text, game)
    return read_table(text, game, named)


def _parse_moves(cells: list[str], game: Game) -> list[int]:
    """Return the actions in the first of a row's cells."""
    if len(cells) > game.actions and are_single_moves(cells, game):
        raise ValueError("these could all be moves: join them, or put them under moves")
    written = cells[0]
    if not written:
        raise ValueError("the moves are missing")
    if _SCIENTIFIC_NOTATION.fullmatch(written):
        raise ValueError(f"a spreadsheet has rounded the moves to {written}: format them as text")
    return game.parse_moves(re.sub(r"\.0+$", "", written))  # A data frame may write 4453.0.


def _parse_scores(cells: list[str], game: Game) -> list[float]:
    """Return the position's score and then each move's, with NaN for those that are not given."""
    if len(cells) not in (0, 1, game.actions, game.actions + 1):
        raise ValueError(
            f"expected the moves and then no score, one, or {game.actions}, not {len(cells)}"
        )
    scores = [_parse_score(cell) for cell in cells]
    if len(cells) in (0, game.actions):
        scores.insert(0, np.nan)
    return scores + [np.nan] * (game.actions + 1 - len(scores))


def _parse_score(cell: str) -> float:
    text = cell.lower().replace("−", "-")
    if text in _SCORE_WORDS:
        return _SCORE_WORDS[text]
    if not _SCORE.fullmatch(text):
        raise ValueError(f"{cell!r} is not a score")
    return float(text.replace(",", "."))


def _play_out(moves: list[list[int]], game: Game, places: list[str]) -> Positions:
    """Return the positions that the moves lead to, which must be legal and unfinished."""
    positions = Positions.start(game, len(moves))
    try:
        positions.replay(moves)
    except IllegalMoveError as error:
        raise ValueError(f"{places[error.index]}: {error}") from None
    if positions.over.any():
        index = positions.over.argmax()
        raise ValueError(
            f"{places[index]}: move {len(moves[index])} ends the game, so no move is left to make"
        )
    return positions


def _results_of_scores(
    scores: np.ndarray, positions: Positions, places: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `results` and `move_results` of scores (positions, 1 + actions) that agree."""
    is_legal = positions.masks() != 0
    is_marked_illegal = np.isin(scores[:, 1:], (KAGGLE_ILLEGAL, PONS_ILLEGAL)) & ~is_legal
    move_scores = np.where(is_marked_illegal, np.nan, scores[:, 1:])

    is_scored = ~np.isnan(move_scores)
    is_misplaced = (is_scored != is_legal) | (move_scores == PONS_ILLEGAL)
    is_faulty = is_scored.any(axis=1) & is_misplaced.any(axis=1)
    if is_faulty.any():
        place = places[is_faulty.argmax()]
        raise ValueError(f"{place}: each legal move needs a score, and each illegal one an x")

    results = np.sign(scores[:, 0])
    move_results = np.sign(move_scores)
    best_results = np.fmax.reduce(move_results, axis=1)
    disagrees = np.abs(results - best_results) > 0  # False where either is NaN.
    if disagrees.any():
        raise ValueError(f"{places[disagrees.argmax()]}: its score is not that of its best move")
    return np.fmax(results, best_results), move_results
