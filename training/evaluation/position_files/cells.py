"""Splitting the lines of a table into cells, at tabs, semicolons, commas or spaces."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

SEPARATORS = "\t;,"  # A line that has several is cut by the first of these.

COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*", re.DOTALL)  # Not a spreadsheet's #N/A or #VALUE!
_HASH_AS_HEADING = re.compile(r"#[,;\t]")
_HASH_AS_ID = re.compile(r"#\S")


class LineError(ValueError):
    """A line of a table cannot be read."""

    def __init__(self, number: int, cause: object) -> None:
        super().__init__(f"line {number}: {cause}")


class Line(NamedTuple):
    """A line of a table, cut into cells."""

    number: int
    """Its number in the file, from 1. A quoted cell may go on in later lines."""
    cells: list[str]
    separator: str | None = None
    """What separates its cells, or None for spaces."""

    @property
    def names(self) -> list[str]:
        """Its cells in lower case, to compare with known headings."""
        return [cell.lower() for cell in self.cells]

    def cell(self, column: int) -> str:
        """Return a cell without any comment, or "" if the line ends before that column."""
        if column >= len(self.cells):
            return ""
        return COMMENT.sub("", self.cells[column]).strip()


def split_lines(
    texts: list[str], skip: int = 0, headings: Line | None = None, has_ids: bool = False
) -> Iterator[Line]:
    """Yield each line that has any cells, leaving out blank lines and comments.

    Args:
        texts: All the lines of the file.
        skip: How many lines to skip at the top.
        headings: If it is given, every line has its separator. If not, each has its own.
        has_ids: Whether a line that starts like `#12` is data, and not a comment.
    """
    numbered = enumerate(texts[skip:], skip + 1)
    for number, text in numbered:
        uncommented = text if _HASH_AS_HEADING.match(text) else COMMENT.sub("", text)
        starts_with_id = has_ids and _HASH_AS_ID.match(text)
        if not uncommented.strip() and not starts_with_id:
            continue

        separator = headings.separator if headings else _find_separator(uncommented)
        if separator is None:
            cells = uncommented.strip().strip('"').split()
        else:
            later_texts = (later for _, later in numbered)
            cells = _split_as_csv(number, text if headings else uncommented, later_texts, separator)

        line = _unpacked(Line(number, _tidied(cells), separator), headings)
        if line.cells:
            yield line


def _find_separator(text: str) -> str | None:
    unquoted = re.sub(r'"[^"]*"', "", text)
    return next((separator for separator in SEPARATORS if separator in unquoted), None)


def _split_as_csv(number: int, text: str, later_texts: Iterable[str], separator: str) -> list[str]:
    """Return the cells of one CSV record, which takes later lines only if a quoted cell goes on."""

    def physical_lines() -> Iterator[str]:
        for line in itertools.chain([text], later_texts):
            yield f"{line}\n"
        raise csv.Error("a quotation mark is never closed")

    try:
        return next(csv.reader(physical_lines(), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise LineError(number, error) from None


def _tidied(cells: list[str]) -> list[str]:
    """Return cells without spaces and quotes around them, and without empty ones at the end."""
    cells = [cell.strip().strip("\"'") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unpacked(line: Line, headings: Line | None) -> Line:
    """Split a line by its spaces if a spreadsheet has kept all of it in one cell."""
    if len(line.cells) != 1:
        return line
    words = line.cell(0).split()
    fits_headings = headings is None or len(words) == len(headings.cells)
    if len(words) > 1 and fits_headings:
        return Line(line.number, words)
    return line
