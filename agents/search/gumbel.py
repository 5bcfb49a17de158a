"""Gumbel search for many games at once, with one batched evaluation for each simulation.

Danihelka, Guez, Schrittwieser and Silver, "Policy improvement by planning with Gumbel" (2022).
The root shares its simulations among a few moves by sequential halving. Two things are added:
nodes keep only their most likely children, and results that the tree proves are backed up exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.threads import stop_if_cancelled
from ...envs import Game, Positions, contract
from ...envs.contract import PLAYER, Rules
from ...envs.jit import entry, inline, kernel
from ...envs.kernels.bits import call_at, copy
from ...envs.kernels.moves import is_legal
from ...envs.kernels.outcomes import POINT_VALUE, reward_for
from ..networks.base import OUTPUTS, Evaluate, NotFiniteError
from ..networks.compiled.layers import Evaluator
from ..networks.devices import as_array
from .tree import (
    NONE,
    Trees,
    add_child,
    add_node,
    back_up,
    expand,
    improve_policy,
    mixed_value,
    select_child,
    value_weight,
)

# Bonuses in the ranking of the root's moves. Each outweighs all that follows it.
PROOF_BONUS = 1e12
CONTENDER_BONUS = 1e8

NOT_FINITE = -1
LEAVES_BETWEEN_CHECKS = 100_000  # For Ctrl-C.
GROUP = 48  # So many trees, and the weights that they use, stay in the cache of a core.

HALVING = np.dtype(
    [
        ("next_node", np.int64),
        ("simulations_left", np.int64),
        ("phases", np.int64),
        ("phase_length", np.int64),
        ("phase_done", np.int64),
        ("contenders", np.int64),
    ]
)


class SearchResult(NamedTuple):
    actions: np.ndarray
    """(positions,): the move to play."""
    candidates: np.ndarray
    """(positions, children): the moves that the root considered, padded with -1."""
    policy: np.ndarray
    """(positions, children): the improved policy over the candidates."""
    visits: np.ndarray
    """(positions, children): the simulations that went through each."""
    values: np.ndarray
    """(positions, seats): the value under that policy, in seat order."""


class _Task(NamedTuple):
    states: np.ndarray  # (positions, state_size)
    masks: np.ndarray  # (positions, actions)
    streams: np.ndarray  # (positions,)
    result: SearchResult


class _Addresses(NamedTuple):
    plant: int
    advance: int
    conclude: int


class _Roots(NamedTuple):
    halving: Any  # HALVING (games,)
    ranking: np.ndarray  # (games, children): the root's children, contenders first.
    scores: np.ndarray  # (children,): scratch space.
    masks: np.ndarray  # (games, actions)
    streams: np.ndarray  # (games,)
    waiting: np.ndarray  # (games,): the nodes that wait for the network, at the front,
    leaves: np.ndarray  # (games, state_size): and their states.
    logits: np.ndarray  # (games, actions): a compiled network's answers,
    values: np.ndarray  # (games, seats): in two parts.
    simulations: int
    value_scale: float
    explore: bool


class GumbelSearch:
    """Memory for searching up to `games` positions at once. Each thread needs its own.

    Args:
        children: The most moves that a node considers.
        value_scale: The paper's c_scale, for values from -1 to 1.
        explore: Whether the root gets Gumbel noise, as in self-play.
        for_points: Whether each seat plays for its own total. Values are then final totals.
    """

    def __init__(
        self,
        game: Game,
        games: int,
        simulations: int,
        *,
        children: int,
        value_scale: float,
        explore: bool,
        for_points: bool = False,
    ) -> None:
        children = min(children, game.actions)
        self._game, self.games = game, games
        self._trees = Trees.allocate(game, games * (simulations + 1), children, for_points)
        self._roots = _Roots(
            halving=np.zeros(games, HALVING),
            ranking=np.zeros((games, children), np.int64),
            scores=np.zeros(children),
            masks=np.zeros((games, game.actions), np.int8),
            streams=np.zeros(games, np.uint64),
            waiting=np.zeros(games, np.int64),
            leaves=np.zeros((games, game.state_size), np.int64),
            logits=np.zeros((games, game.actions), np.float32),
            values=np.zeros((games, game.seats), np.float32),
            simulations=simulations,
            value_scale=float(value_scale),
            explore=explore,
        )
        # The types never change, and checking them would take longer than a small batch does.
        own, roots, task = (game.rules, self._trees, self._roots), self._roots, self._task(0)
        self._advance = _advance.unchecked(*own, roots.logits, roots.values)
        self._addresses = _Addresses(
            plant=_plant.address(*own, task, 0, 0),
            advance=_advance.address(*own, roots.logits, roots.values),
            conclude=_conclude.address(*own, task, 0, 0),
        )

    def run(
        self, evaluate: Evaluate, positions: Positions, masks: np.ndarray, streams: np.ndarray
    ) -> SearchResult:
        """Search up to `games` unfinished positions, among the legal moves in `masks`."""
        game, count = self._game, len(positions)
        own, task = (game.rules, self._trees, self._roots), self._task(count)
        task.states[:], task.masks[:], task.streams[:] = positions.states, masks, streams
        if isinstance(evaluate, Evaluator) and evaluate.rules == game.rules:
            network = evaluate.address, evaluate.weights, evaluate.space
            run = max(1, LEAVES_BETWEEN_CHECKS // self._roots.simulations)
            for first in range(0, count, run):
                end = min(count, first + run)
                _go_on(_search(*own, self._addresses, *network, task, first, end))
        else:
            waiting = _plant(*own, task, 0, count)
            while _go_on(waiting):
                answer = evaluate(Positions(game, self._roots.leaves[:waiting].copy()))
                waiting = self._advance(*own, *_checked(answer, waiting, game))
            _conclude(*own, task, 0, count)
        streams[:] = task.streams
        return task.result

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
                return proves, child["visits"], values[trees.states[node, PLAYER]]

            onward = visited(node := edge["node"])
            return [int(edge["action"]), *(line(max(onward, key=merit)) if onward else [])]

        return [(line(edge), trees.values[edge["node"]].copy()) for edge in visited(0)]


def _go_on(waiting: int) -> bool:
    stop_if_cancelled()
    if waiting == NOT_FINITE:
        raise NotFiniteError
    return waiting > 0


def _checked(answer: Any, count: int, game: Game) -> list[np.ndarray]:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise ValueError(f"the network must give logits and values, not {type(answer).__name__}")
    arrays = [np.ascontiguousarray(as_array(each), np.float32) for each in answer]
    for what, array, width in zip(OUTPUTS, arrays, (game.actions, game.seats), strict=True):
        if array.shape != (count, width):
            raise ValueError(f"the network gave {what} of shape {array.shape}, not {count, width}")
    return arrays


@inline
def _root_of(roots: _Roots, game: int) -> int:
    return game * (roots.simulations + 1)


@entry
def _search(
    rules: Rules,
    trees: Trees,
    roots: _Roots,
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
        group = rules, trees, roots, task, start, min(end, start + GROUP)
        waiting = call_at(steps.plant, group)
        while waiting > 0:
            logits, values = roots.logits[:waiting], roots.values[:waiting]
            call_at(evaluate, (rules, weights, space, roots.leaves[:waiting], logits, values))
            waiting = call_at(steps.advance, (rules, trees, roots, logits, values))
        if waiting == NOT_FINITE:
            return NOT_FINITE
        call_at(steps.conclude, group)
    return 0


@entry
def _plant(rules: Rules, trees: Trees, roots: _Roots, task: _Task, first: int, end: int) -> int:
    """Start a tree for each of a run of the task's positions. Their roots wait for the network."""
    for game in range(end - first):
        copy(task.states[first + game], roots.leaves[game])
        copy(task.masks[first + game], roots.masks[game])
        roots.streams[game], roots.waiting[game] = task.streams[first + game], _root_of(roots, game)
        add_node(trees, roots.waiting[game], NONE, roots.leaves[game])
    return end - first


