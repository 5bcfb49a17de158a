"""Two public layouts that give boards of dropped tokens, rather than moves."""

import json
import re
from functools import cache
from typing import Any

import numpy as np

from ....envs import Game
from .rows import LineError, Row

_UCI_ROW = re.compile(r'^"?[xob]"?([,;\t] *"?[xob]"?){20}', re.IGNORECASE | re.MULTILINE)
_UCI_TOKENS = {"b": 0, "x": 1, "o": 2}


def holds_boards(text: str) -> bool:
    return text.lstrip().startswith("{") or _UCI_ROW.search(text, 0, 5000) is not None


def read_boards(text: str, game: Game) -> list[Row]:
    """Each board as moves that lead to it, and then its labels."""
    rows, is_json = [], text.lstrip().startswith("{")
    for number, line in enumerate(text.split("\n"), 1):
        is_heading = not (rows or is_json or re.match(r'"?[xob]"?[,;\t]', line, re.IGNORECASE))
        if line.strip(" \t,;") and not is_heading and not line.startswith("#"):
            try:
                board, labels = (_kaggle if is_json else _uci)(line, *game.observation_shape[:2])
                rows.append(Row(number, [game.format_moves(_moves_to(board)) or " ", *labels]))
            except ValueError as error:
                raise LineError(number, error) from None
    return rows


def _uci(line: str, height: int, width: int) -> tuple[np.ndarray, list[str]]:
    """Column by column from the bottom left, and then the result for x, who is to move."""
    *cells, result = re.findall(r"\w+", line.lower()) or [""]
    if len(cells) != height * width or set(cells) - _UCI_TOKENS.keys():
        raise ValueError(f"expected {height * width} cells of x, o or b, and then a result")
    if cells.count("x") != cells.count("o"):
        raise ValueError("x is to move, so there must be as many of x as of o")
    return np.reshape([_UCI_TOKENS[cell] for cell in cells], (width, height)), [result]


def _kaggle(line: str, height: int, width: int) -> tuple[np.ndarray, list[str]]:
    """Row by row from the top, with 1 for the first player."""
    try:
        fields: Any = json.loads(line)
        board = np.reshape(fields["board"], (height, width))[::-1].T
        labels = [fields.get("score", ""), *fields.get("move score", [])]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(f'expected JSON with a "board" of {height * width} cells') from None
    if not np.isin(board, (0, 1, 2)).all():
        raise ValueError("each cell of the board must be 0, 1 or 2")
    return board, [str(label) for label in labels]


def _moves_to(board: np.ndarray) -> tuple[int, ...]:
    """Any order of play that gives a board (columns, rows from the bottom)."""
    columns, tokens = board.tolist(), int(np.count_nonzero(board))

    @cache
    def onward(heights: tuple[int, ...], played: int) -> tuple[int, ...] | None:
        if played == tokens:
            return ()
        for move, height in enumerate(heights):
            if columns[move][height : height + 1] == [1 + played % 2]:
                raised = (*heights[:move], height + 1, *heights[move + 1 :])
                if (rest := onward(raised, played + 1)) is not None:
                    return move, *rest
        return None

    if (moves := onward((0,) * len(columns), 0)) is None:
        raise ValueError("no game leads to this board")
    return moves
