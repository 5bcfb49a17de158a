"""The exact solver for Connect Four."""

import logging
import threading
import time
from collections.abc import Callable
from importlib.resources.abc import Traversable
from typing import Any, NamedTuple

import numpy as np

from ...core.checks import check_flag, check_integer
from ...core.threads import ThreadPool, available_cores, stop_if_cancelled
from ...envs import Positions, get_game
from ...envs.connect_four.rules import CELLS, occupied
from ..base import BatchAgent, PositionsOrMoves, unfinished_positions
from . import kernel
from .perfect import DATA_FOLDER, PerfectAgent
from .transpositions import MAX_TABLE_BITS, MIN_TABLE_BITS

TABLE_BITS = 24  # Entries have 8 bytes, so this is 128 MiB.
BEST_SCORE = CELLS // 2

CHUNKS_PER_THREAD = 32  # Many small chunks spread the slow positions evenly over the threads.
NODES_BETWEEN_CHECKS = 200_000  # About a fiftieth of a second.
SECONDS_BEFORE_NOTICE = 2
SECONDS_BETWEEN_NOTICES = 10

_log = logging.getLogger("fourfold")


class _Workspace(NamedTuple):
    """What one thread needs to call the kernel. Only the table is shared with other threads."""

    solve: Callable[..., int]
    table: np.ndarray
    stack: np.ndarray
    root: np.ndarray