@entry
def _advance(
    rules: Rules, trees: Trees, roots: _Roots, logits: np.ndarray, values: np.ndarray
) -> int:
    """Take in the network's answers, find each game's next leaf, and return how many there are."""
    waiting = 0
    for row in range(len(logits)):
        node = roots.waiting[row]
        game, mover = node // (roots.simulations + 1), trees.states[node, PLAYER]
        if not _are_finite(rules, trees.states[node], logits[row], values[row]):
            return NOT_FINITE
        copy(logits[row], trees.logits[node])
        for places in range(rules.seats):
            seat = (mover + places) % rules.seats
            value = values[row, places]
            if trees.for_points:
                value += np.float32(POINT_VALUE * contract.total(rules, trees.states[node], seat))
            trees.estimates[node, seat] = trees.values[node, seat] = value
        back_up(trees, node)
        if trees.nodes[node].parent == NONE:
            _expand_root(rules, trees, roots, game)
        leaf = _next_leaf(rules, trees, roots, game)
        if leaf != NONE:
            roots.waiting[waiting] = leaf
            copy(trees.states[leaf], roots.leaves[waiting])
            waiting += 1
    return waiting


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


@inline
def _expand_root(rules: Rules, trees: Trees, roots: _Roots, game: int) -> None:
    root, halving, count = _root_of(roots, game), roots.halving[game], 0
    for action in range(rules.actions):
        if roots.masks[game, action]:
            trees.moves[count] = action
            count += 1
    expand(trees, root, count, roots.explore, roots.streams, game)
    for slot in range(trees.nodes[root].children):
        roots.ranking[game, slot] = slot
    halving.next_node, halving.simulations_left = root + 1, roots.simulations
    halving.contenders = min(trees.nodes[root].children, roots.simulations)
    halving.phases = 1
    while 1 << halving.phases < halving.contenders:
        halving.phases += 1
    _begin_phase(roots, game)


