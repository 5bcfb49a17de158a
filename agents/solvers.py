"""Exact solvers, which only some games have."""

from collections.abc import Callable
from importlib.resources.abc import Traversable
from typing import Protocol

import numpy as np

from ..envs import Game, get_game
from .base import BatchAgent, PositionsOrMoves, unfinished_positions


class Solver(Protocol):
    """Scores are for the mover, under perfect play: positive wins, 0 draws, negative loses.

    Unless `exact` is asked for, a score is only its sign, which is quicker to find.
    """

    game: Game
    threads: int

    def score(self, positions: PositionsOrMoves, exact: bool = True) -> np.ndarray:
        """(positions,), for unfinished games."""
        ...

    def score_moves(
        self, positions: PositionsOrMoves, actions: np.ndarray, exact: bool = True
    ) -> np.ndarray:
        """(positions,): what the mover gets by making one legal move in each."""
        ...

    def make_agent(self, name: str, seed: int | None) -> BatchAgent:
        """An agent that plays by this solver."""
        ...

    def test_sets(self) -> list[Traversable]:
        """Files of positions that this solver has labelled."""
        ...


def _connect_four() -> Solver:
    from .connect_four_solver.solver import ConnectFourSolver

    return ConnectFourSolver()


_SOLVERS: dict[str, Callable[[], Solver]] = {"connect_four": _connect_four}
DEFAULT_GAME = next(iter(_SOLVERS))


def has_solver(game: Game) -> bool:
    return game.name in _SOLVERS


def make_solver(game: str | Game = DEFAULT_GAME) -> Solver:
    """A solver with a table of its own, which it allocates when it is first used."""
    game = get_game(game)
    if not has_solver(game):
        raise ValueError(
            f"there is no exact solver for {game.name}, only for {', '.join(_SOLVERS)}"
        )
    return _SOLVERS[game.name]()


def score_every_move(solver: Solver, positions: PositionsOrMoves, exact: bool = True) -> np.ndarray:
    """`float64` (positions, actions): the score of each legal move, and NaN for the others."""
    positions = unfinished_positions(solver.game, positions, "the solver")
    rows, actions = np.nonzero(positions.masks())
    scores = np.full((len(positions), positions.game.actions), np.nan)
    scores[rows, actions] = solver.score_moves(positions[rows], actions, exact)
    return scores
