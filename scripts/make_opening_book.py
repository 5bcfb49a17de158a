"""Make the opening book of the `perfect` agent with Fourfold's own solver.

    python scripts/make_opening_book.py [--moves 8]

The book answers every position with up to that many tokens that `perfect` can reach from either
seat. Each answer keeps the result: win, draw or loss.
"""

import argparse
from pathlib import Path

import numpy as np

from fourfold.agents import make_agent
from fourfold.agents.connect_four_solver.perfect import BOOK_FILE, book_key
from fourfold.agents.connect_four_solver.solver import ConnectFourSolver
from fourfold.core.storage import write_atomically
from fourfold.core.threads import ThreadPool
from fourfold.envs import Positions
from fourfold.envs.kernels.randomness import make_streams

HEADER = """\
# Fourfold opening book, format 1, made by scripts/make_opening_book.py.
# Each line is a game. Its last move keeps the result of the position before it.
"""
CENTRE_FIRST = [3, 2, 4, 1, 5, 0, 6]
TABLE_BITS = 27  # 1 GiB.

solver = ConnectFourSolver(TABLE_BITS)
game = solver.game
guesser = make_agent("minimax:10", game)


def answer(line: str) -> str:
    """Return the written moves with one more, which keeps the result of their position."""
    position = Positions.after(game, line)
    # Trying a good guess first saves refuting bad moves, and picks a stubborn move when lost.
    guess = int(guesser.act_on(position, make_streams(0, 1))[0])
    moves = [move for move in dict.fromkeys([guess, *CENTRE_FIRST]) if position.masks()[0, move]]
    return line + game.format_move(solver.best_move(position, moves, exact=False))


def replies(lines: list[str]) -> list[str]:
    """Return the unfinished positions one move later, without transpositions or mirror images."""
    found: dict[tuple[int, int], str] = {}
    for line in lines:
        for move in np.flatnonzero(Positions.after(game, line).masks()[0]).tolist():
            longer = line + game.format_move(move)
            position = Positions.after(game, longer)
            if not position.over[0]:
                images = position[[0, 0]].transformed([0, 1]).states
                found.setdefault(min(map(book_key, images)), longer)
    return list(found.values())


def main() -> None:
    """Solve the positions level by level, and write the book after each level."""
    parser = argparse.ArgumentParser(description="Make the opening book.")
    parser.add_argument("--moves", type=int, default=8)
    default = Path(__file__).parent.parent / "agents" / "connect_four_solver" / BOOK_FILE
    parser.add_argument("--out", type=Path, default=default)
    arguments = parser.parse_args()

    # levels[n] has the positions with n tokens in which `perfect` may have to move.
    levels = [[""], replies([""])]
    book = []
    for tokens in range(arguments.moves + 1):
        with ThreadPool(solver.threads) as pool:
            answered = pool.map(answer, levels[tokens])
        book += answered
        levels.append(replies(answered))
        write_atomically(arguments.out, HEADER + "".join(f"{line}\n" for line in book))
        print(f"{len(answered)} positions with {tokens} tokens are done.", flush=True)


if __name__ == "__main__":
    main()
