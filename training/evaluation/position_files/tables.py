"""Cutting a file into rows, and finding the columns of the moves and the labels."""

import csv
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ....envs import Game
from .rows import Columns

MAX_TITLE_LINES = 5

MOVES_HEADINGS = ("moves", "position", "sequence")
_SCORE_HEADINGS = ("score", "value", "eval", "evaluation", "result", "outcome", "label")
_OTHER_HEADINGS = re.compile(r"#|n|no|id|index|number|ply|depth|column|action|(best)?[ _]?(move)?")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*", re.DOTALL)  # Not a spreadsheet's #N/A or #VALUE!
_NAME_THEM = "name the columns with --moves-column and --score-column"


class LineError(ValueError):
    def __init__(self, number: int, cause: object) -> None:
        super().__init__(f"line {number}: {cause}")


class Line(NamedTuple):
    number: int
    """Of its first line."""
    cells: list[str]
    separator: str | None = None
    """None for spaces."""

    @property
    def names(self) -> list[str]:
        return [cell.lower() for cell in self.cells]


def read_rows(text: str, game: Game, named: Columns) -> list[Line]:
    """The rows of data, each cut down to the moves and then the labels."""
    lines = text.split("\n")
    top, first = list[Line](), 0
    with suppress(LineError):  # Such a line is read again, by the right separator.
        top.extend(itertools.islice(_split(lines, 0, None), MAX_TITLE_LINES + 2))
    for index, row in enumerate(top):
        below = top[index + 1] if index + 1 < len(top) else None
        if _heads(row, below, game, named):
            return _under_headings(lines, row, game, named)
        if not _is_title(row, game) or index == MAX_TITLE_LINES:
            break
        first = row.number
    rows = list(_split(lines, first, None))
    if named == Columns():
        return rows
    if named.moves is None:
        named = named._replace(moves="1")
    columns = [_find(each, Line(first + 1, [])) for each in named if each is not None]
    return [_picked(each, columns) for each in rows]