class ConnectFourSolver:
    """The `Solver` for Connect Four.

    A win scores 22 minus the number of the winner's tokens at the end of the game, and a loss the
    negative of that. Threads may share a solver. A copy starts with an empty table.

    Args:
        table_bits: The transposition table has `2 ** table_bits` entries of 8 bytes. It is all
            that the solver keeps between positions.
    """

    def __init__(self, table_bits: int = TABLE_BITS) -> None:
        self.game = get_game("connect_four")
        self.threads = available_cores()
        self._table_bits = check_integer("table_bits", table_bits, MIN_TABLE_BITS, MAX_TABLE_BITS)
        self._table: np.ndarray | None = None
        self._table_lock = threading.Lock()
        self._local = threading.local()
        self._progress = _Progress()

    def __reduce__(self) -> Any:
        return ConnectFourSolver, (self._table_bits,)

    def score(self, positions: PositionsOrMoves, exact: bool = True) -> np.ndarray:
        """Return the mover's score in each unfinished position, or its sign if not `exact`."""
        states = self._checked(positions).states
        limit = _score_limit(exact)

        def score_chunk(chunk: np.ndarray) -> list[int]:
            return [self._solve(state, -limit, limit) for state in chunk]

        chunk_count = max(1, min(len(states), CHUNKS_PER_THREAD * self.threads))
        with ThreadPool(self.threads) as pool:
            chunks = pool.map(score_chunk, np.array_split(states, chunk_count))
        return np.array([score for chunk in chunks for score in chunk], np.int64)

    def score_moves(
        self, positions: PositionsOrMoves, actions: np.ndarray, exact: bool = True
    ) -> np.ndarray:
        """Return the score that the mover gets by playing one legal action in each position."""
        before = self._checked(positions)
        after = before[:]
        after.play(actions)

        scores = np.zeros(len(after), np.int64)
        goes_on = ~after.over
        scores[goes_on] = -self.score(after[goes_on], exact)

        is_won = after.totals().any(axis=1)
        for index in np.flatnonzero(is_won).tolist():
            tokens = int(occupied(before.states[index])).bit_count()
            scores[index] = kernel.win_score(tokens) if exact else 1
        return scores

    def best_move(self, position: PositionsOrMoves, moves: list[int], exact: bool = True) -> int:
        """Return the first of some legal `moves` in one position that has the best score."""
        position = self._checked(position)
        limit = _score_limit(exact)
        if len(position) != 1 or np.ndim(moves) != 1 or len(moves) == 0:
            raise ValueError("best_move() takes one position, and a list of actions to choose from")

        after = position[[0] * len(moves)]
        after.play(moves)
        if len(moves) == 1 or after.over.any():
            return moves[int(after.over.argmax())]  # It wins, or it is the only move.

        best_score = self._solve(position.states[0], -limit, limit)
        if len(set(moves)) < position.masks().sum():
            # The position's best move may be missing, so each of these needs a full search.
            their_scores = [self._solve(state, -limit, limit) for state in after.states]
            return moves[int(np.argmin(their_scores))]

        if best_score < 0 and not exact:
            return moves[0]  # All moves lose, and it does not matter how soon.

        # A null window tells whether a move reaches the position's score. One of them must, so the
        # last needs no search.
        for move, state in zip(moves[:-1], after.states[:-1], strict=True):
            if self._solve(state, -best_score, 1 - best_score) == -best_score:
                return move
        return moves[-1]

    def clamped(self, state: np.ndarray, low: int, high: int) -> int:
        """Return the score of one unfinished state, clamped to [low, high].

        The narrower that range is, the quicker the search.
        """
        if np.shape(state) != (self.game.state_size,):
            raise ValueError("clamped() takes a row of Positions.states: for moves, use score()")
        return self._solve(state, low, high)

    def make_agent(self, name: str, seed: int | None) -> BatchAgent:
        """Make an agent that plays perfectly with this solver."""
        return PerfectAgent(name, self.best_move, seed)

    def test_sets(self) -> list[Traversable]:
        """Return the files of test positions that this solver has labelled."""
        folder = DATA_FOLDER / "test_positions"
        return sorted(folder.iterdir(), key=lambda file: file.name)

    def _checked(self, positions: PositionsOrMoves) -> Positions:
        return unfinished_positions(self.game, positions, "the solver")

    def _solve(self, state: np.ndarray, low: int, high: int) -> int:
        """Run the kernel until it has the clamped score, with pauses in which it can be stopped."""
        try:
            workspace = self._local.workspace
        except AttributeError:
            workspace = self._local.workspace = self._make_workspace()
        solve, table, stack, root = workspace
        root[:] = state  # `solve` does not check types, so it is given only this array.

        score = solve(table, stack, root, low, high, NODES_BETWEEN_CHECKS)
        while score == kernel.UNSETTLED:
            stop_if_cancelled()
            self._progress.add(NODES_BETWEEN_CHECKS)
            score = kernel.resume(table, stack, NODES_BETWEEN_CHECKS)
        stop_if_cancelled()
        return score

    def _make_workspace(self) -> _Workspace:
        with self._table_lock:
            if self._table is None:
                self._table = np.full(1 << self._table_bits, 0, np.int64)
        stack = np.zeros(kernel.STACK_SHAPE, np.int64)
        root = Positions.start(self.game).states[0]
        solve = kernel.solve.unchecked(self._table, stack, root, 0, 0, 0)
        return _Workspace(solve, self._table, stack, root)


def _score_limit(exact: bool) -> int:
    """Return how far from 0 scores are told apart: all the way, or only by their sign."""
    return BEST_SCORE if check_flag("exact", exact) else 1


class _Progress:
    """A count of the nodes in long searches, which is logged now and then to show progress."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._nodes = 0
        self._last_added = 0.0
        self._next_notice = 0.0

    def add(self, nodes: int) -> None:
        """Count more nodes, from any thread. After a pause, the count starts again."""
        with self._lock:
            now = time.monotonic()
            if now - self._last_added > SECONDS_BEFORE_NOTICE:
                self._nodes = 0
                self._next_notice = now + SECONDS_BEFORE_NOTICE
            self._last_added = now
            self._nodes += nodes

            if now >= self._next_notice:
                self._next_notice = now + SECONDS_BETWEEN_NOTICES
                millions = self._nodes // 1_000_000
                _log.warning("Solving: %s million positions searched so far.", f"{millions:,}")
