"""Finding the moves that gave the win away, and better ones, by the network's own search."""

import numpy as np

from fourfold.agents import Search
from fourfold.agents.networks.base import Network
from fourfold.envs import Game, Positions
from fourfold.training.evaluation.refutations.reached import children_of, hashes_of

from .tree import Decisions, Tree, walk_tree

SIMULATIONS_AT_A_TURN = 1_000_000
FEWEST_SIMULATIONS = 400
MOST_SIMULATIONS = 20_000
WINNING_VALUE = 0.7

Corrections = dict[bytes, int]
"""The move to make in a position, by the bytes of its state."""


def corrected_positions(game: Game, corrections: Corrections) -> Positions:
    """Return the positions that some corrections are for, in their order."""
    return Positions(game, np.array([np.frombuffer(state, np.int64) for state in corrections]))


def correct_tree(network: Network, tree: Tree) -> tuple[Corrections, Positions]:
    """Return corrections for a tree and for the new branches that they open, and all decisions."""
    corrections = {}
    decisions = [tree.positions()]
    while True:
        found = _find_corrections(network, tree)
        new = {state: action for state, action in found.items() if state not in corrections}
        if not new:
            return corrections, Positions.concatenate(decisions)
        corrections |= new

        branches = corrected_positions(network.game, new)
        branches.play(list(new.values()))
        replies, _, _ = children_of(branches, branches.masks())
        tree = walk_tree(network, tree.simulations, replies[~replies.over])
        decisions.append(tree.positions())


def _find_corrections(network: Network, tree: Tree) -> Corrections:
    """Go back from each game that is not won, to the last positions that the search would win.

    If the search would make a failing move there, the position is left for a later round. That has
    fewer positions, and so a longer search for each.
    """
    game = network.game
    corrections = {}
    hopeless = np.zeros(0, np.uint64)
    for turn in reversed(tree.turns):
        failures = [_failures(decisions, hopeless) for decisions in turn]
        positions = Positions.concatenate(failure.positions for failure in failures)
        failing_moves = np.concatenate([failure.moves for failure in failures])
        if not len(positions):
            continue

        share = SIMULATIONS_AT_A_TURN // len(positions)
        simulations = min(max(share, FEWEST_SIMULATIONS), MOST_SIMULATIONS)
        found = Search(game, simulations, seed=0).run(network, positions)
        is_winning = found.values[:, 0] >= WINNING_VALUE
        for row in np.flatnonzero(is_winning):
            action = int(found.actions[row])
            if not failing_moves[row, action]:
                corrections[positions.states[row].tobytes()] = action
        hopeless = hashes_of(positions.states[~is_winning], seed=0)
    return corrections


def _failures(decisions: Decisions, hopeless: np.ndarray) -> Decisions:
    """Return the moves after which a reply ends the game, or reaches one of the hashes given."""
    children, rows, actions = children_of(decisions.positions, decisions.moves)
    replies, replied_to, _ = children_of(children, children.masks())
    is_refutation = replies.over | np.isin(hashes_of(replies.states, seed=0), hopeless)
    refuted = replied_to[is_refutation]

    failing_moves = np.zeros_like(decisions.moves)
    failing_moves[rows[refuted], actions[refuted]] = True
    has_failed = failing_moves.any(axis=1)
    return Decisions(decisions.positions[has_failed], failing_moves[has_failed])
