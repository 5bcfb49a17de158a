"""The `perfect` agent: an opening book, and the solver from there on."""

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

BOOK_FILE = "opening_book.txt"


def book_key(state: np.ndarray) -> tuple[int, int]:
    return int(state[TOKENS + state[PLAYER]]), int(state[TOKENS + 1 - state[PLAYER]])


@functools.cache
def opening_book() -> dict[tuple[int, int], int]:
    """A move that keeps the result, for each position in the book and for its mirror image."""
    game = get_game("connect_four")
    text = (resources.files("fourfold.agents.connect_four_solver") / BOOK_FILE).read_text("utf-8")
    lines = [game.parse_moves(line) for line in text.splitlines() if not line.startswith("#")]
    positions = Positions.start(game, len(lines))
    positions.replay([line[:-1] for line in lines])
    return {
        book_key(state): int(images[line[-1]])
        for symmetry, images in reversed(list(enumerate(action_images(game))))
        for state, line in zip(positions.transformed(symmetry).states, lines, strict=True)
    }


class PerfectAgent(BatchAgent):
    """It never gives away a win or a draw. Past its book it also wins soonest and loses latest."""

    chunk_size = 1

    def __init__(
        self, name: str, best_move: Callable[[Positions, list[int]], int], seed: int | None = None
    ) -> None:
        super().__init__(name, get_game("connect_four"), seed)
        self._best_move = best_move

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        actions = np.empty(len(positions), np.int64)
        for index, (state, mask) in enumerate(zip(positions.states, masks, strict=True)):
            move = opening_book().get(book_key(state))
            if move is None or not mask[move]:
                random = np.random.default_rng(draw_below(streams[index : index + 1], 2**31 - 1))
                moves = random.permutation(np.flatnonzero(mask)).tolist()
                move = self._best_move(positions[[index]], moves)
            actions[index] = move
        return actions
