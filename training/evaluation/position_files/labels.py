"""Filling in a file's labels with the solver, and refusing those that it contradicts.

A *result* is 1, 0 or -1: a win, a draw or a loss for the player to move, under perfect play.
"""

from collections import defaultdict

import numpy as np

from ....agents.solvers import Solver, score_every_move
from .reader import PositionSet

WIN = 1
DRAW = 0
LOSS = -1
RESULT_NAMES = {WIN: "win", DRAW: "draw", LOSS: "loss"}

CHECKED_OF_EACH_KIND = 5
MIN_MOVES_CHECKED = 8  # An earlier position can take minutes to solve.


def spot_check(source: PositionSet, solver: Solver) -> None:
    """Solve a few labelled positions, and raise `ValueError` if a label is wrong.

    For each mover and each label it takes the latest positions, which are the quickest to solve.
    That finds scores that are from another player's view, and columns that are in another order.
    """
    lengths = np.array([len(moves) for moves in source.moves])
    movers = source.positions.players
    rows_by_kind = defaultdict(list)
    for row in np.argsort(-lengths, kind="stable"):
        if lengths[row] >= MIN_MOVES_CHECKED and not np.isnan(source.results[row]):
            rows_by_kind[movers[row], source.results[row]].append(row)

    for rows in rows_by_kind.values():
        for row in rows[:CHECKED_OF_EACH_KIND]:
            _check_position(source, row, solver)


def _check_position(source: PositionSet, row: int, solver: Solver) -> None:
    position = source.positions[row]
    labels = source.move_results[row]
    if np.isnan(labels).all():
        _require_label(source, row, solver.score(position, exact=False)[0])
        return
    solved = score_every_move(solver, position, exact=False)[0]
    for action in np.flatnonzero(position.masks()[0]).tolist():
        if solved[action] != labels[action]:
            move = f"the move {position.game.format_move(action)}"
            raise _contradiction(source.places[row], move, labels[action], solved[action])


def results_of_moves(
    source: PositionSet, rows: np.ndarray, actions: np.ndarray, solver: Solver
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mover's result before and after a move in each of some positions.

    What the labels leave open is solved. If a solved move does not give the position's label, then
    the position is solved too, so that a wrong label is not counted as a mistake.
    """
    positions = source.positions[rows]
    before = source.results[rows]
    after = source.move_results[rows, actions]
    after[before == LOSS] = LOSS

    is_solved = np.isnan(after)
    if is_solved.any():
        after[is_solved] = solver.score_moves(positions[is_solved], actions[is_solved], exact=False)

    is_in_doubt = is_solved & (after != before)
    before[is_in_doubt] = WIN  # That is certain after a winning move. The others are solved.
    is_open = is_in_doubt & (after != WIN)
    if is_open.any():
        before[is_open] = solver.score(positions[is_open], exact=False)
    for row, result in zip(rows[is_in_doubt], before[is_in_doubt], strict=True):
        _require_label(source, row, result)
    return before.astype(np.int64), after.astype(np.int64)


def _require_label(source: PositionSet, row: int, solved: float) -> None:
    """Raise `ValueError` if a position has a label, and it is not the solved result."""
    label = source.results[row]
    if not np.isnan(label) and label != solved:
        raise _contradiction(source.places[row], "the position", label, solved)


def _contradiction(place: str, subject: str, label: float, solved: float) -> ValueError:
    return ValueError(
        f"{place}: {subject} is labelled a {RESULT_NAMES[int(label)]}, but the solver finds a "
        f"{RESULT_NAMES[int(solved)]}. Scores must be for the player to move, under perfect play: "
        "correct them, or leave them out"
    )
