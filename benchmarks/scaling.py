"""Time training on several cores, compared with one core and with as many separate runs.

    python benchmarks/scaling.py [CONFIG ...] [--threads N ...]

Each number of threads runs with the config's own sizes, and with any larger sizes that a run
recommends. All the runs take an iteration in turn. This needs Linux.
"""

import argparse
import os
import statistics
from typing import Any

from trainee import Trainee, race, ratio

from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.core.threads import available_cores
from fourfold.training import load_config
from fourfold.training.runs.preparation import prepare, settled


def measure(config: str, counts: list[int], rounds: int, separate: bool) -> list[list[str]]:
    """Return a config's rows, with one for each number of threads and choice of sizes."""
    cores = sorted(os.sched_getaffinity(0))
    one_thread = {"threads": 1}
    teams = {(1, "its own"): [Trainee(config, one_thread, cores[:1])]}
    for count in counts:
        threads = {"threads": count}
        teams[count, "its own"] = [Trainee(config, threads, cores[:count])]
        trainer: Any = prepare(settled(load_config(config, threads)))[1]
        if trainer.advice:
            sizes = " ".join(f"{key}={size}" for key, size in trainer.advice.items())
            teams[count, sizes] = [Trainee(config, threads | trainer.advice, cores[:count])]
    if separate:
        runs = [Trainee(config, one_thread, [core]) for core in cores[: counts[-1]]]
        teams[counts[-1], "separate runs"] = runs

    rates = race(teams, rounds)
    rows = []
    for (count, sizes), by_round in rates.items():
        median = statistics.median(by_round)
        speed_up = ratio(by_round, rates[1, "its own"])
        rows.append([config, str(count), sizes, f"{median:,.0f}", f"{speed_up:.2f}"])
    return rows


def main() -> None:
    """Time each config, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", nargs="*", default=["connect_four", "four_by_four:duel"])
    powers = [2**power for power in range(1, available_cores().bit_length())]
    parser.add_argument("--threads", type=int, nargs="+", default=powers)
    parser.add_argument("--rounds", type=int, default=20, help="How many iterations to time.")
    parser.add_argument("--separate", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    if not 1 < min(arguments.threads, default=0) <= max(arguments.threads) <= available_cores():
        parser.error(f"threads must be from 2 to this machine's {available_cores()} cores")
    rows = [["config", "cores", "sizes", "positions a second", "speed-up"]]
    for config in arguments.configs:
        rows += measure(config, sorted(arguments.threads), arguments.rounds, arguments.separate)
    print_table(console(), "Training on several cores", rows)


if __name__ == "__main__":
    main()
