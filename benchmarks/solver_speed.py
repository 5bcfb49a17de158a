"""Check the solver on Pons' positions, and time it beside BitBully on one core.

    pip install '.[bench]' && python benchmarks/solver_speed.py [SET ...] [--pons FOLDER]

Each solver starts each set with an empty table, has no book, and is called from Python once for
each position, on a board that was set up beforehand. The two take turns every few positions.
"""

import argparse
import os
import time
from pathlib import Path

import bitbully
import numpy as np
from pons import PONS

from fourfold.agents.connect_four_solver.solver import BEST_SCORE, ConnectFourSolver
from fourfold.core.console import console, progress_bar
from fourfold.core.tables import print_table
from fourfold.envs import Positions, get_game
from fourfold.training.evaluation.position_files.reader import read_positions

EASIER_SETS = ("L3_R1", "L2_R1", "L2_R2", "L1_R1", "L1_R2")
TURN = 50
GAME = get_game("connect_four")


def read(path: Path) -> tuple[Positions, list[list[int]], list[int]]:
    """Return a test set's positions, the moves that lead to each, and their true scores."""
    source = read_positions(path, GAME)
    return source.positions, source.moves, [int(line.split()[1]) for line in path.open()]


def side_by_side(path: Path) -> list[str]:
    """Return the row for a set that both solvers take in turns."""
    positions, moves, expected = read(path)
    ours = ConnectFourSolver()
    peer = bitbully.BitBully(opening_book=None)
    ours.score(Positions.after(GAME, "121212"))  # Loads the kernel and allocates the table.
    boards = [bitbully.Board(line) for line in moves]
    states = list(positions.states)

    scores = []
    our_time = 0.0
    peer_time = 0.0
    with progress_bar(console(stderr=True), path.name, len(moves)) as show:
        for first in range(0, len(moves), TURN):
            rows = slice(first, first + TURN)
            began = time.perf_counter()
            scores += [ours.clamped(state, -BEST_SCORE, BEST_SCORE) for state in states[rows]]
            handed_over = time.perf_counter()
            for board in boards[rows]:
                peer.mtdf(board)
            our_time += handed_over - began
            peer_time += time.perf_counter() - handed_over
            show(advance=TURN)
    milliseconds = [f"{1000 * seconds / len(moves):.4g}" for seconds in (our_time, peer_time)]
    return [path.name, agreement(scores, expected), *milliseconds, f"{peer_time / our_time:.2f}"]


def without_peer(path: Path) -> list[str]:
    """Return the row for a set that only Fourfold solves, on all cores."""
    positions, _, expected = read(path)
    began = time.perf_counter()
    scores = ConnectFourSolver().score(positions).tolist()
    milliseconds = 1000 * (time.perf_counter() - began) / len(scores)
    return [f"{path.name}, all cores", agreement(scores, expected), f"{milliseconds:.4g}", "", ""]


def agreement(scores: list[int], expected: list[int]) -> str:
    """Return how many of the scores are right, out of how many."""
    return f"{np.equal(scores, expected).sum()}/{len(expected)}"


def main() -> None:
    """Solve each set, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=[*EASIER_SETS, "L1_R3"], metavar="SET")
    parser.add_argument("--pons", type=Path, default=PONS, help="The folder of Pons' sets.")
    arguments = parser.parse_args()
    if not arguments.pons.is_dir():
        print(f"Skipping: Pons' test positions are not in {arguments.pons}")
        return

    rows = [["set", "right", "ours", "BitBully", "speed-up"]]
    cores = os.sched_getaffinity(0)
    for name in arguments.sets:
        path = arguments.pons / f"Test_{name}"
        if name in EASIER_SETS:
            os.sched_setaffinity(0, {min(cores)})
            rows.append(side_by_side(path))
        else:
            os.sched_setaffinity(0, cores)
            rows.append(without_peer(path))
    print_table(console(), "Milliseconds for a position.", rows)


if __name__ == "__main__":
    main()
