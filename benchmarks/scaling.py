"""How training grows with the cores, beside one core and beside as many separate runs.

    python benchmarks/scaling.py [CONFIG ...] [--threads N ...]

Each count of threads runs with the config's own sizes, and with any that a run recommends. All take
an iteration in turn. It needs Linux.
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
    cores, alone = sorted(os.sched_getaffinity(0)), {"threads": 1}
    teams = {(1, "its own"): [Trainee(config, alone, cores[:1])]}
    for count in counts:
        trainer: Any = prepare(settled(load_config(config, {"threads": count})))[1]
        for sizes in [{}, trainer.advice] if trainer.advice else [{}]:
            name = " ".join(f"{key}={value}" for key, value in sizes.items()) or "its own"
            teams[count, name] = [Trainee(config, {"threads": count} | sizes, cores[:count])]
    if separate:
        runs = [Trainee(config, alone, [core]) for core in cores[: counts[-1]]]
        teams[counts[-1], "separate runs"] = runs
    rates = race(teams, rounds)
    one = rates[1, "its own"]
    return [
        [config, str(count), name, f"{statistics.median(each):,.0f}", f"{ratio(each, one):.2f}"]
        for (count, name), each in rates.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", nargs="*", default=["connect_four", "four_by_four:duel"])
    powers = [2**power for power in range(1, available_cores().bit_length())]
    parser.add_argument("--threads", type=int, nargs="+", default=powers)
    parser.add_argument("--rounds", type=int, default=20, help="of an iteration each")
    parser.add_argument("--separate", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    if not 1 < min(given.threads, default=0) <= max(given.threads) <= available_cores():
        parser.error(f"threads must be from 2 to this machine's {available_cores()} cores")
    rows = [["config", "cores", "sizes", "positions a second", "speed-up"]]
    for config in given.configs:
        rows += measure(config, sorted(given.threads), given.rounds, given.separate)
    print_table(console(), "Training on several cores", rows)


if __name__ == "__main__":
    main()
