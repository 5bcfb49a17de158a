"""Showing a run's progress in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from ...core.console import progress_bar, say
from ..config import TrainConfig
from .folder import Metrics


@contextmanager
def monitor(output: Console, config: TrainConfig) -> Iterator[Callable[[Metrics], None]]:
    """Yields a callback that moves a bar, and prints a line for each measurement."""

    def report(metrics: Metrics) -> None:
        if "score_low" in metrics:
            say(output, _describe_strength(metrics))
        units = [each for each in ("simulations", "positions") if f"{each}_per_second" in metrics]
        rates = [f"{metrics[f'{unit}_per_second']:,.0f} {unit}/s" for unit in units]
        show(
            completed=config.fraction_spent(metrics["iteration"], metrics["seconds"]),
            detail=rates[0] if rates else f"iteration {metrics['iteration']:,}",
        )

    with progress_bar(output, "Training", 1) as show:
        yield report


def _describe_strength(metrics: Metrics) -> str:
    minutes, seconds = divmod(round(metrics["seconds"]), 60)
    low, high = metrics["score_low"], metrics["score_high"]
    bar = ("#" * round(10 * metrics["score"])).ljust(10, ".")
    mistakes = f", errs {metrics['mistake_rate']:.1%}" if "mistake_rate" in metrics else ""
    return (
        f"{minutes:3d}:{seconds:02d} {metrics['games']:>9,} games  {bar}  "
        f"{metrics['score']:.2f} ({low:.2f}-{high:.2f}) against {metrics['opponent']}{mistakes}"
    )
