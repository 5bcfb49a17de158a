"""Gumbel search for many games at once, with one batched evaluation for each simulation.

The root halves its moves as in Gumbel search, and the nodes below it choose by PUCT. Nodes keep
only their most likely children, and results that the tree proves are backed up exactly.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.threads import stop_if_cancelled
from ...envs import Game, Positions, contract
from ...envs.contract import PLAYER, Rules
from ...envs.jit import entry, inline, routine
from ...envs.kernels.bits import copy
from ...envs.kernels.calls import call_at, caller
from ...envs.kernels.moves import is_legal
from ...envs.kernels.outcomes import POINT_VALUE
from ..networks.base import Evaluate, NotFiniteError
from ..networks.compiled.layers import CompiledEvaluator
from ..networks.outputs import check_meaning, checked_arrays, looks_wrong
from .halving import Roots, completed_value, expand_root, improve_policy, next_leaf, rank, root_of
from .tree import NONE, Constants, Trees, add_node, back_up

NOT_FINITE = -1
LEAVES_BETWEEN_CHECKS = 100_000  # For Ctrl-C.
GROUP = 48  # So many trees, and the weights that they use, stay in the cache of a core.


class SearchResult(NamedTuple):
    """The arrays of `Found`, in its order."""

    actions: np.ndarray  # (positions,)
    values: np.ndarray  # (positions, seats), the mover's first.
    candidates: np.ndarray  # (positions, children)
    policy: np.ndarray  # (positions, children)
    visits: np.ndarray  # (positions, children)
    q_values: np.ndarray  # (positions, children, seats), the mover's first.


class _Task(NamedTuple):
    states: np.ndarray  # (positions, state_size)
    masks: np.ndarray  # (positions, actions)
    streams: np.ndarray  # (positions,)
    result: SearchResult


class _Addresses(NamedTuple):
    add_roots: int
    advance: int
    write_results: int


class _Leaves(NamedTuple):
    """What waits for the network, at the front of each array."""

    nodes: np.ndarray  # (games,)
    states: np.ndarray  # (games, state_size)
    logits: np.ndarray  # (games, actions): a compiled network's answers,
    values: np.ndarray  # (games, seats): in two parts.


class GumbelSearch:
    """Memory for searching up to `games` positions at once. Each thread needs its own."""

    def __init__(
        self,
        game: Game,
        games: int,
        simulations: int,
        children: int,
        explore: bool,
        for_points: bool,
        constants: Constants,
    ) -> None:
        children = min(children, game.actions)
        self._game, self.games = game, games
        nodes = games * (simulations + 1)
        self._trees = Trees.allocate(game, nodes, children, for_points, constants)
        self._roots = Roots.allocate(game, games, children, simulations, explore)
        self._leaves = leaves = _Leaves(
            nodes=np.zeros(games, np.int64),
            states=np.zeros((games, game.state_size), np.int64),
            logits=np.zeros((games, game.actions), np.float32),
            values=np.zeros((games, game.seats), np.float32),
        )
        self._own = own = game.rules, self._trees, self._roots, leaves
        task = self._task(0)
        self._addresses = _Addresses(
            add_roots=_add_roots.address(*own, task, 0, 0),
            advance=_advance.address(*own, leaves.logits, leaves.values),
            write_results=_write_results.address(*own, task, 0, 0),
        )

    def run(
        self, evaluate: Evaluate, positions: Positions, masks: np.ndarray, streams: np.ndarray
    ) -> SearchResult:
        """Search up to `games` unfinished positions, among the legal moves in `masks`."""
        game, count = self._game, len(positions)
        own, task = self._own, self._task(count)
        task.states[:], task.masks[:], task.streams[:] = positions.states, masks, streams
        if isinstance(evaluate, CompiledEvaluator) and evaluate.rules == game.rules:
            network = evaluate.address, evaluate.weights, evaluate.space
            run = max(1, LEAVES_BETWEEN_CHECKS // self._roots.simulations)
            for first in range(0, count, run):
                end = min(count, first + run)
                _go_on(_search(*own, self._addresses, *network, task, first, end))
        else:
            add_roots, advance, write_results = self._steps
            waiting = add_roots(*own, task, 0, count)
            reward = "points" if self._trees.for_points else "outcome"
            are_roots = True
            while _go_on(waiting):
                answer = evaluate(Positions(game, self._leaves.states[:waiting].copy()))
                logits, values = checked_arrays(answer, waiting, game, reward)
                is_odd = are_roots and looks_wrong(logits, values, positions.masks())
                waiting = advance(*own, logits, values)
                if is_odd:
                    check_meaning(evaluate, game, reward, "the network")
                are_roots = False
            write_results(*own, task, 0, count)
        streams[:] = task.streams
        return task.result

    @cached_property
    def _steps(self) -> list[Callable[..., int]]:
        """For Python. Checking the types would take longer than a small batch does."""
        run, answers = (self._task(0), 0, 0), (self._leaves.logits, self._leaves.values)
        steps = zip(self._addresses, (run, answers, run), strict=True)
        return [caller(address, *self._own, *rest) for address, rest in steps]

    def _task(self, count: int) -> _Task:
        game, children = self._game, self._roots.ranking.shape[1]
        return _Task(
            states=np.empty((count, game.state_size), np.int64),
            masks=np.empty((count, game.actions), np.int8),
            streams=np.empty(count, np.uint64),
            result=SearchResult(
                actions=np.empty(count, np.int64),
                candidates=np.full((count, children), NONE, np.int16),
                policy=np.zeros((count, children), np.float32),
                visits=np.zeros((count, children), np.int32),
                values=np.zeros((count, game.seats), np.float32),
                q_values=np.zeros((count, children, game.seats), np.float32),
            ),
        )

    def lines(self) -> list[tuple[list[int], np.ndarray]]:
        """For each visited move of the last run's first position: its line, and each seat's value.

        A line follows a proved node's best child, and otherwise the most visited one.
        """
        trees = self._trees

        def visited(node: int) -> list[Any]:
            edges = trees.edges[node, : trees.nodes[node]["children"]]
            return [edge for edge in edges if edge["node"] != NONE]

        def line(edge: Any) -> list[int]:
            def merit(below: Any) -> tuple[Any, ...]:
                child, values = trees.nodes[below["node"]], trees.values[below["node"]]
                proves = child["proved"] and np.array_equal(values, trees.values[node])
                return proves, below["visits"], values[trees.states[node, PLAYER]]

            onward = visited(node := edge["node"])
            return [int(edge["action"]), *(line(max(onward, key=merit)) if onward else [])]

        return [(line(edge), trees.values[edge["node"]].copy()) for edge in visited(0)]


def _go_on(waiting: int) -> bool:
    stop_if_cancelled()
    if waiting == NOT_FINITE:
        raise NotFiniteError
    return waiting > 0


@entry
def _search(
    rules: Rules,
    trees: Trees,
    roots: Roots,
    leaves: _Leaves,
    steps: _Addresses,
    evaluate: int,
    weights: Any,
    space: Any,
    task: _Task,
    first: int,
    end: int,
) -> int:
    """Whole searches with a compiled network, which is at `evaluate`, and so without the GIL."""
    for start in range(first, end, GROUP):
        group = rules, trees, roots, leaves, task, start, min(end, start + GROUP)
        waiting = call_at(steps.add_roots, group)
        while waiting > 0:
            logits, values = leaves.logits[:waiting], leaves.values[:waiting]
            call_at(evaluate, (rules, weights, space, leaves.states[:waiting], logits, values))
            waiting = call_at(steps.advance, (rules, trees, roots, leaves, logits, values))
        if waiting == NOT_FINITE:
            return NOT_FINITE
        call_at(steps.write_results, group)
    return 0


@routine
def _add_roots(
    rules: Rules, trees: Trees, roots: Roots, leaves: _Leaves, task: _Task, first: int, end: int
) -> int:
    """Start a tree for each of a run of the task's positions. Their roots wait for the network."""
    for game in range(end - first):
        copy(task.states[first + game], leaves.states[game])
        copy(task.masks[first + game], roots.masks[game])
        roots.streams[game], leaves.nodes[game] = task.streams[first + game], root_of(roots, game)
        add_node(trees, leaves.nodes[game], NONE, leaves.states[game])
    return end - first


