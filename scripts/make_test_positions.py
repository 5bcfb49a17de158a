"""Make the Connect Four test positions that `fourfold accuracy` uses, with Fourfold's own solver.

    python scripts/make_test_positions.py [--count 1000]

As in Pascal Pons' six sets, the positions come from random play, the mover cannot win at once, and
they are grouped by the moves played and by the moves left under perfect play.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fourfold.agents.connect_four_solver.solver import BEST_SCORE, ConnectFourSolver
from fourfold.agents.solvers import score_every_move
from fourfold.core.storage import write_atomically
from fourfold.core.threads import ThreadPool
from fourfold.envs import Positions
from fourfold.envs.kernels.randomness import make_streams

HEADER = """\
# Fourfold test positions, format 1, made by scripts/make_test_positions.py.
# The moves so far, then the result of each column for the mover: Win, Draw, Loss, or x if full.
"""
SEED = 0
TABLE_BITS = 27  # 1 GiB.
GAMES_AT_ONCE = 200


class Group(NamedTuple):
    """A group of positions, by the moves played and the moves left under perfect play."""

    played: range
    left: range


# The moves played.
OPENING = range(4, 15)
MIDDLE = range(15, 29)
END = range(29, 42)

# The moves left under perfect play.
FEW = range(14)
MORE = range(14, 28)
MOST = range(28, 43)

GROUPS = {
    "opening_easy": Group(OPENING, FEW),
    "opening_medium": Group(OPENING, MORE),
    "opening_hard": Group(OPENING, MOST),
    "middle_easy": Group(MIDDLE, FEW),
    "middle_medium": Group(MIDDLE, MORE),
    "end_easy": Group(END, FEW),
}

solver = ConnectFourSolver(TABLE_BITS)
game = solver.game


def random_lines(lengths: range, random: np.random.Generator) -> list[str]:
    """Return the first moves of some random games, each cut to one of the `lengths`."""
    streams = make_streams(int(random.integers(2**63)), GAMES_AT_ONCE)
    lines = []
    for index in range(GAMES_AT_ONCE):
        position = Positions.start(game)
        line = ""
        while not position.over[0]:
            move = position.random_moves(streams[index : index + 1])
            position.play(move)
            line += game.format_move(int(move[0]))
        length = random.choice(lengths)
        if length < len(line):
            lines.append(line[:length])
    return lines


def moves_left(tokens: int, score: int) -> int:
    """Return how many more moves a game with this score lasts under perfect play."""
    if not score:
        return game.max_moves - tokens
    winner_moves_first = (tokens % 2 == 0) == (score > 0)
    return 2 * (BEST_SCORE + 1 - abs(score)) - winner_moves_first - tokens


def belongs(line: str, group: Group) -> bool:
    """Return whether perfect play from a position lasts as long as the group requires."""
    state = Positions.after(game, line).states[0]
    tokens = len(line)
    left_by_score = {
        score: moves_left(tokens, score) for score in range(-BEST_SCORE, BEST_SCORE + 1)
    }

    def ends_within(moves: int) -> bool:
        if left_by_score[0] <= moves:
            return True
        slower = [score for score, left in left_by_score.items() if left > moves]
        # Ask only about the nearest scores, since slow wins take long to prove.
        low = min(slower)
        high = max(slower)
        wins = solver.clamped(state, high, high + 1) > high
        return wins or solver.clamped(state, low - 1, low) < low

    return not ends_within(max(2, group.left.start - 1)) and ends_within(group.left.stop - 1)


def make_group(group: Group, count: int, random: np.random.Generator) -> str:
    """Return the text of a group's file, with `count` distinct labelled positions."""
    found: dict[bytes, str] = {}
    while len(found) < count:
        lines = random_lines(group.played, random)
        with ThreadPool(solver.threads) as pool:
            fits = pool.map(lambda line: belongs(line, group), lines)
        for line in np.array(lines)[fits].tolist():
            found.setdefault(Positions.after(game, line).states.tobytes(), line)
    lines = list(found.values())[:count]
    positions = Positions.start(game, count)
    positions.replay([game.parse_moves(line) for line in lines])
    signs_by_line = score_every_move(solver, positions, exact=False)
    rows = []
    for line, signs in zip(lines, signs_by_line, strict=True):
        results = ["x" if np.isnan(sign) else "LDW"[int(sign) + 1] for sign in signs]
        rows.append([line, *results])
    return HEADER + "".join(" ".join(row) + "\n" for row in rows)


def main() -> None:
    """Write a file for each group, starting with those that are quickest to solve."""
    parser = argparse.ArgumentParser(description="Make the test positions.")
    parser.add_argument("--count", type=int, default=1000, help="The positions in each group.")
    default = Path(__file__).parent.parent / "agents" / "connect_four_solver" / "test_positions"
    parser.add_argument("--out", type=Path, default=default)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for index, (name, group) in reversed(list(enumerate(GROUPS.items()))):
        text = make_group(group, arguments.count, np.random.default_rng([SEED, index]))
        write_atomically(arguments.out / f"{name}.txt", text)
        print(f"{name} is done.", flush=True)


if __name__ == "__main__":
    main()
