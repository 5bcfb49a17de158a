"""Train Connect Four on one core beside an earlier commit, for as many positions each.

    python benchmarks/training_speed.py

Both use their default config, and take an iteration in turn. Mistakes are the network's alone, on
the test positions that come with the solver. It needs Linux, and a git checkout.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from trainee import WARM_ITERATIONS, Trainee, race, ratio

from fourfold.core.console import console
from fourfold.core.tables import print_table


def check_out(commit: str, folder: Path) -> None:
    root = Path(__file__).parents[1]
    archive = ["git", "archive", "--prefix=fourfold/", commit]
    files = subprocess.run(archive, cwd=root, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--commit", default="1f7e4b7")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--iterations", type=int, default=150)
    parser.add_argument("--algorithm", default="alphazero")
    arguments = parser.parse_args()
    settings = {"iterations": arguments.iterations, "algorithm": arguments.algorithm, "threads": 1}
    settings |= {"evaluation.games": 2, "evaluation.every_seconds": 10**6}
    core = [min(os.sched_getaffinity(0))]

    rows = [["seed", "positions a second", "then", "ratio", "mistakes", "then"]]
    with tempfile.TemporaryDirectory() as folder:
        check_out(arguments.commit, Path(folder))
        for seed in range(arguments.seeds):
            now, then = (
                Trainee("connect_four", settings | {"seed": seed}, core, source)
                for source in (None, Path(folder))
            )
            rates = race({"now": [now], "then": [then]}, arguments.iterations - WARM_ITERATIONS)
            medians = (f"{statistics.median(each):,.0f}" for each in rates.values())
            mistakes = (f"{each.latest['mistake_rate']:.2%}" for each in (now, then))
            rows.append([str(seed), *medians, f"{ratio(*rates.values()):.2f}", *mistakes])
    print_table(console(), f"Beside {arguments.commit} (target: 1.5, and as few mistakes)", rows)


if __name__ == "__main__":
    main()
