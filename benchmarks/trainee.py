"""A training run in a process of its own, which takes an iteration whenever it is asked to.

So runs can take turns, and a machine whose speed drifts treats them alike. The process uses only
what the first release had too.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

Name = TypeVar("Name", bound=Hashable)

WARM_ITERATIONS = 8  # By then games are ending, and the learner has all its work.
UNTIMED = {"iterations": 10**6, "checkpoint_seconds": 10**6, "evaluation.games": 0}


class Trainee:
    """`source` is a folder that holds another version of the package."""

    def __init__(
        self, game: str, settings: dict[str, Any], cores: Sequence[int], source: Path | None = None
    ) -> None:
        command = [sys.executable, __file__, json.dumps([game, UNTIMED | settings, list(cores)])]
        environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process: Any = subprocess.Popen(command, env=environment, text=True, **pipes)

    def start_iteration(self) -> None:
        print(file=self._process.stdin, flush=True)

    def metrics(self) -> dict[str, Any]:
        """Those of the iteration, once it is over."""
        self.latest = json.loads(self._process.stdout.readline())
        return self.latest

    def close(self) -> None:
        self._process.communicate()


@contextmanager
def closing_all(teams: Mapping[Name, list[Trainee]]) -> Iterator[None]:
    try:
        yield
    finally:
        for trainee in (each for team in teams.values() for each in team):
            trainee.close()


@contextmanager
def check_out(commit: str) -> Iterator[Path]:
    """A folder that holds the package as it was."""
    archive, root = ["git", "archive", "--prefix=fourfold/", commit], Path(__file__).parents[1]
    files = subprocess.run(archive, cwd=root, capture_output=True, check=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
        yield Path(folder)


def race(teams: Mapping[Name, list[Trainee]], rounds: int) -> dict[Name, list[float]]:
    """Each team's positions a second in each round. A team's members run at the same time."""
    from fourfold.core.console import console, progress_bar

    rates: dict[Name, list[float]] = {name: [] for name in teams}
    total = WARM_ITERATIONS + rounds
    with closing_all(teams), progress_bar(console(stderr=True), "Timing", total) as show:
        for _ in range(total):
            for name, team in teams.items():
                for trainee in team:
                    trainee.start_iteration()
                rates[name].append(sum(each.metrics()["positions_per_second"] for each in team))
            show(advance=1)
    return {name: each[WARM_ITERATIONS:] for name, each in rates.items()}


def ratio(rates: list[float], beside: list[float]) -> float:
    """The median over the rounds."""
    return statistics.median(ours / theirs for ours, theirs in zip(rates, beside, strict=True))


def _serve(game: str, settings: dict[str, Any], cores: list[int]) -> None:
    os.sched_setaffinity(0, cores)
    from fourfold.training import load_config, train

    def report(metrics: dict[str, Any]) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(json.dumps(metrics | {"peak_mb": peak}), flush=True)
        input()

    with tempfile.TemporaryDirectory() as folder, suppress(EOFError, KeyboardInterrupt):
        input()
        train(load_config(game, settings), folder, callback=report, quiet=True)


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
