"""UCT with random playouts (Kocsis and Szepesvári, 2006).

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

C_UCT = 2.0  # For rewards from -1 to 1.
SIMULATIONS_BETWEEN_CHECKS = 10_000

ROOT = 0
NONE = 0  # The root is nobody's child.

NODE = np.dtype(
    [
        ("mean", np.float32),
        ("doubt", np.float32),  # 1 / sqrt(visits)
        ("visits", np.int32),
        ("parent", np.int32),
        ("first_child", np.int32),
        ("next_sibling", np.int32),
        ("action", np.int32),
        ("mover", np.int32),  # The seat that made `action`.
    ]
)


class _Tree(NamedTuple):
    nodes: Any  # NODE (simulations + 1,)
    untried: np.ndarray  # (simulations + 1, move_words): the moves that have no child yet.
    root: np.ndarray  # (state_size,)
    state: np.ndarray  # (state_size,): scratch space.
    outcome: np.ndarray  # (seats,): scratch space.


class MonteCarloAgent(BatchAgent):
    """Plays the move that its search visited most."""

    chunk_size = 16

    def __init__(self, name: str, game: Game, seed: int | None, simulations: int) -> None:
        super().__init__(name, game, seed)
        self.simulations = simulations

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        game, nodes = self.game, self.simulations + 1
        tree = _Tree(
            nodes=np.empty(nodes, NODE),
            untried=np.empty((nodes, move_words(game.rules)), np.int64),
            root=np.empty(game.state_size, np.int64),
            state=np.empty(game.state_size, np.int64),
            outcome=np.empty(game.seats),
        )
        actions = np.empty(len(positions), np.int64)
        for index, state in enumerate(positions.states):
            _add_root(game.rules, tree, state, masks[index])
            for first in range(1, nodes, SIMULATIONS_BETWEEN_CHECKS):
                stop_if_cancelled()
                end = min(nodes, first + SIMULATIONS_BETWEEN_CHECKS)
                actions[index] = _simulate(game.rules, tree, first, end, streams, index)
        return actions


@entry
def _add_root(rules: Rules, tree: _Tree, state: np.ndarray, mask: np.ndarray) -> None:
    copy(state, tree.root)
    tree.nodes[ROOT].visits, tree.nodes[ROOT].first_child = 0, NONE
    for word in range(tree.untried.shape[1]):
        tree.untried[ROOT, word] = 0
    for action in range(rules.actions):
        tree.untried[ROOT, action >> 6] |= int(mask[action] != 0) << (action & 63)


@entry
def _simulate(
    rules: Rules, tree: _Tree, first: int, end: int, streams: np.ndarray, index: int
) -> int:
    """Run simulations `first` to `end`, each with the node of its number; return the move."""
    state = tree.state
    for spare in range(first, end):
        copy(tree.root, state)
        node = ROOT
        while not state[OVER] and not _has_untried(tree, node):
            node = _most_promising(tree, node)
            contract.play(rules, state, int(tree.nodes[node].action))
        if not state[OVER]:
            _add_child(rules, tree, node, spare, random_member(tree.untried[node], streams, index))
            node = spare
        while not state[OVER]:
            contract.play(rules, state, random_move(rules, state, streams, index))
        write_outcome(rules, state, tree.outcome)
        _back_up(tree, node)
    return _most_visited(tree)


@inline
def _has_untried(tree: _Tree, node: int) -> bool:
    moves = 0
    for word in range(tree.untried.shape[1]):
        moves |= tree.untried[node, word]
    return moves != 0


@inline
def _most_promising(tree: _Tree, node: int) -> int:
    weight = np.float32(C_UCT) * math.sqrt(math.log(np.float32(tree.nodes[node].visits)))
    best, highest, child = NONE, np.float32(-np.inf), tree.nodes[node].first_child
    while child != NONE:
        record = tree.nodes[np.uint32(child)]
        bound = record.mean + weight * record.doubt
        best, highest = child if bound > highest else best, max(highest, bound)
        child = record.next_sibling
    return best


@inline
def _add_child(rules: Rules, tree: _Tree, parent: int, child: int, action: int) -> None:
    record = tree.nodes[child]
    record.mean, record.visits, record.parent, record.first_child = 0, 0, parent, NONE
    record.action, record.mover = action, tree.state[PLAYER]
    record.next_sibling = tree.nodes[parent].first_child
    tree.nodes[parent].first_child = child
    tree.untried[parent, action >> 6] ^= 1 << (action & 63)
    contract.play(rules, tree.state, action)
    write_legal_words(rules, tree.state, tree.untried[child])


@inline
def _back_up(tree: _Tree, node: int) -> None:
    while node != ROOT:
        record = tree.nodes[node]
        record.visits += 1
        record.mean += (tree.outcome[record.mover] - record.mean) / record.visits
        record.doubt = 1 / math.sqrt(record.visits)
        node = record.parent
    tree.nodes[ROOT].visits += 1


@inline
def _most_visited(tree: _Tree) -> int:
    """The mean breaks ties. Children were added in random order, which breaks the rest."""
    best = child = tree.nodes[ROOT].first_child
    while child != NONE:
        record, leader = tree.nodes[child], tree.nodes[best]
        if (record.visits, record.mean) > (leader.visits, leader.mean):
            best = child
        child = record.next_sibling
    return tree.nodes[best].action
