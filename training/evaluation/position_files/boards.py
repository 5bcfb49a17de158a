"""Two public layouts that give a board of dropped tokens, rather than the moves that led to it.

A board here is an array (columns, rows from the bottom), with 0 for an empty cell, 1 for the first
player's token and 2 for the second's.
"""

import re
from functools import cache
from typing import Any

import numpy as np

from ....envs import Game
from ..json_text import describe_json, json_values
from .rows import Row, faults_at

_COMMENT_LINES = r"(\s*(#|//|```).*\n){0,20}"
_JSON_START = re.compile(_COMMENT_LINES + r'\s*(\{|\[\s*([\[\]{"]|\d+\s*,))')
_SKIPPED_LINE = re.compile(r"^(#.*|[ \t,;]+)$", re.MULTILINE)

_UCI_ROW = re.compile(r'^"?[xob]"?([,;\t] *"?[xob]"?){20}', re.IGNORECASE | re.MULTILINE)
_UCI_ROW_START = re.compile(r'"?[xob]"?[,;\t]', re.IGNORECASE)
_UCI_TOKENS = {"b": 0, "x": 1, "o": 2}
_SNIFFED_CHARACTERS = 5000


def holds_json(text: str) -> bool:
    """Return whether a text begins, after any comments, as a JSON object or list does."""
    return _JSON_START.match(text) is not None


def holds_uci_boards(text: str) -> bool:
    """Return whether a line near the top has the layout of UCI's Connect-4 data set."""
    return _UCI_ROW.search(text, 0, _SNIFFED_CHARACTERS) is not None


def read_json_boards(text: str, game: Game) -> list[Row]:
    """Return a row for each board in Kaggle's layout: moves that lead to it, then its labels."""
    rows = []
    for place, decoded in json_values(_SKIPPED_LINE.sub("", text)):
        with faults_at(place):
            board, labels = _parse_kaggle(decoded, *game.observation_shape[:2])
            rows.append(Row(place, [_written_moves_to(board, game), *labels]))
    return rows


def read_uci_boards(text: str, game: Game) -> list[Row]:
    """Return a row for each board in UCI's layout: moves that lead to it, then its result."""
    rows = []
    for number, line in enumerate(_SKIPPED_LINE.sub("", text).split("\n"), 1):
        is_heading = not rows and not _UCI_ROW_START.match(line)
        if is_heading or not line:
            continue
        place = f"line {number}"
        with faults_at(place):
            board, result = _parse_uci(line, *game.observation_shape[:2])
            rows.append(Row(place, [_written_moves_to(board, game), result]))
    return rows


def _parse_uci(line: str, height: int, width: int) -> tuple[np.ndarray, str]:
    """Parse cells that go column by column from the bottom left, and then the result for x."""
    *cells, result = re.findall(r"\w+", line.lower()) or [""]
    if len(cells) != height * width or set(cells) - _UCI_TOKENS.keys():
        raise ValueError(f"expected {height * width} cells of x, o or b, and then a result")
    if cells.count("x") != cells.count("o"):
        raise ValueError("x is to move, so there must be as many of x as of o")
    tokens = [_UCI_TOKENS[cell] for cell in cells]
    return np.reshape(tokens, (width, height)), result


def _parse_kaggle(decoded: Any, height: int, width: int) -> tuple[np.ndarray, list[str]]:
    """Parse cells that go row by row from the top, either alone or in an object with labels."""
    fields = decoded if isinstance(decoded, dict) else {"board": decoded}
    try:
        rows_from_top = np.reshape(fields["board"], (height, width))
    except (ValueError, KeyError):
        found = describe_json(fields.get("board", decoded))
        raise ValueError(
            f'expected JSON with a "board" of {height * width} cells, but found {found}'
        ) from None
    if not np.isin(rows_from_top, (0, 1, 2)).all():
        raise ValueError("each cell of the board must be 0, 1 or 2")

    move_scores = fields.get("move score") or []
    if not isinstance(move_scores, list):
        raise ValueError(f'"move score" must be a list, but it is {describe_json(move_scores)}')
    labels = [fields.get("score"), *move_scores]
    return rows_from_top[::-1].T, ["" if label is None else str(label) for label in labels]


def _written_moves_to(board: np.ndarray, game: Game) -> str:
    """Return some order of play that gives a board, in the written notation."""
    columns = board.tolist()
    tokens = int(np.count_nonzero(board))

    @cache
    def remaining_moves(heights: tuple[int, ...], played: int) -> tuple[int, ...] | None:
        """Return moves that complete the board from these column heights, or None if none do."""
        if played == tokens:
            return ()
        movers_token = 1 + played % 2
        for move, height in enumerate(heights):
            if height < len(columns[move]) and columns[move][height] == movers_token:
                raised = (*heights[:move], height + 1, *heights[move + 1 :])
                later_moves = remaining_moves(raised, played + 1)
                if later_moves is not None:
                    return move, *later_moves
        return None

    moves = remaining_moves((0,) * len(columns), 0)
    if moves is None:
        raise ValueError("no game leads to this board")
    return game.format_moves(moves) or " "  # An empty cell would mean that the moves are missing.
