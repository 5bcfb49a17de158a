"""Train on one core, beside an earlier commit if one is given.

    python benchmarks/training_speed.py [CONFIG ...] [--commit COMMIT]

Both take an iteration in turn. It needs Linux, and for a commit a git checkout.
"""

import argparse
import os
import statistics
from contextlib import nullcontext

from trainee import Trainee, check_out, race, ratio

from fourfold.core.console import console
from fourfold.core.tables import print_table

CONFIGS = ["connect_four", "connect_four_ppo", "four_by_four_duel", "four_by_four_duel_pretrained"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", nargs="*", default=CONFIGS)
    parser.add_argument("--commit")
    parser.add_argument("--rounds", type=int, default=20, help="of an iteration each")
    given, core = parser.parse_args(), [min(os.sched_getaffinity(0))]
    rows = [["config", "positions a second", *[given.commit, "ratio"] * bool(given.commit)]]
    with check_out(given.commit) if given.commit else nullcontext() as old:
        for config in given.configs:
            sources = dict.fromkeys([None, old])
            teams = {each: [Trainee(config, {"threads": 1}, core, each)] for each in sources}
            rates = race(teams, given.rounds).values()
            rows.append([config, *(f"{statistics.median(each):,.0f}" for each in rates)])
            rows[-1] += [f"{ratio(*rates):.2f}"] if old else []
    print_table(console(), "Training on one core", rows)


if __name__ == "__main__":
    main()
