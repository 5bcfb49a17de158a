"""The `mcts` baseline: UCT with random playouts (Kocsis and Szepesvári, 2006).

Each node keeps the mean reward of the seat that moved into it, so any number of seats may play, in
any order.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.threads import stop_if_cancelled
from ...envs import Game, Positions, contract
from ...envs.contract import OVER, PLAYER, Rules
from ...envs.jit import entry, inline
from ...envs.kernels.bits import copy
from ...envs.kernels.moves import move_words, random_member, random_move, write_legal_words
from ...envs.kernels.outcomes import write_outcome
from ..base import BatchAgent

EXPLORATION = 2.0  # The constant of UCB1, for rewards from -1 to 1.
SIMULATIONS_BETWEEN_CHECKS = 10_000

ROOT = 0
NO_NODE = 0  # The root is nobody's child or sibling, so its index can stand for none.

NODE = np.dtype(
    [
        ("mean_reward", np.float32),
        ("uncertainty", np.float32),  # 1 / sqrt(visits), which selection need not compute again.
        ("visits", np.int32),
        ("parent", np.int32),
        ("first_child", np.int32),
        ("next_sibling", np.int32),
        ("action", np.int32),  # The move from the parent to this node.
        ("mover", np.int32),  # The seat that made that move.
    ]
)


class _Tree(NamedTuple):
    """A search tree. Simulation `n` adds node `n`, unless it reaches the end of the game first."""

    nodes: Any  # (simulations + 1,) of `NODE`
    # (simulations + 1, move_words): the moves that have no child yet. Action `a` is bit `a & 63` of
    # word `a >> 6`.
    untried: np.ndarray
    root_state: np.ndarray  # (state_size,)
    state: np.ndarray  # (state_size,): the position that the current simulation has reached.
    outcome: np.ndarray  # (seats,): the rewards at the end of the current simulation.


class MonteCarloAgent(BatchAgent):
    """An agent that runs Monte Carlo tree search with random playouts, and needs no network."""

    chunk_size = 16

    def __init__(self, name: str, game: Game, seed: int | None, simulations: int) -> None:
        super().__init__(name, game, seed)
        self.simulations = simulations

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return the allowed action that the search visited most, in each position."""
        game = self.game
        node_count = self.simulations + 1
        tree = _Tree(
            nodes=np.empty(node_count, NODE),
            untried=np.empty((node_count, move_words(game.rules)), np.int64),
            root_state=np.empty(game.state_size, np.int64),
            state=np.empty(game.state_size, np.int64),
            outcome=np.empty(game.seats),
        )

        actions = np.empty(len(positions), np.int64)
        for index, state in enumerate(positions.states):
            _set_root(game.rules, tree, state, masks[index])
            for first in range(1, node_count, SIMULATIONS_BETWEEN_CHECKS):
                stop_if_cancelled()
                end = min(node_count, first + SIMULATIONS_BETWEEN_CHECKS)
                actions[index] = _simulate(game.rules, tree, first, end, streams, index)
        return actions


@entry
def _set_root(rules: Rules, tree: _Tree, state: np.ndarray, mask: np.ndarray) -> None:
    """Start a new tree at `state`, whose root may try the moves that `mask` (actions,) allows."""
    copy(state, tree.root_state)
    tree.nodes[ROOT].visits = 0
    tree.nodes[ROOT].first_child = NO_NODE
    tree.untried[ROOT] = 0
    for action in range(rules.actions):
        tree.untried[ROOT, action >> 6] |= int(mask[action] != 0) << (action & 63)


@entry
def _simulate(
    rules: Rules, tree: _Tree, first: int, end: int, streams: np.ndarray, index: int
) -> int:
    """Run the simulations in `range(first, end)`, and return the root's most visited action."""
    state = tree.state
    for new_node in range(first, end):
        copy(tree.root_state, state)

        # Select: go down through the nodes all of whose moves have been tried.
        node = ROOT
        while not state[OVER] and not _has_untried_move(tree, node):
            node = _select_child(tree, node)
            contract.play(rules, state, int(tree.nodes[node].action))

        # Expand: try one new move.
        if not state[OVER]:
            action = random_member(tree.untried[node], streams, index)
            _expand(rules, tree, node, new_node, action)
            node = new_node

        # Play out the rest of the game at random.
        while not state[OVER]:
            contract.play(rules, state, random_move(rules, state, streams, index))

        write_outcome(rules, state, tree.outcome)
        _back_up(tree, node)
    return _most_visited_action(tree)


@inline
def _has_untried_move(tree: _Tree, node: int) -> bool:
    """Return whether any of the node's moves has no child yet."""
    moves = 0
    for word in range(tree.untried.shape[1]):
        moves |= tree.untried[node, word]
    return moves != 0


@inline
def _select_child(tree: _Tree, parent: int) -> int:
    """Return the child with the highest upper confidence bound."""
    parent_visits = np.float32(tree.nodes[parent].visits)
    exploration = np.float32(EXPLORATION) * math.sqrt(math.log(parent_visits))

    best_child = NO_NODE
    best_bound = np.float32(-np.inf)
    child = tree.nodes[parent].first_child
    while child != NO_NODE:
        record = tree.nodes[np.uint32(child)]  # Unsigned, to save the test for a negative index.
        bound = record.mean_reward + exploration * record.uncertainty
        # These two lines compile to no branch, which would be hard to predict.
        best_child = child if bound > best_bound else best_child
        best_bound = max(best_bound, bound)
        child = record.next_sibling
    return best_child


@inline
def _expand(rules: Rules, tree: _Tree, parent: int, child: int, action: int) -> None:
    """Add `child` under `parent` for an untried `action`, and play that action in `tree.state`."""
    record = tree.nodes[child]
    record.mean_reward = 0
    record.visits = 0
    record.parent = parent
    record.first_child = NO_NODE
    record.action = action
    record.mover = tree.state[PLAYER]

    record.next_sibling = tree.nodes[parent].first_child
    tree.nodes[parent].first_child = child
    tree.untried[parent, action >> 6] ^= 1 << (action & 63)

    contract.play(rules, tree.state, action)
    write_legal_words(rules, tree.state, tree.untried[child])


@inline
def _back_up(tree: _Tree, node: int) -> None:
    """Count a visit with `tree.outcome` at `node`, and at each node above it."""
    while node != ROOT:
        record = tree.nodes[node]
        record.visits += 1
        record.mean_reward += (tree.outcome[record.mover] - record.mean_reward) / record.visits
        record.uncertainty = 1 / math.sqrt(record.visits)
        node = record.parent
    tree.nodes[ROOT].visits += 1


@inline
def _most_visited_action(tree: _Tree) -> int:
    """Return the action of the root's most visited child.

    The mean reward breaks ties. The children were added in random order, which breaks the rest.
    """
    child = tree.nodes[ROOT].first_child
    best_child = child
    while child != NO_NODE:
        record = tree.nodes[child]
        best = tree.nodes[best_child]
        if (record.visits, record.mean_reward) > (best.visits, best.mean_reward):
            best_child = child
        child = record.next_sibling
    return tree.nodes[best_child].action
