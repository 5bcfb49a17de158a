"""Time training on one core, and compare it with an earlier commit if one is given.

    python benchmarks/training_speed.py [CONFIG ...] [--commit COMMIT] [--set KEY=VALUE ...]

The two versions take an iteration in turn. Both use the commit's settings, except that --set
changes those of the current code. This needs Linux, and --commit needs a git checkout.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from trainee import Trainee, check_out, race, ratio

from fourfold.core.command_words import parse_overrides
from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.training import TrainConfig

CONFIGS = ["connect_four", "connect_four_ppo", "four_by_four_duel", "four_by_four_duel_pretrained"]
DUMP = "from fourfold.training.config_files import *; print(dump_config(load_config({!r})))"


def written_by(source: Path, config: str) -> str:
    """Return the path of a new file with all of a config's settings, as `source` resolves them."""
    command = [sys.executable, "-c", DUMP.format(config)]
    environment = os.environ | {"PYTHONPATH": str(source)}
    with tempfile.NamedTemporaryFile(suffix=".toml", dir=source, delete=False) as file:
        subprocess.run(command, cwd=source, env=environment, stdout=file, check=True)
    return file.name


def measure(name: str, overrides: dict[str, Any], old: Path | None, rounds: int) -> list[str]:
    """Return a config's row: the speed and memory of each version, and the ratio of the speeds."""
    core = [min(os.sched_getaffinity(0))]
    config = written_by(old, name) if old else name
    teams = {"now": [Trainee(config, overrides | {"threads": 1}, core)]}
    if old:
        teams["then"] = [Trainee(config, {"threads": 1}, core, old)]
    rates = race(teams, rounds)

    row = [name]
    for version, (trainee,) in teams.items():
        row.append(f"{statistics.median(rates[version]):,.0f}")
        row.append(f"{trainee.latest['peak_mb']:.0f}")
    if old:
        row.append(f"{ratio(rates['now'], rates['then']):.2f}")
    return row


def main() -> None:
    """Time each config, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", nargs="*", default=CONFIGS)
    parser.add_argument("--commit")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rounds", type=int, default=20, help="How many iterations to time.")
    arguments = parser.parse_args()
    overrides = parse_overrides(arguments.set, TrainConfig)

    headings = ["config", "positions a second", "peak MB"]
    if arguments.commit:
        headings += [arguments.commit, "its peak MB", "ratio"]
    with check_out(arguments.commit) if arguments.commit else nullcontext() as old:
        rows = [measure(name, overrides, old, arguments.rounds) for name in arguments.configs]
    print_table(console(), "Training on one core", [headings, *rows])


if __name__ == "__main__":
    main()
