"""Exact solvers, which only some games have."""

from collections.abc import Callable
from importlib.resources.abc import Traversable
from typing import Protocol

import numpy as np

from ..envs import Game, get_game
from .base import BatchAgent, PositionsOrMoves, unfinished_positions


class Solver(Protocol):
    """A solver finds the result of a position under perfect play.

    A score is for the player to move: positive is a win, 0 a draw, and negative a loss. With
    `exact=False` a score is only 1, 0 or -1, which is quicker to find.

    Positions are given as `Positions`, as written moves such as "4453", or as a list of those.
    """

    game: Game
    threads: int

    def score(self, positions: PositionsOrMoves, exact: bool = True) -> np.ndarray:
        """Return the score of each unfinished position, with shape (positions,)."""
        ...

    def score_moves(
        self, positions: PositionsOrMoves, actions: np.ndarray, exact: bool = True
    ) -> np.ndarray:
        """Return the score that the mover gets by playing one legal action in each position."""
        ...

    def make_agent(self, name: str, seed: int | None) -> BatchAgent:
        """Make an agent that plays perfectly with this solver."""
        ...

    def test_sets(self) -> list[Traversable]:
        """Return the files of test positions that this solver has labelled."""
        ...


def _make_connect_four_solver() -> Solver:
    from .connect_four_solver.solver import ConnectFourSolver

    return ConnectFourSolver()


_SOLVERS: dict[str, Callable[[], Solver]] = {"connect_four": _make_connect_four_solver}
DEFAULT_GAME = next(iter(_SOLVERS))


def has_solver(game: Game) -> bool:
    """Return whether there is an exact solver for `game`."""
    return game.name in _SOLVERS


def make_solver(game: str | Game = DEFAULT_GAME) -> Solver:
    """Make an exact solver. It allocates a transposition table when it is first used."""
    game = get_game(game)
    if not has_solver(game):
        raise ValueError(
            f"there is no exact solver for {game.name}, only for {', '.join(_SOLVERS)}"
        )
    return _SOLVERS[game.name]()


def score_every_move(solver: Solver, positions: PositionsOrMoves, exact: bool = True) -> np.ndarray:
    """Return the score of each move, as `float64` (positions, actions), with NaN if illegal."""
    positions = unfinished_positions(solver.game, positions, "the solver")
    rows, actions = np.nonzero(positions.masks())
    scores = np.full((len(positions), positions.game.actions), np.nan)
    scores[rows, actions] = solver.score_moves(positions[rows], actions, exact)
    return scores
