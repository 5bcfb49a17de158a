"""The exact solver for Connect Four."""

import logging
import threading
import time
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np

from ...core.checks import check_flag, check_integer
from ...core.threads import ThreadPool, available_cores, stop_if_cancelled
from ...envs import Positions, get_game
from ...envs.connect_four.rules import CELLS, occupied
from ..base import BatchAgent, PositionsOrMoves, unfinished_positions
from . import kernel
from .perfect import PerfectAgent
from .transpositions import MAX_TABLE_BITS, MIN_TABLE_BITS

TABLE_BITS = 24  # Entries of 8 bytes: 128 MiB.
BEST_SCORE = CELLS // 2

NODES_BETWEEN_CHECKS = 200_000  # A fiftieth of a second or so.
SECONDS_BEFORE_NOTICE = 2
SECONDS_BETWEEN_NOTICES = 10

_log = logging.getLogger("fourfold")


class ConnectFourSolver:
    """A win scores 22 minus the winner's tokens at the end, and a loss the negative of that.

    Its table has `2 ** table_bits` entries of 8 bytes, and is all that it keeps between positions.
    Threads may share a solver. A copy starts with an empty table.
    """

    def __init__(self, table_bits: int = TABLE_BITS) -> None:
        self.game = get_game("connect_four")
        self.threads = available_cores()
        self._table_bits = check_integer("table_bits", table_bits, MIN_TABLE_BITS, MAX_TABLE_BITS)
        self._table: np.ndarray | None = None
        self._lock = threading.Lock()
        self._local = threading.local()
        self._last_busy = self._next_notice = 0.0
        self._long_search_nodes = 0

    def __reduce__(self) -> Any:
        return ConnectFourSolver, (self._table_bits,)

    def score(self, positions: PositionsOrMoves, exact: bool = True) -> np.ndarray:
        positions = unfinished_positions(self.game, positions, "the solver")
        limit = BEST_SCORE if check_flag("exact", exact) else 1
        # Small runs of positions, so that threads share slow ones evenly.
        runs = np.array_split(positions.states, max(1, min(len(positions), 32 * self.threads)))
        with ThreadPool(self.threads) as pool:
            parts = pool.map(lambda run: [self.clamped(it, -limit, limit) for it in run], runs)
        return np.array([score for part in parts for score in part], np.int64)

    def score_moves(
        self, positions: PositionsOrMoves, actions: np.ndarray, exact: bool = True
    ) -> np.ndarray:
        positions = unfinished_positions(self.game, positions, "the solver")
        after = positions[:]
        after.play(actions)
        scores, over = np.empty(len(after), np.int64), after.over
        scores[~over] = -self.score(after[~over], exact)
        for index in np.flatnonzero(over).tolist():
            won = after[[index]].totals().any()
            tokens = int(occupied(positions.states[index])).bit_count()
            scores[index] = won * (kernel.win_score(tokens) if exact else 1)
        return scores

    def best_move(self, position: PositionsOrMoves, moves: list[int], exact: bool = True) -> int:
        """The first of some legal `moves` in one position to get the best score of them all."""
        position = unfinished_positions(self.game, position, "the solver")
        if len(position) != 1 or np.ndim(moves) != 1 or len(moves) == 0:
            raise ValueError("best_move() takes one position, and a list of actions to choose from")
        after = position[[0] * len(moves)]
        after.play(moves)
        if len(moves) == 1 or after.over.any():
            return moves[int(after.over.argmax())]  # It wins, or it is the only move left.
        limit = BEST_SCORE if check_flag("exact", exact) else 1
        best = self.clamped(position.states[0], -limit, limit)
        if len(set(moves)) == position.masks().sum():
            # One of them must reach the position's score, so the last needs no search.
            reaches = (self.clamped(state, -best, 1 - best) == -best for state in after.states[:-1])
            lost = not exact and best < 0
            return next(
                (move for move, ok in zip(moves, reaches, strict=False) if lost or ok), moves[-1]
            )
        return moves[int(np.argmin([self.clamped(state, -limit, limit) for state in after.states]))]

    def clamped(self, state: np.ndarray, low: int, high: int) -> int:
        """The score of one unfinished position, clamped to [low, high]. Narrower is quicker."""
        try:
            solve, table, stack, root = self._local.workspace
        except AttributeError:
            solve, table, stack, root = self._local.workspace = self._make_workspace()
        if getattr(state, "shape", None) != root.shape:
            raise ValueError("clamped() takes a row of Positions.states: for moves, use score()")
        root[:] = state
        score = solve(self.game.rules, table, stack, root, low, high, NODES_BETWEEN_CHECKS)
        while score == kernel.UNSETTLED:
            stop_if_cancelled()
            self._show_progress()
            score = kernel.go_on(self.game.rules, table, stack, NODES_BETWEEN_CHECKS)
        stop_if_cancelled()
        return score

    def make_agent(self, name: str, seed: int | None) -> BatchAgent:
        return PerfectAgent(name, self.best_move, seed)

    def test_sets(self) -> list[Traversable]:
        folder = resources.files("fourfold.agents.connect_four_solver") / "test_positions"
        return sorted(folder.iterdir(), key=lambda file: file.name)

    def _make_workspace(self) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        with self._lock:
            if self._table is None:
                self._table = np.full(1 << self._table_bits, 0, np.int64)
        stack, root = np.zeros(kernel.STACK_SHAPE, np.int64), Positions.start(self.game).states[0]
        solve = kernel.solve.unchecked(self.game.rules, self._table, stack, root, 0, 0, 0)
        return solve, self._table, stack, root

    def _show_progress(self) -> None:
        with self._lock:
            now = time.monotonic()
            if now - self._last_busy > SECONDS_BEFORE_NOTICE:
                self._next_notice, self._long_search_nodes = now + SECONDS_BEFORE_NOTICE, 0
            self._last_busy = now
            self._long_search_nodes += NODES_BETWEEN_CHECKS
            if now >= self._next_notice:
                self._next_notice = now + SECONDS_BETWEEN_NOTICES
                millions = self._long_search_nodes // 1_000_000
                _log.warning("Solving: %s million positions searched so far.", f"{millions:,}")