def _split(
    lines: list[str], first: int, headings: Line | None, ids: bool = False
) -> Iterator[Line]:
    """Below `headings`, their separator holds. With `ids`, a row may start with #."""
    numbered = enumerate(lines[first:], first + 1)
    for number, line in numbered:
        bare = _COMMENT.sub("", line) if not re.match(r"#[,;\t]", line) else line
        if not bare.strip() and not (ids and re.match(r"#\S", line)):
            continue
        separator = headings.separator if headings else _separator(bare)
        if separator is None:
            cells = bare.strip().strip('"').split()
        else:
            cells = _record(
                number, line if headings else bare, (it for _, it in numbered), separator
            )
        cells = [cell.strip().strip("\"'") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        # A spreadsheet may have kept a whole line in one cell.
        words = _COMMENT.sub("", cells[0]).split() if len(cells) == 1 else []
        if len(words) > 1 and (not headings or len(words) == len(headings.cells)):
            cells, separator = words, None
        if cells:
            yield Line(number, cells, separator)


def _separator(line: str) -> str | None:
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((each for each in "\t;," if each in unquoted), None)


def _record(number: int, line: str, later: Iterator[str], separator: str) -> list[str]:
    """A quoted cell may go on in later lines."""

    def lines() -> Iterator[str]:
        yield from (f"{each}\n" for each in itertools.chain([line], later))
        raise csv.Error("a quotation mark is never closed")

    try:
        return next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise LineError(number, error) from None


def _is_title(row: Line, game: Game) -> bool:
    """Words with no score after them. A mistyped position must not pass for a title."""
    has_scores = len(row.cells) > 1 and all(
        re.fullmatch(r"[-+−\d.,]+|x", it) for it in row.cells[1:]
    )
    has_words = re.search(r"[^\W\d_]{2}", " ".join(row.cells))
    try:
        return bool(has_words) and not (has_scores or game.parse_moves(row.cells[0]))
    except ValueError:
        return True


def _heads(row: Line, below: Line | None, game: Game, named: Columns) -> bool:
    """Whether a row holds the headings, rather than a title or data."""
    names, wanted = row.names, [*MOVES_HEADINGS, *(each.lower() for each in named if each)]
    wanted = [name for name in wanted if not name.isdecimal()]
    below_may = (
        below and set(below.names) & set(wanted) and (below.separator or _is_title(below, game))
    )
    if below_may and not row.separator:
        return False
    if row.separator or len(names) == 1:
        if set(names) & set(wanted):
            return True
    elif below and (names[0] in wanted or "score" in names) and set(names) & set(wanted):
        return len(below.cells) >= len(names) or "score" in names
    if not (below and len(names) > 1 and _is_title(row, game)) or _is_title(below, game):
        return False
    # Between spaces, most words make a title.
    is_known = any(name in _SCORE_HEADINGS or _OTHER_HEADINGS.fullmatch(name) for name in names)
    return len(below.cells) == len(names) and bool(row.separator or is_known)


def _under_headings(lines: list[str], headings: Line, game: Game, named: Columns) -> list[Line]:
    names = headings.names
    starts_with_data = names[0] in (*MOVES_HEADINGS, "score", (named.moves or "").lower())
    rows = list(_split(lines, headings.number, headings, ids=not starts_with_data))
    rows = [row for row in rows if len(row.cells) > 1 or not _COMMENT.fullmatch(row.cells[0])]
    if len(names) == 1:  # There may be spaces between the moves, or labels after them.
        return [
            row._replace(cells=[" ".join(row.cells)]) if is_single_moves(row.cells, game) else row
            for row in _split(lines, headings.number, None)
        ]

    by_move = _move_columns(names, game.actions)
    score = [column for column, name in enumerate(names) if name == "score"]
    moves = [column for column, name in enumerate(names) if name in MOVES_HEADINGS]
    if named.score is not None:
        score = [_find(named.score, headings)]
    if named.moves is not None:
        moves = [_find(named.moves, headings)]
    elif len(moves) > 1:
        moves = [column for column in moves if not _counts_rows(rows, column)] or moves
    elif not moves:
        moves = [0]
        score = score or [column for column, name in enumerate(names) if name in _SCORE_HEADINGS]
        has_rival = any(re.search(r"\d\W*\d\W*\d", cell) for row in rows for cell in row.cells[1:])
        is_labelled = len([*moves, *score, *by_move]) == len(names)
        if _OTHER_HEADINGS.fullmatch(names[0]) or (has_rival and not is_labelled):
            raise LineError(headings.number, f"no heading is moves: {_NAME_THEM}")
    for what, columns in (("moves", moves), ("score", score)):
        if len(columns) > 1:
            both = " and ".join(repr(headings.cells[column]) for column in columns)
            raise LineError(
                headings.number, f"the headings {both} could each be the {what}: {_NAME_THEM}"
            )

    for row in rows[-1:]:
        if row.names[0] in ("total", "totals", "sum"):
            raise LineError(row.number, "a row of totals is no position: delete it")
    columns = [*moves, *score, *by_move]
    for row in rows if len(names) - 1 in columns else []:  # A last note may hold a separator.
        if len(row.cells) > len(names) and "#" not in "".join(row.cells[len(names) - 1 :][:2]):
            raise LineError(
                row.number, f"it has {len(row.cells)} cells under {len(names)} headings"
            )
    return [_picked(row, columns) for row in rows]


def _move_columns(names: list[str], actions: int) -> list[int]:
    """Those whose headings differ only by counting the moves: col1 to col7, 0 to 6, or a to g."""
    for first, start in itertools.product(range(len(names)), "10a"):
        before, found, after = names[first].rpartition(start)
        counted = [f"{before}{chr(ord(start) + place)}{after}" for place in range(actions)]
        if found and names[first : first + actions] == counted:
            return list(range(first, first + actions))
    return []


def _counts_rows(rows: list[Line], column: int) -> bool:
    cells = [_picked(row, [column]).cells[0] for row in rows]
    return any(cells == [str(first + each) for each in range(len(rows))] for first in (0, 1))


def _find(name: str, headings: Line) -> int:
    if headings.names.count(name := name.strip().lower()) == 1:
        return headings.names.index(name)
    if name.isdecimal() and int(name):
        return int(name) - 1
    raise LineError(headings.number, f"there is not one heading {name!r}: give a column's number")


def _picked(row: Line, columns: list[int]) -> Line:
    cells = (row.cells[column] if column < len(row.cells) else "" for column in columns)
    return row._replace(cells=[_COMMENT.sub("", cell).strip() for cell in cells])


def is_single_moves(cells: list[str], game: Game) -> bool:
    try:
        return all(len(game.parse_moves(cell)) == 1 for cell in cells)
    except ValueError:
        return False
