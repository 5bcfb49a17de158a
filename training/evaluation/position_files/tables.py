"""Finding the moves and the labels in a table, which may have titles, headings and more columns."""

import itertools
import re
from contextlib import suppress

from ....envs import Game
from .cells import COMMENT, Line, LineError, split_lines
from .rows import Columns, Row

MAX_TITLE_LINES = 5

_MOVES_HEADINGS = ("moves", "position", "sequence")
_SCORE_HEADINGS = ("score", "value", "eval", "evaluation", "result", "outcome", "label")
_OTHER_HEADING = re.compile(r"#|n|no|id|index|number|ply|depth|column|action|(best)?[ _]?(move)?")
_TOTAL_LABELS = ("total", "totals", "sum")

_LIKE_A_SCORE = re.compile(r"[-+−\d.,]+|x")
_LIKE_MOVES = re.compile(r"\d\W*\d\W*\d")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")

_NAME_THEM = "name the columns with --moves-column and --score-column"


def read_table(text: str, game: Game, named: Columns) -> list[Row]:
    """Return the rows of data in a table, each cut down to the moves and then the labels."""
    texts = text.split("\n")
    headings, title_lines = _find_headings(texts, game, named)
    if headings is None:
        lines = _without_headings(texts, title_lines, named)
    elif len(headings.cells) == 1:
        lines = _under_one_heading(texts, headings, game)
    else:
        lines = _under_headings(texts, headings, game, named)
    return [Row(f"line {line.number}", line.cells) for line in lines]


def are_single_moves(cells: list[str], game: Game) -> bool:
    """Return whether every cell is exactly one written move."""
    try:
        return all(len(game.parse_moves(cell)) == 1 for cell in cells)
    except ValueError:
        return False


def _find_headings(texts: list[str], game: Game, named: Columns) -> tuple[Line | None, int]:
    """Return the line of headings, or None, and the number of the last line of the titles."""
    top: list[Line] = []
    with suppress(LineError):  # Such a line is read again later, by the right separator.
        top.extend(itertools.islice(split_lines(texts), MAX_TITLE_LINES + 2))

    title_lines = 0
    for index, (line, below) in enumerate(itertools.zip_longest(top, top[1:])):
        if _holds_headings(line, below, game, named):
            return line, title_lines
        if index == MAX_TITLE_LINES or not _is_text(line, game):
            break
        title_lines = line.number
    return None, title_lines


def _is_text(line: Line, game: Game) -> bool:
    """Return whether a line is words, and not a position. A mistyped position is not words."""
    later_cells = line.cells[1:]
    has_scores = bool(later_cells) and all(map(_LIKE_A_SCORE.fullmatch, later_cells))
    has_words = _TWO_LETTERS.search(" ".join(line.cells)) is not None
    if has_scores or not has_words:
        return False
    try:
        return not game.parse_moves(line.cells[0])
    except ValueError:
        return True


def _holds_headings(line: Line, below: Line | None, game: Game, named: Columns) -> bool:
    """Return whether a line holds the headings, rather than a title or data."""
    named_headings = {name.lower() for name in named if name and not name.isdecimal()}
    wanted = {*_MOVES_HEADINGS, *named_headings}
    names = line.names
    has_wanted = not wanted.isdisjoint(names)
    is_plainly_headings = has_wanted and (line.separator is not None or len(names) == 1)
    if below is None:
        return is_plainly_headings

    # A title such as "My moves" may have a wanted word, so words between spaces need more proof.
    below_has_wanted = not wanted.isdisjoint(below.names)
    if not line.separator and below_has_wanted and (below.separator or _is_text(below, game)):
        return False
    if is_plainly_headings or (has_wanted and "score" in names):
        return True
    if names[0] in wanted:
        return len(below.cells) >= len(names)
    return _holds_unknown_headings(line, below, game)


def _holds_unknown_headings(line: Line, below: Line, game: Game) -> bool:
    """Return whether a line with no heading for the moves has a word above each cell of data."""
    if len(line.cells) == 1 or len(line.cells) != len(below.cells):
        return False
    if not _is_text(line, game) or _is_text(below, game):
        return False
    has_known = any(
        name in _SCORE_HEADINGS or _OTHER_HEADING.fullmatch(name) for name in line.names
    )
    return has_known or line.separator is not None


def _without_headings(texts: list[str], title_lines: int, named: Columns) -> list[Line]:
    lines = list(split_lines(texts, title_lines))
    if named == Columns():
        return lines
    no_headings = Line(title_lines + 1, [])
    columns = [0 if named.moves is None else _find_column(named.moves, no_headings)]
    if named.score is not None:
        columns.append(_find_column(named.score, no_headings))
    return _keep_columns(lines, columns)


