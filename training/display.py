"""Progress and tables in the terminal. Progress goes to standard error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from ..envs import Positions, get_game
from ..envs.rendering import describe_turn
from .evaluation import MatchResult
from .mistakes import AccuracyResult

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


def describe_strength(metrics: dict[str, Any]) -> str:
    """One line for an iteration that played an evaluation match."""
    minutes, seconds = divmod(round(metrics["seconds"]), 60)
    low, high = metrics["score_low"], metrics["score_high"]
    bar = ("#" * round(10 * metrics["score"])).ljust(10, ".")
    mistakes = f", errs {metrics['mistake_rate']:.1%}" if "mistake_rate" in metrics else ""
    return (
        f"{minutes:3d}:{seconds:02d} {metrics['games']:>9,} games  {bar}  "
        f"{metrics['score']:.2f} ({low:.2f}-{high:.2f}) against {metrics['opponent']}{mistakes}"
    )


def match_rows(results: Sequence[MatchResult], with_agent: bool = True) -> Rows:
    """The cells of a table of matches, headings first."""
    rows = [["agent", "against", "W-D-L", "score", "95%", "by seat", "distinct", "margin"]]
    rows += [
        [
            result.agent,
            result.opponent,
            f"{result.wins}-{result.draws}-{result.losses}",
            f"{result.score:.3f}",
            "{:.2f}-{:.2f}".format(*result.interval),
            " ".join(f"{score:.2f}" for score in result.by_seat),
            f"{result.distinct_games}/{result.games}",
            "" if result.mean_margin is None else f"{result.mean_margin:+.1f}",
        ]
        for result in results
    ]
    last = None if any(result.mean_margin is not None for result in results) else -1
    return [row[0 if with_agent else 1 : last] for row in rows]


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


def print_matches(output: Console, results: Sequence[MatchResult]) -> None:
    """One table for each agent."""
    for agent in dict.fromkeys(result.agent for result in results):
        own = [result for result in results if result.agent == agent]
        who = f"{agent} beside {own[0].partner}" if own[0].partner else agent
        title = f"\n{who} at {own[0].game} (score is the share of the win; par is {own[0].par:.2f})"
        print_table(output, title, match_rows(own, with_agent=False))


def print_accuracy(output: Console, result: AccuracyResult) -> None:
    for heading, rates in (("set", result.by_set), ("stage", [*result.by_stage, result.overall])):
        rows = [[heading, "positions", "mistakes", "rate", "95%"]]
        for each in rates:
            interval = "{:.1%} to {:.1%}".format(*each.interval)
            rows.append(
                [each.name, str(each.positions), str(each.mistakes), f"{each.rate:.2%}", interval]
            )
        print_table(output, f"\nMistakes of {result.agent} by {heading}", rows)
    game = get_game(result.game)
    for mistake in result.worst:
        position = Positions.after(game, mistake.moves)
        say(output, f"\nAfter {mistake.moves}, with {describe_turn(position)}:")
        say(output, game.draw_text(position.states[0]))
        change = f"turns a {mistake.result_before} into a {mistake.result_after}"
        say(
            output,
            f"It played {mistake.played}, which {change}. Right: {', '.join(mistake.better)}",
        )