@inline
def _begin_phase(roots: _Roots, game: int) -> None:
    halving = roots.halving[game]
    visits_each = max(1, roots.simulations // (halving.phases * halving.contenders))
    halving.phase_length, halving.phase_done = visits_each * halving.contenders, 0


@inline
def _next_leaf(rules: Rules, trees: Trees, roots: _Roots, game: int) -> int:
    """Simulate until a new position needs the network, or return `NONE` if the search is over."""
    root, halving = _root_of(roots, game), roots.halving[game]
    while halving.simulations_left and not trees.nodes[root].proved:
        if halving.phase_done == halving.phase_length:
            _rank(rules, trees, roots, game)
            if halving.contenders > 2:
                halving.contenders = (halving.contenders + 1) // 2
            _begin_phase(roots, game)
        node, slot = root, roots.ranking[game, halving.phase_done % halving.contenders]
        halving.phase_done += 1
        halving.simulations_left -= 1

        child = trees.edges[node, slot].node
        while child != NONE and not trees.nodes[child].proved:
            node = child
            slot = select_child(rules, trees, node, roots.value_scale, roots.streams, game)
            child = trees.edges[node, slot].node
        if child == NONE:
            child = halving.next_node
            halving.next_node += 1
            add_child(rules, trees, node, slot, child)
        if not trees.nodes[child].proved:
            return child
        back_up(trees, child)
    return NONE


@kernel
def _rank(rules: Rules, trees: Trees, roots: _Roots, game: int) -> None:
    """Sort the root's children by noisy logit plus σ(value), but let proofs overrule that."""
    root, ranking, scores = _root_of(roots, game), roots.ranking[game], roots.scores
    mover, weight = trees.states[root, PLAYER], value_weight(trees, root, roots.value_scale)
    loss = np.float32(reward_for(0.0, rules.sides))
    for count in range(trees.nodes[root].children):
        slot, place = ranking[count], count
        child = trees.edges[root, slot].node
        value = mixed_value(trees, root, mover) if child == NONE else trees.values[child, mover]
        score = trees.edges[root, slot].noisy_logit + weight * value
        if count < roots.halving[game].contenders:
            score += CONTENDER_BONUS
        if child != NONE and trees.nodes[child].proved:
            if trees.nodes[root].proved:
                score += PROOF_BONUS * (value - loss)
            elif value == loss and not trees.for_points:
                score -= PROOF_BONUS
        while place > 0 and scores[place - 1] < score:
            ranking[place], scores[place] = ranking[place - 1], scores[place - 1]
            place -= 1
        ranking[place], scores[place] = slot, score


@entry
def _conclude(rules: Rules, trees: Trees, roots: _Roots, task: _Task, first: int, end: int) -> int:
    result = task.result
    for game in range(end - first):
        root, row = _root_of(roots, game), first + game
        _rank(rules, trees, roots, game)
        result.actions[row] = trees.edges[root, roots.ranking[game, 0]].action
        improve_policy(trees, root, roots.value_scale)
        for slot in range(trees.nodes[root].children):
            result.candidates[row, slot] = trees.edges[root, slot].action
            result.policy[row, slot] = trees.policy[slot]
            if trees.edges[root, slot].node != NONE:
                result.visits[row, slot] = trees.nodes[trees.edges[root, slot].node].visits
        for seat in range(rules.seats):
            unvisited = mixed_value(trees, root, seat)
            for slot in range(trees.nodes[root].children):
                child = trees.edges[root, slot].node
                value = unvisited if child == NONE else trees.values[child, seat]
                result.values[row, seat] += trees.policy[slot] * value
        if trees.nodes[root].proved:
            copy(trees.values[root], result.values[row])
        task.streams[row] = roots.streams[game]
    return 0
