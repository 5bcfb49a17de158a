"""Messages and progress, in a terminal or a notebook. Progress goes to standard error."""

import functools
import html
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

UPDATES_A_SECOND = 4


def console(stderr: bool = False, quiet: bool = False) -> Console:
    """Return a console that prints users' names and paths as they are."""
    return Console(
        stderr=stderr and not _in_notebook(),  # A notebook paints that red.
        quiet=quiet,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )


def say(output: Console, message: str) -> None:
    """Print a message without breaking its lines, so that a command in it can be pasted."""
    output.print(message, soft_wrap=True)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Drop any warning that repeats an earlier one within this context."""
    log = logging.getLogger("fourfold")
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        was_seen = record.getMessage() in seen
        seen.add(record.getMessage())
        return not was_seen

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


@contextmanager
def progress_bar(output: Console, title: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Show a bar, and yield a function that sets `advance`, `completed`, `total` or `detail`."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    bar = Progress(
        *columns,
        console=output,
        transient=True,
        refresh_per_second=UPDATES_A_SECOND,
        disable=output.quiet or not output.is_terminal,
        redirect_stdout=False,
    )
    task = bar.add_task(title, total=total, detail="")
    update = functools.partial(bar.update, task)
    if _in_notebook() and not output.quiet:
        yield from _notebook_bar(bar, update)
    elif bar.disable or _in_notebook():  # If started, older versions would print an empty line.
        yield update
    else:
        with bar:
            yield update


def _notebook_bar(bar: Progress, update: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """Draw the bar as one output that is replaced in place. Rich's own would need widgets."""
    from IPython.display import display

    handle: Any = display({"text/html": ""}, raw=True, display_id=True)
    task = bar.tasks[0]
    due = 0.0

    def show(**changes: Any) -> None:
        nonlocal due
        update(**changes)
        if time.monotonic() >= due:
            due = time.monotonic() + 1 / UPDATES_A_SECOND
            title = html.escape(task.description)
            detail = html.escape(task.fields["detail"])
            meter = f'<progress max="100" value="{task.percentage:.0f}"></progress>'
            handle.update({"text/html": f"{title} {meter} {detail}"}, raw=True)

    try:
        show()
        yield show
    finally:
        handle.update({"text/html": ""}, raw=True)


@functools.cache
def _in_notebook() -> bool:
    return Console().is_jupyter
