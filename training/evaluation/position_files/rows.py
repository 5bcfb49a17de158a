"""What every layout of a position file is read into, and how a fault in one is reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Row(NamedTuple):
    """One position as text."""

    place: str
    """Where it is in its file, such as "line 3"."""
    cells: list[str]
    """The moves, and then any labels."""


class Columns(NamedTuple):
    """The columns that the user has named, each by its heading or its number counted from 1."""

    moves: str | None = None
    score: str | None = None


@contextmanager
def faults_at(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any `ValueError` that is raised within."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
