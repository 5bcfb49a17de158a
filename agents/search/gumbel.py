"""Gumbel search of a batch of positions, with one batched evaluation for each simulation.

The root halves its moves as in Gumbel search, and the nodes below it choose by PUCT. Nodes keep
only their likeliest moves, and results that the tree proves are backed up exactly.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...core.threads import stop_if_cancelled
from ...envs import Game, Positions
from ...envs.contract import PLAYER
from ...envs.jit import are_same_rules
from ...envs.kernels.calls import caller
from ..networks.base import Evaluate, NotFiniteError
from ..networks.kernels.evaluator import CompiledEvaluator
from ..networks.outputs import check_meaning, checked_arrays, looks_wrong
from . import steps
from .halving import Roots
from .steps import NOT_FINITE, Leaves, SearchResult, StepAddresses, Task
from .tree import NONE, Constants, Trees

LEAVES_BETWEEN_CHECKS = 100_000  # A compiled search returns to Python this often, for Ctrl-C.


class Line(NamedTuple):
    """A principal variation, which begins with one of the root's moves."""

    moves: list[int]
    values: np.ndarray
    """(seats,): the value of its first move, in seat order."""


class _Steps(NamedTuple):
    """The steps as Python functions, already given the rules, the trees and the leaves."""

    add_roots: Callable[[Task, int, int], int]
    advance: Callable[[np.ndarray, np.ndarray], int]
    write_results: Callable[[Task, int, int], int]


class GumbelSearch:
    """The memory for searching up to `capacity` positions at once. Each thread needs its own."""

    def __init__(
        self,
        game: Game,
        capacity: int,
        simulations: int,
        children: int,
        explore: bool,
        reward: str,
        constants: Constants,
    ) -> None:
        self.capacity = capacity
        self._game = game
        self._children = min(children, game.actions)
        self._reward = reward

        nodes = capacity * (simulations + 1)
        for_points = reward == "points"
        self._trees = Trees.allocate(game, nodes, self._children, for_points, constants)
        self._roots = Roots.allocate(game, capacity, self._children, simulations, explore)
        self._leaves = Leaves.allocate(game, capacity)

        # Every step takes `_memory` first. The examples give the types of its other arguments.
        self._memory = (game.rules, self._trees, self._roots, self._leaves)
        self._example_range = (Task.allocate(game, 0, self._children), 0, 0)
        self._example_outputs = (self._leaves.logits, self._leaves.values)
        self._addresses = StepAddresses(
            add_roots=steps.add_roots.address(*self._memory, *self._example_range),
            advance=steps.advance.address(*self._memory, *self._example_outputs),
            write_results=steps.write_results.address(*self._memory, *self._example_range),
        )

    def run(
        self, evaluate: Evaluate, positions: Positions, masks: np.ndarray, streams: np.ndarray
    ) -> SearchResult:
        """Search up to `capacity` unfinished positions, and return what was found in each.

        Args:
            masks: (positions, actions): the legal moves to choose among.
            streams: (positions,): random states, which are advanced in place.
        """
        task = Task.allocate(self._game, len(positions), self._children)
        task.states[:] = positions.states
        task.masks[:] = masks
        task.streams[:] = streams

        rules = self._game.rules
        if isinstance(evaluate, CompiledEvaluator) and are_same_rules(evaluate.rules, rules):
            self._run_compiled(evaluate, task)
        else:
            self._run_from_python(evaluate, task)

        streams[:] = task.streams
        return task.result

    def _run_compiled(self, evaluate: CompiledEvaluator, task: Task) -> None:
        count = len(task.states)
        chunk = max(1, LEAVES_BETWEEN_CHECKS // self._roots.simulations)
        for first in range(0, count, chunk):
            end = min(count, first + chunk)
            status = steps.search_compiled(
                *self._memory, self._addresses, evaluate.network, task, first, end
            )
            _raise_if_stopped(status)

    def _run_from_python(self, evaluate: Evaluate, task: Task) -> None:
        """Take the three steps, and call `evaluate` on the leaves of all trees in between."""
        game = self._game
        reward = self._reward
        count = len(task.states)
        root_masks = Positions(game, task.states).masks()
        waiting = self._steps.add_roots(task, 0, count)

        are_roots = True
        while waiting:
            leaves = Positions(game, self._leaves.states[:waiting].copy())
            logits, values = checked_arrays(evaluate(leaves), waiting, game, reward)
            waiting = self._steps.advance(logits, values)
            _raise_if_stopped(waiting)

            if are_roots and looks_wrong(logits, values, root_masks, reward):
                check_meaning(evaluate, game, reward, "the network")
            are_roots = False

        self._steps.write_results(task, 0, count)

    @cached_property
    def _steps(self) -> _Steps:
        """Bind the steps with no check of types, which would take longer than a small batch."""

        def bind(address: int, example: tuple[Any, ...]) -> Callable[..., int]:
            return partial(caller(address, *self._memory, *example), *self._memory)

        return _Steps(
            add_roots=bind(self._addresses.add_roots, self._example_range),
            advance=bind(self._addresses.advance, self._example_outputs),
            write_results=bind(self._addresses.write_results, self._example_range),
        )

    def lines(self) -> list[Line]:
        """Return the line after each visited move of the last run's first position."""
        trees = self._trees
        return [
            Line(_principal_variation(trees, edge), trees.values[edge["node"]].copy())
            for edge in _visited_edges(trees, node=0)
        ]


def _raise_if_stopped(status: int) -> None:
    """Raise an error if the search was cancelled, or a step met outputs that are not finite."""
    stop_if_cancelled()
    if status == NOT_FINITE:
        raise NotFiniteError


def _visited_edges(trees: Trees, node: int) -> list[Any]:
    edges = trees.edges[node, : trees.nodes[node]["children"]]
    return [edge for edge in edges if edge["node"] != NONE]


def _principal_variation(trees: Trees, edge: Any) -> list[int]:
    """Return an edge's move, and then the best move of each node below it."""
    moves = [int(edge["action"])]
    while replies := _visited_edges(trees, edge["node"]):
        edge = max(replies, key=partial(_edge_rank, trees, edge["node"]))
        moves.append(int(edge["action"]))
    return moves


def _edge_rank(trees: Trees, node: int, edge: Any) -> tuple[Any, ...]:
    """Order a node's edges: the one that proves it, then by visits, then by the mover's value."""
    values = trees.values[edge["node"]]
    proves_it = trees.nodes[edge["node"]]["proved"] and np.array_equal(values, trees.values[node])
    return proves_it, edge["visits"], values[trees.states[node, PLAYER]]