@routine
def _advance(
    rules: Rules,
    trees: Trees,
    roots: Roots,
    leaves: _Leaves,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    """Take in the network's answers, find each game's next leaf, and return how many there are."""
    waiting = 0
    for row in range(len(logits)):
        node = leaves.nodes[row]
        game, mover = node // (roots.simulations + 1), trees.states[node, PLAYER]
        if not _are_finite(rules, trees.states[node], logits[row], values[row]):
            return NOT_FINITE
        copy(logits[row], trees.logits[node])
        for places in range(rules.seats):
            seat = (mover + places) % rules.seats
            value = values[row, places] + _points_made(rules, trees, node, seat)
            trees.estimates[node, seat] = trees.values[node, seat] = value
        back_up(trees, node)
        if trees.nodes[node].parent == NONE:
            expand_root(rules, trees, roots, game)
        leaf = next_leaf(rules, trees, roots, game)
        if leaf != NONE:
            leaves.nodes[waiting] = leaf
            copy(trees.states[leaf], leaves.states[waiting])
            waiting += 1
    return waiting


@inline
def _points_made(rules: Rules, trees: Trees, node: int, seat: int) -> np.float32:
    """A tree's values count these, and a network's do not."""
    points = contract.total(rules, trees.states[node], seat) if trees.for_points else 0
    return np.float32(POINT_VALUE * points)


@inline
def _are_finite(rules: Rules, state: np.ndarray, logits: np.ndarray, values: np.ndarray) -> bool:
    """The logit of an illegal move may be anything."""
    faults = 0
    for action in range(len(logits)):  # No branch, since there are nearly never any.
        faults += not math.isfinite(logits[action])
    for action in range(len(logits) if faults else 0):
        faults -= not (math.isfinite(logits[action]) or is_legal(rules, state, action))
    for seat in range(len(values)):
        faults += not math.isfinite(values[seat])
    return faults == 0


@routine
def _write_results(
    rules: Rules, trees: Trees, roots: Roots, leaves: _Leaves, task: _Task, first: int, end: int
) -> int:
    result = task.result
    for game in range(end - first):
        root, row = root_of(roots, game), first + game
        rank(rules, trees, roots, game)
        result.actions[row] = trees.edges[root, roots.ranking[game, 0]].action
        improve_policy(trees, root, result.policy[row])
        for slot in range(trees.nodes[root].children):
            result.candidates[row, slot] = trees.edges[root, slot].action
            result.visits[row, slot] = trees.edges[root, slot].visits
        for place in range(rules.seats):
            seat = (trees.states[root, PLAYER] + place) % rules.seats
            made = _points_made(rules, trees, root, seat)
            for slot in range(trees.nodes[root].children):
                value = completed_value(trees, root, slot, seat)
                result.q_values[row, slot, place] = value - made
                result.values[row, place] += result.policy[row, slot] * value
            if trees.nodes[root].proved:
                result.values[row, place] = trees.values[root, seat]
            result.values[row, place] -= made
        task.streams[row] = roots.streams[game]
    return 0
