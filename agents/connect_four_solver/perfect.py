"""The `perfect` agent, which plays from an opening book and then from the solver."""

import functools
from collections.abc import Callable
from importlib import resources

import numpy as np

from ...envs import Positions, get_game
from ...envs.connect_four.rules import TOKENS
from ...envs.contract import PLAYER
from ...envs.kernels.randomness import draw_below
from ...envs.positions import action_images
from ..base import BatchAgent

DATA_FOLDER = resources.files("fourfold.agents.connect_four_solver")
BOOK_FILE = "opening_book.txt"


def book_key(state: np.ndarray) -> tuple[int, int]:
    """Return the bitboards of the mover and of the other player, which identify a position."""
    mover = state[PLAYER]
    return int(state[TOKENS + mover]), int(state[TOKENS + 1 - mover])


@functools.cache
def opening_book() -> dict[tuple[int, int], int]:
    """Return a move that keeps the result, for each position in the book and its mirror image."""
    game = get_game("connect_four")
    lines = (DATA_FOLDER / BOOK_FILE).read_text("utf-8").splitlines()

    # Each line has the moves that lead to a position, followed by the move to play there.
    openings = [game.parse_moves(line) for line in lines if not line.startswith("#")]
    positions = Positions.start(game, len(openings))
    positions.replay([opening[:-1] for opening in openings])

    book = {}
    images = action_images(game)
    # The identity comes last, so that a position which is in the book as it stands keeps its move.
    for symmetry in reversed(range(game.symmetries)):
        states = positions.transformed(symmetry).states
        for state, opening in zip(states, openings, strict=True):
            book[book_key(state)] = int(images[symmetry, opening[-1]])
    return book


class PerfectAgent(BatchAgent):
    """An agent that never gives away a win or a draw.

    Past its opening book, it also wins as soon as it can, and loses as late as it can.

    Args:
        best_move: The method of that name of a `ConnectFourSolver`.
    """

    chunk_size = 1

    def __init__(
        self, name: str, best_move: Callable[[Positions, list[int]], int], seed: int | None = None
    ) -> None:
        super().__init__(name, get_game("connect_four"), seed)
        self._best_move = best_move

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return the book's move in each position, or else one of the best allowed moves."""
        actions = np.empty(len(positions), np.int64)
        for index, mask in enumerate(masks):
            action = opening_book().get(book_key(positions.states[index]))
            if action is None or not mask[action]:
                # The solver returns the first of the best moves, so shuffling them breaks ties.
                seed = draw_below(streams[index : index + 1], 2**31 - 1)
                moves = np.random.default_rng(seed).permutation(np.flatnonzero(mask))
                action = self._best_move(positions[index], moves.tolist())
            actions[index] = action
        return actions