def _under_one_heading(texts: list[str], heading: Line, game: Game) -> list[Line]:
    """Read lines that may have spaces between the moves, or labels after them."""
    lines = []
    for line in split_lines(texts, heading.number):
        if are_single_moves(line.cells, game):
            lines.append(Line(line.number, [" ".join(line.cells)]))
        else:
            lines.append(line)
    return lines


def _under_headings(texts: list[str], headings: Line, game: Game, named: Columns) -> list[Line]:
    starts_with_data = headings.names[0] in (*_MOVES_HEADINGS, "score", (named.moves or "").lower())
    lines = [
        line
        for line in split_lines(texts, headings.number, headings, has_ids=not starts_with_data)
        if len(line.cells) > 1 or not COMMENT.fullmatch(line.cells[0])
    ]
    columns = _choose_columns(headings, lines, game, named)

    if lines and lines[-1].names[0] in _TOTAL_LABELS:
        raise LineError(lines[-1].number, "a row of totals is no position: delete it")
    if len(headings.cells) - 1 in columns:  # If not, the last is a note, and may hold a separator.
        _require_no_extra_cells(lines, len(headings.cells))
    return _keep_columns(lines, columns)


def _choose_columns(headings: Line, lines: list[Line], game: Game, named: Columns) -> list[int]:
    """Return the column of the moves, then any of the score, then any of each move's score."""
    by_move = _columns_by_move(headings.names, game.actions)
    if named.score is None:
        score = _columns_headed(headings, ("score",))
    else:
        score = [_find_column(named.score, headings)]

    moves = _columns_headed(headings, _MOVES_HEADINGS)
    if named.moves is not None:
        moves = [_find_column(named.moves, headings)]
    elif len(moves) > 1:
        moves = [column for column in moves if not _numbers_the_rows(lines, column)] or moves
    elif not moves:
        moves = [0]
        score = score or _columns_headed(headings, _SCORE_HEADINGS)
        _require_moves_first(headings, lines, known=1 + len(score) + len(by_move))

    for what, columns in (("moves", moves), ("score", score)):
        if len(columns) > 1:
            rivals = " and ".join(repr(headings.cells[column]) for column in columns)
            cause = f"the headings {rivals} could each be the {what}: {_NAME_THEM}"
            raise LineError(headings.number, cause)
    return [*moves, *score, *by_move]


def _columns_headed(headings: Line, names: tuple[str, ...]) -> list[int]:
    return [column for column, name in enumerate(headings.names) if name in names]


def _columns_by_move(names: list[str], actions: int) -> list[int]:
    """Return the columns whose headings count the moves, as col1 to col7, 0 to 6, or a to g do."""
    for first, first_label in itertools.product(range(len(names)), "10a"):
        prefix, found, suffix = names[first].rpartition(first_label)
        labels = [chr(ord(first_label) + action) for action in range(actions)]
        expected = [f"{prefix}{label}{suffix}" for label in labels]
        if found and names[first : first + actions] == expected:
            return list(range(first, first + actions))
    return []


def _numbers_the_rows(lines: list[Line], column: int) -> bool:
    """Return whether a column just counts up from 0 or from 1."""
    cells = [line.cell(column) for line in lines]
    numbers = [str(number) for number in range(len(lines) + 1)]
    return cells in (numbers[:-1], numbers[1:])


def _require_moves_first(headings: Line, lines: list[Line], known: int) -> None:
    """Raise unless the first column is plainly the moves. `known` columns have a known role."""
    is_something_else = _OTHER_HEADING.fullmatch(headings.names[0])
    has_rival = any(_LIKE_MOVES.search(cell) for line in lines for cell in line.cells[1:])
    if is_something_else or (has_rival and known != len(headings.cells)):
        raise LineError(headings.number, f"no heading is moves: {_NAME_THEM}")


def _require_no_extra_cells(lines: list[Line], width: int) -> None:
    for line in lines:
        ends_in_comment = "#" in "".join(line.cells[width - 1 : width + 1])
        if len(line.cells) > width and not ends_in_comment:
            raise LineError(line.number, f"it has {len(line.cells)} cells under {width} headings")


def _find_column(name: str, headings: Line) -> int:
    """Return the column that the user has named by its heading, or by its number from 1."""
    name = name.strip().lower()
    if headings.names.count(name) == 1:
        return headings.names.index(name)
    if name.isdecimal() and int(name) > 0:
        return int(name) - 1
    raise LineError(headings.number, f"there is not one heading {name!r}: give a column's number")


def _keep_columns(lines: list[Line], columns: list[int]) -> list[Line]:
    return [Line(line.number, [line.cell(column) for column in columns]) for line in lines]
