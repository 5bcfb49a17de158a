"""Tables of text, for terminals, pages, notebooks and spreadsheets."""

import csv
import dataclasses
import html
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from .console import say

Rows = list[list[str]]
"""The cells of a table, headings first."""


class Tabular(ABC):
    """A result that a notebook shows as tables."""

    @abstractmethod
    def tables(self) -> dict[str, Rows]:
        """Return the cells of each table, headings first, by title."""

    def notes(self) -> list[str]:
        """Return what a reader of the tables should know."""
        return []

    def _repr_html_(self) -> str:
        parts = []
        for title, rows in self.tables().items():
            parts.append(f"<p>{html.escape(title)}</p>")
            if rows:
                parts.append(html_table(rows))
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes()]
        return "".join(parts)


class Result(Tabular):
    """A dataclass that the command line can also give as JSON."""

    def to_dict(self: Any) -> dict[str, Any]:
        """Return its fields as plain values."""
        return dataclasses.asdict(self)


def print_result(output: Console, result: Tabular) -> None:
    """Print a result's tables, and then its notes."""
    for title, rows in result.tables().items():
        print_table(output, f"\n{title}", rows)
    for note in result.notes():
        say(output, f"\n{note}")


def print_table(output: Console, title: str, rows: Rows) -> None:
    """Print a table whole, so that a narrow terminal wraps its lines but cuts no figure."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading, is_numeric in zip(rows[0], _numeric_columns(rows), strict=True):
        table.add_column(heading, justify="right" if is_numeric else "left")
    for row in rows[1:]:
        table.add_row(*row)
    table.width = output.measure(table, options=output.options.update_width(10_000)).maximum
    say(output, title)
    output.print(table, crop=False)


def html_table(rows: Rows) -> str:
    """Return a table as HTML, in which every cell stays text."""
    attributes = [' class="figure"' if is_numeric else "" for is_numeric in _numeric_columns(rows)]

    def html_row(tag: str, texts: Sequence[str]) -> str:
        cells = "".join(
            f"<{tag}{attribute}>{html.escape(text)}</{tag}>"
            for attribute, text in zip(attributes, texts, strict=True)
        )
        return f"<tr>{cells}</tr>"

    body = html_row("th", rows[0]) + "".join(html_row("td", row) for row in rows[1:])
    return f'<div class="wide"><table>{body}</table></div>'


def span(interval: tuple[float, float] | None) -> str:
    """Format an interval as in `0.45-0.60`, or as nothing if there is none."""
    return "{:.2f}-{:.2f}".format(*interval) if interval else ""


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as CSV, in which no text can be taken for a spreadsheet's formula."""

    def as_text(cell: object) -> object:
        is_risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_risky else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def _numeric_columns(rows: Rows) -> list[bool]:
    """Return whether each column holds only figures, and so is aligned to the right."""
    return [
        all(re.fullmatch(r"([-+\d.,%/() x]|to)*", cell) for cell in column[1:])
        for column in zip(*rows, strict=True)
    ]
