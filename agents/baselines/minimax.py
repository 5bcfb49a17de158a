"""The minimax agent: to a fixed depth, or deepening until its time is up."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.threads import stop_if_cancelled
from ...envs import Game, Positions
from ...envs.contract import HEURISTIC_LIMIT, PLAYER
from ..base import BatchAgent
from . import minimax_kernel as kernel

STEPS_BETWEEN_CHECKS = 4096  # About a fifth of a millisecond.
SMALL_TABLE_BITS = 12
LARGE_TABLE_BITS = 19
SHALLOW = 6  # Searches up to this depth meet too few positions to repay a large table.


class Analysis(NamedTuple):
    action: int
    value: int
    """For the mover: `WIN` times the reward if the search saw the end, plus the heuristic."""
    depth: int


class _Bound(NamedTuple):
    """Kernels, with their first arguments given."""

    stack: kernel.Stack
    rewind: Callable[[int], None]
    search: Callable[[int, bool, int], bool]


class MinimaxAgent(BatchAgent):
    """Give either `depth`, in single moves, or `seconds` for each move."""

    chunk_size = 16

    def __init__(
        self,
        name: str,
        game: Game,
        seed: int | None = None,
        *,
        depth: int | None = None,
        seconds: float | None = None,
        paranoid: bool = False,
    ) -> None:
        super().__init__(name, game, seed)
        self.depth = depth
        self.seconds = seconds
        self.paranoid = paranoid or game.sides == 2

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        return np.array([found.action for found in self.analyse(positions, masks, streams)])

    def analyse(
        self, positions: Positions, masks: np.ndarray, streams: np.ndarray
    ) -> list[Analysis]:
        """The best allowed move in each position, with its value."""
        stack = kernel.Stack.allocate(self.game)
        shallow = self.depth is not None and self.depth <= SHALLOW
        table = kernel.allocate_table(self.game, SMALL_TABLE_BITS if shallow else LARGE_TABLE_BITS)
        analyses, rules, states = [], self.game.rules, positions.states
        # Checking the types at each call would take longer than a shallow search does.
        set_root = kernel.set_root.unchecked(rules, stack, states[0], masks[0], streams, 0)
        rewind = kernel.rewind.unchecked(rules, stack, -1)
        search = kernel.search.unchecked(rules, stack, table, 1, True, 1)
        bound = _Bound(stack, partial(rewind, rules, stack), partial(search, rules, stack, table))
        for index, state in enumerate(states):
            set_root(rules, stack, state, masks[index], streams, index)
            if self.depth is None:
                analyses.append(self._deepen(bound))
            else:
                analyses.append(self._search(bound, self.depth, -1, math.inf))
        return analyses

    def _deepen(self, bound: _Bound) -> Analysis:
        began = time.perf_counter()
        # Depth 1 always finishes, so that there is a sound move however short the time.
        best = self._search(bound, 1, -1, math.inf)
        deadline = began + (self.seconds or 0)
        while (
            best.depth < self.game.max_moves
            and abs(best.value) < kernel.WIN - HEURISTIC_LIMIT
            and time.perf_counter() < deadline
        ):
            deeper = self._search(bound, best.depth + 1, best.action, deadline)
            # The last best move goes first, so any other that an unfinished search prefers beat it.
            if deeper.depth > best.depth or deeper.action != best.action:
                best = deeper
        return best

    def _search(self, bound: _Bound, depth: int, first_move: int, deadline: float) -> Analysis:
        """Search to `depth`. If time runs out, the result so far is given one depth less."""
        stack = bound.stack
        bound.rewind(first_move)
        while not bound.search(depth, self.paranoid, STEPS_BETWEEN_CHECKS):
            stop_if_cancelled()
            if time.perf_counter() >= deadline:
                depth -= 1
                break
        value = stack.values[0, stack.states[0, PLAYER]]
        return Analysis(int(stack.frames[0, kernel.BEST_MOVE]), int(value), depth)
