"""What commands print. Standard output holds only the answer, so that it can be piped."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ...core.console import console, progress_bar, say
from ...core.tables import Tabular, print_result


def stdout_to_stderr() -> AbstractContextManager[Any]:
    """Send whatever a user's agent or loss prints to standard error."""
    return redirect_stdout(sys.stderr)


def print_answer(as_json: bool, document: Any, *shown: Tabular | str | None) -> None:
    """Print `document` as JSON, or else the results and sentences in `shown`."""
    if as_json:
        print(json.dumps(document, indent=2))
        return
    for part in filter(None, shown):
        if isinstance(part, str):
            say(console(), f"\n{part}")
        else:
            print_result(console(), part)


@contextmanager
def showing_progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar, and yield the `on_progress` function that moves it."""
    with progress_bar(console(stderr=True), title, None) as show:
        yield lambda done, total: show(completed=done, total=total)


@contextmanager
def pointing_to_saved_games(path: Path | None) -> Iterator[None]:
    """If play is cut short by an error or by Ctrl-C, say where the finished games are."""
    from ...training.evaluation.records import holds_games

    if path is None or holds_games(path):  # Such a file is refused, and gets no games.
        yield
        return

    where = f"The games that were finished are in {path}"
    try:
        yield
    except ValueError as error:
        if holds_games(path):
            error.args = (f"{error}. {where}",)
        raise
    except KeyboardInterrupt:
        if holds_games(path):
            print(f"Stopped. {where}", file=sys.stderr)
        raise
