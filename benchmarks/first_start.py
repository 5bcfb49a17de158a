"""Compiling before a newcomer's first move and training step, beside an earlier commit.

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
    """Of a first start, and of a second."""
    with tempfile.TemporaryDirectory() as folder:
        added = {"FOURFOLD_CACHE_DIR": folder} | ({"PYTHONPATH": str(source)} if source else {})
        words, times = [sys.executable, "-m", "fourfold.cli", *command.split()], []
        for _ in range(2):
            before = os.times().children_user
            subprocess.run(
                words, cwd=folder, env=os.environ | added, capture_output=True, check=True
            )
            times.append(os.times().children_user - before)
    return times[0], times[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=["connect_four", "four_by_four:duel"])
    parser.add_argument("--commit", default="7b9913e")
    given = parser.parse_args()
    rows = [["game", "before the first", "compiling", "then", "ratio", "first start", "later"]]
    cases = [(game, name) for game in given.games for name in COMMANDS]
    with (
        check_out(given.commit) as old,
        progress_bar(console(stderr=True), "Timing", len(cases)) as show,
    ):
        for game, name in cases:
            now, then = (cpu_seconds(COMMANDS[name].format(game), it) for it in (None, old))
            ours, theirs = now[0] - now[1], then[0] - then[1]
            figures = f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"
            rows.append([game, name, *figures, *(f"{each:.1f}" for each in now)])
            show(advance=1)
    print_table(console(), f"Seconds, beside {given.commit}", rows)


if __name__ == "__main__":
    main()
