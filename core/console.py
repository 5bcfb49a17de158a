"""Messages, progress and tables in the terminal. Progress goes to standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

Rows = list[list[str]]


def console(stderr: bool = False, quiet: bool = False) -> Console:
    """A console that prints users' names and paths as they are."""
    return Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False)


def say(output: Console, message: str) -> None:
    output.print(message, soft_wrap=True)


@contextmanager
def progress_bar(output: Console, title: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Yields a function that takes `advance`, `completed` or `detail`. The bar clears itself."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
    )
    hidden = output.quiet or not output.is_terminal
    with Progress(
        *columns,
        console=output,
        transient=True,
        refresh_per_second=4,
        disable=hidden,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total, detail="")
        yield lambda **changes: bar.update(task, **changes)


def print_table(output: Console, title: str, rows: Rows, text_columns: int = 1) -> None:
    """Print `rows`, headings first, whole: a narrow terminal wraps lines but cuts no figure."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, heading in enumerate(rows[0]):
        table.add_column(heading, justify="left" if index < text_columns else "right")
    for row in rows[1:]:
        table.add_row(*row)
    table.width = output.measure(table, options=output.options.update_width(10_000)).maximum
    say(output, title)
    output.print(table, crop=False)
