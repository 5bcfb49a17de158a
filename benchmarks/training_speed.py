"""Train on one core, beside an earlier commit if one is given.

    python benchmarks/training_speed.py [CONFIG ...] [--commit COMMIT] [--set KEY=VALUE ...]

Both take an iteration in turn, with the commit's settings, but for those that --set gives today's
code. It needs Linux, and for a commit a git checkout.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from trainee import Trainee, check_out, race, ratio

from fourfold.core.console import console
from fourfold.core.settings import parse_overrides
from fourfold.core.tables import print_table
from fourfold.training import TrainConfig

CONFIGS = ["connect_four", "connect_four_ppo", "four_by_four_duel", "four_by_four_duel_pretrained"]
DUMP = "from fourfold.training.config_files import *; print(dump_config(load_config({!r})))"


def written_by(source: Path, config: str) -> str:
    """A file with all settings of a config, as another version resolves it."""
    with tempfile.NamedTemporaryFile(suffix=".toml", dir=source, delete=False) as file:
        command, path = [sys.executable, "-c", DUMP.format(config)], {"PYTHONPATH": str(source)}
        subprocess.run(command, cwd=source, env=os.environ | path, stdout=file, check=True)
    return file.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configs", nargs="*", default=CONFIGS)
    parser.add_argument("--commit")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rounds", type=int, default=20, help="of an iteration each")
    given, core = parser.parse_args(), [min(os.sched_getaffinity(0))]
    rows = [["config", "positions a second", "peak MB"]]
    rows[0] += [given.commit, "its peak MB", "ratio"] if given.commit else []
    with check_out(given.commit) if given.commit else nullcontext() as old:
        for name in given.configs:
            config, own = (
                written_by(old, name) if old else name,
                parse_overrides(given.set, TrainConfig),
            )
            teams = {"now": [Trainee(config, own | {"threads": 1}, core)]}
            teams |= {"then": [Trainee(config, {"threads": 1}, core, old)]} if old else {}
            rates, row = race(teams, given.rounds), [name]
            for key, (trainee,) in teams.items():
                row += f"{statistics.median(rates[key]):,.0f}", f"{trainee.latest['peak_mb']:.0f}"
            rows.append(row + ([f"{ratio(*rates.values()):.2f}"] if old else []))
    print_table(console(), "Training on one core", rows)


if __name__ == "__main__":
    main()
