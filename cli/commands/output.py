"""What commands print. Standard output holds only the answer, so that it can be piped."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ...core.console import console, progress_bar, say
from ...core.tables import Tabular, print_result


def users_output_aside() -> AbstractContextManager[Any]:
    """A user's agent or loss may print."""
    return redirect_stdout(sys.stderr)


def answer(as_json: bool, document: Any, *shown: Tabular | str | None) -> None:
    """Print the document, or else results and sentences."""
    if as_json:
        print(json.dumps(document, indent=2))
        return
    for each in filter(None, shown):
        if isinstance(each, str):
            say(console(), f"\n{each}")
        else:
            print_result(console(), each)


@contextmanager
def recording(path: Path | None, games: int) -> Iterator[Callable[[Any], None]]:
    """Yields a function that saves a game and shows progress. If play is cut short, say where."""
    from ...training.evaluation.records import record_writer

    had_games = path is not None and path.is_file() and path.stat().st_size > 0
    try:
        with (
            progress_bar(console(stderr=True), "Playing", games) as show,
            record_writer(path, lambda _: show(advance=1)) as save,
        ):
            yield save
    except (ValueError, KeyboardInterrupt) as error:
        if had_games or path is None or not path.is_file() or not path.stat().st_size:
            raise
        kept = f"The games that were finished are in {path}"
        if isinstance(error, ValueError):
            error.args = (f"{error}. {kept}",)
        else:
            print(f"Stopped. {kept}", file=sys.stderr)
        raise
