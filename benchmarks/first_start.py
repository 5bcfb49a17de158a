"""Time the compilation before a first move and a first training step, now and at another commit.

    python benchmarks/first_start.py [GAME ...] [--commit COMMIT]

Each command runs with an empty cache, and again. The difference in CPU time is the compiler's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from trainee import check_out

from fourfold.core.console import console, progress_bar
from fourfold.core.tables import print_table

COMMANDS = {
    "move": "eval pretrained:1 --against minimax:2 --games 2 --game {}",
    "move with search": "eval pretrained:1@16 --against minimax:2 --games 2 --game {}",
    "training step": "train {} iterations=3 threads=1 evaluation.games=2 evaluation.final_games=0",
}


def cpu_seconds(command: str, source: Path | None) -> tuple[float, float]:
    """Return a command's CPU time with an empty cache, and then with a full one.

    `source` is a folder that holds another version of the package, or None for this version.
    """
    words = [sys.executable, "-m", "fourfold.cli", *command.split()]
    times = []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"FOURFOLD_CACHE_DIR": folder}
        if source:
            environment["PYTHONPATH"] = str(source)
        for _ in range(2):
            before = os.times().children_user
            subprocess.run(words, cwd=folder, env=environment, capture_output=True, check=True)
            times.append(os.times().children_user - before)
    return times[0], times[1]


def figures(command: str, old_source: Path) -> list[str]:
    """Return a command's compile time now and then, their ratio, and its two start times."""
    first, later = cpu_seconds(command, None)
    old_first, old_later = cpu_seconds(command, old_source)
    compiling = first - later
    old_compiling = old_first - old_later
    return [
        f"{compiling:.1f}",
        f"{old_compiling:.1f}",
        f"{compiling / old_compiling:.2f}",
        f"{first:.1f}",
        f"{later:.1f}",
    ]


def main() -> None:
    """Time each command in each game, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=["connect_four", "four_by_four:duel"])
    parser.add_argument("--commit", default="7b9913e")
    arguments = parser.parse_args()
    rows = [["game", "before the first", "compiling", "then", "ratio", "first start", "later"]]
    cases = [(game, name) for game in arguments.games for name in COMMANDS]
    with (
        check_out(arguments.commit) as old,
        progress_bar(console(stderr=True), "Timing", len(cases)) as show,
    ):
        for game, name in cases:
            rows.append([game, name, *figures(COMMANDS[name].format(game), old)])
            show(advance=1)
    print_table(console(), f"Seconds, beside {arguments.commit}", rows)


if __name__ == "__main__":
    main()
