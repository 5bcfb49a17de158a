"""Files of positions, one to a line: the moves so far, and then any labels.

The labels are the mover's score, or the score of each move (`x` if it is illegal), or both. Only
their signs count, so W, D and L will do too.
"""

import csv
import os
import re
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.text_files import read_text
from ...envs import Game, Positions
from ...envs.positions import IllegalMoveError

MAX_FILE_BYTES = 10_000_000
MAX_POSITIONS = 100_000
MAX_HEADING_LINES = 5

_MOVES_HEADINGS = ("moves", "position", "sequence")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # But not a spreadsheet's #N/A or #VALUE!
_SCORE = re.compile(r"[+−-]?[0-9]{1,3}([.,]0*)?")
_SIGNS = {"w": 1.0, "d": 0.0, "l": -1.0, "x": np.nan, "": np.nan}


class PositionSet(NamedTuple):
    name: str
    moves: list[list[int]]
    positions: Positions
    results: np.ndarray
    """(positions,): the sign of the mover's score, or NaN if the file does not say."""
    move_results: np.ndarray
    """(positions, actions): the same for each move."""


def read_positions(source: str | os.PathLike[str] | Traversable, game: Game) -> PositionSet:
    """The positions in a file, all checked. An error names the line and the move."""
    file = Path(source) if isinstance(source, str | os.PathLike) else source
    lines = enumerate(read_text(file, MAX_FILE_BYTES).split("\n"), 1)
    kept = [(number, text) for number, line in lines if (text := _COMMENT.sub("", line).strip(" "))]
    if len(kept) > MAX_POSITIONS + MAX_HEADING_LINES:
        raise ValueError(f"{file} is too long: the limit is {MAX_POSITIONS:,} positions")

    numbers, moves, labels = [], [], []
    columns, headings = None, 0
    for number, text in kept:
        try:
            if not (fields := _split(text)):
                continue
            at_top = not moves and not columns and headings < MAX_HEADING_LINES
            if at_top and _is_heading(fields, game):
                columns, headings = _named_columns(fields, game), headings + 1
                continue
            if columns:
                fields = [fields[column] if column < len(fields) else "" for column in columns]
            moves.append(_parse_moves(fields[0], game))
            labels.append(_parse_labels(fields[1:], game))
            numbers.append(number)
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{file}, line {number}: {error}") from None
    if not moves:
        raise ValueError(f"{file} holds no positions")

    positions, table = Positions.start(game, len(moves)), np.array(labels)
    try:
        positions.replay(moves)
    except IllegalMoveError as error:
        raise ValueError(f"{file}, line {numbers[error.index]}: {error}") from None
    if positions.over.any():
        index = positions.over.argmax()
        ending = f"move {len(moves[index])} ends the game, so no move is left to make"
        raise ValueError(f"{file}, line {numbers[index]}: {ending}")
    results, move_results = table[:, 0], table[:, 1:]
    labelled = ~np.isnan(move_results)
    if (wrong := labelled.any(axis=1) & (labelled != positions.masks()).any(axis=1)).any():
        problem = "each legal move needs a score, and each illegal one an x"
        raise ValueError(f"{file}, line {numbers[wrong.argmax()]}: {problem}")
    results = np.where(labelled.any(axis=1), np.fmax.reduce(move_results, axis=1), results)
    return PositionSet(file.name.removesuffix(".txt"), moves, positions, results, move_results)


def _split(text: str) -> list[str]:
    fields = text.split()
    if separator := next((each for each in "\t;," if each in text), None):
        fields = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    fields = [field.strip().strip("\"'") for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    # A spreadsheet may have kept a whole line in one cell.
    return fields[0].split() if len(fields) == 1 else fields


def _is_heading(fields: list[str], game: Game) -> bool:
    """Words with no score after them are a heading. A mistyped position must not pass for one."""
    if _named_columns(fields, game):
        return True
    try:
        game.parse_moves(fields[0])
    except ValueError:
        has_scores = len(fields) > 1 and all(map(_SCORE.fullmatch, fields[1:]))
        return re.match(r"[^\w#]*[^\W\d_]{2}", fields[0]) is not None and not has_scores
    return False


def _named_columns(headings: list[str], game: Game) -> list[int] | None:
    """Where the moves and the labels are, if these headings say."""
    names = [heading.lower() for heading in headings]
    first = next((names.index(name) for name in _MOVES_HEADINGS if name in names), None)
    if first is None:
        return None
    others = range(first + 1, len(names))
    score = [names.index("score")] if "score" in names else []
    by_move = [column for column in others if column not in score]
    return [first, *score, *(by_move if len(by_move) == game.actions else [])]


def _parse_moves(field: str, game: Game) -> list[int]:
    if not field:
        raise ValueError("the moves are missing")
    if re.fullmatch(r"\d[.,]\d*e\+?\d+", field.lower()):
        raise ValueError(f"a spreadsheet has rounded the moves to {field}: format them as text")
    return game.parse_moves(re.sub(r"\.0+$", "", field))  # As a data frame writes a number.


def _parse_labels(fields: list[str], game: Game) -> list[float]:
    """The position's sign, then each move's."""
    if len(fields) not in (0, 1, game.actions, game.actions + 1):
        raise ValueError(
            f"expected the moves and then no score, one, or {game.actions}, not {len(fields)}"
        )
    signs = [np.nan] * (len(fields) in (0, game.actions))
    for field in fields:
        text = field.lower().replace("−", "-")
        if text not in _SIGNS and not _SCORE.fullmatch(text):
            raise ValueError(f"{field!r} is not a score")
        signs.append(_SIGNS[text] if text in _SIGNS else np.sign(float(text.replace(",", "."))))
    return signs + [np.nan] * (game.actions + 1 - len(signs))
