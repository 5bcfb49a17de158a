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
        """The cells of each table, headings first, by title."""

    def notes(self) -> list[str]:
        """What a reader of the tables should know."""
        return []

    def _repr_html_(self) -> str:
        parts = [*self.tables().items(), *((note, None) for note in self.notes())]
        return "".join(
            f"<p>{html.escape(text)}</p>{html_table(rows) if rows else ''}" for text, rows in parts
        )


class Result(Tabular):
    """A dataclass that the command line can also give as JSON."""

    def to_dict(self: Any) -> dict[str, Any]:
        """Its fields, as plain values."""
        return dataclasses.asdict(self)


def print_result(output: Console, result: Tabular) -> None:
    for title, rows in result.tables().items():
        print_table(output, f"\n{title}", rows)
    for note in result.notes():
        say(output, f"\n{note}")


def print_table(output: Console, title: str, rows: Rows) -> None:
    """Print it whole: a narrow terminal wraps lines but cuts no figure."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading, is_figures in zip(rows[0], _hold_figures(rows), strict=True):
        table.add_column(heading, justify="right" if is_figures else "left")
    for row in rows[1:]:
        table.add_row(*row)
    table.width = output.measure(table, options=output.options.update_width(10_000)).maximum
    say(output, title)
    output.print(table, crop=False)


def html_table(rows: Rows) -> str:
    classes = [' class="figure"' * is_figures for is_figures in _hold_figures(rows)]

    def line(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(classes, map(html.escape, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for kind, text in pairs)}</tr>"

    body = line("th", rows[0]) + "".join(line("td", row) for row in rows[1:])
    return f'<div class="wide"><table>{body}</table></div>'


def span(interval: tuple[float, float] | None) -> str:
    return "{:.2f}-{:.2f}".format(*interval) if interval else ""


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    def as_text(cell: object) -> object:
        """A spreadsheet would take some names for formulas."""
        is_risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_risky else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def _hold_figures(rows: Rows) -> list[bool]:
    return [
        all(re.fullmatch(r"([-+\d.,%/() x]|to)*", cell) for cell in column[1:])
        for column in zip(*rows, strict=True)
    ]
