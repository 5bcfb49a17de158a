"""The root of a search, which shares its simulations among a few moves by sequential halving.

Danihelka, Guez, Schrittwieser and Silver, "Policy improvement by planning with Gumbel" (2022).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs import Game
from ...envs.contract import PLAYER, Rules
from ...envs.jit import inline
from ...envs.kernels.outcomes import reward_for
from .tree import (
    NONE,
    Trees,
    add_child,
    back_up,
    expand,
    is_proved_loss,
    prove_win_in_one,
    select_child,
)

# Bonuses in the ranking of the root's moves. Each outweighs all that follows it.
PROOF_BONUS = 1e12
CONTENDER_BONUS = 1e8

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


class Roots(NamedTuple):
    halving: Any  # HALVING (games,)
    ranking: np.ndarray  # (games, children): the root's children, contenders first.
    scores: np.ndarray  # (children,): scratch space.
    masks: np.ndarray  # (games, actions)
    streams: np.ndarray  # (games,)
    simulations: int
    explore: bool

    @staticmethod
    def allocate(game: Game, games: int, children: int, simulations: int, explore: bool) -> "Roots":
        return Roots(
            halving=np.zeros(games, HALVING),
            ranking=np.zeros((games, children), np.int64),
            scores=np.zeros(children),
            masks=np.zeros((games, game.actions), np.int8),
            streams=np.zeros(games, np.uint64),
            simulations=simulations,
            explore=explore,
        )


@inline
def root_of(roots: Roots, game: int) -> int:
    return game * (roots.simulations + 1)


@inline
def expand_root(rules: Rules, trees: Trees, roots: Roots, game: int) -> None:
    root, halving, count = root_of(roots, game), roots.halving[game], 0
    for action in range(rules.actions):
        if roots.masks[game, action]:
            trees.moves[count] = action
            count += 1
    expand(trees, root, count, roots.explore, roots.streams, game)
    for slot in range(trees.nodes[root].children):
        roots.ranking[game, slot] = slot
    trees.by_hash[root : root_of(roots, game + 1)] = NONE
    halving.next_node, halving.simulations_left = root + 1, roots.simulations
    halving.contenders = min(trees.nodes[root].children, roots.simulations)
    halving.phases = 1
    while 1 << halving.phases < halving.contenders:
        halving.phases += 1
    _begin_phase(roots, game)


@inline
def _begin_phase(roots: Roots, game: int) -> None:
    halving = roots.halving[game]
    visits_each = max(1, roots.simulations // (halving.phases * halving.contenders))
    halving.phase_length, halving.phase_done = visits_each * halving.contenders, 0


@inline
def next_leaf(rules: Rules, trees: Trees, roots: Roots, game: int) -> int:
    """Simulate until a new position needs the network, or return `NONE` if the search is over."""
    root, halving = root_of(roots, game), roots.halving[game]
    by_hash = trees.by_hash[root : root_of(roots, game + 1)]
    while halving.simulations_left and not trees.nodes[root].proved:
        if halving.phase_done == halving.phase_length:
            rank(rules, trees, roots, game)
            if halving.contenders > 2:
                halving.contenders = (halving.contenders + 1) // 2
            _begin_phase(roots, game)
        node, slot = root, roots.ranking[game, halving.phase_done % halving.contenders]
        halving.phase_done += 1
        halving.simulations_left -= 1

        while True:
            edge = trees.edges[node, slot]
            edge.visits += 1
            if edge.node == NONE:
                edge.node = add_child(rules, trees, by_hash, node, slot, halving.next_node)
                halving.next_node += edge.node == halving.next_node
            child = trees.nodes[edge.node]
            child.parent, node = node, edge.node
            if child.proved:
                break
            if not child.visits:
                # Only in self-play: the scorecard's opponents must search as they always did.
                if roots.explore and prove_win_in_one(rules, trees, node):
                    break
                return node
            slot = select_child(rules, trees, node, roots.streams, game)
        back_up(trees, node)
    return NONE


@inline
def rank(rules: Rules, trees: Trees, roots: Roots, game: int) -> None:
    """Sort the root's children by noisy logit plus σ(value), but let proofs overrule that."""
    root, ranking, scores = root_of(roots, game), roots.ranking[game], roots.scores
    mover, weight = trees.states[root, PLAYER], _value_weight(trees, root)
    loss = np.float32(reward_for(0.0, rules.sides))
    for count in range(trees.nodes[root].children):
        slot, place = ranking[count], count
        child, value = trees.edges[root, slot].node, completed_value(trees, root, slot, mover)
        score = trees.edges[root, slot].noisy_logit + weight * value
        if count < roots.halving[game].contenders:
            score += CONTENDER_BONUS
        if child != NONE and trees.nodes[child].proved:
            if trees.nodes[root].proved:
                score += PROOF_BONUS * (value - loss)
            elif is_proved_loss(rules, trees, child, mover):
                score -= PROOF_BONUS
        while place > 0 and scores[place - 1] < score:
            ranking[place], scores[place] = ranking[place - 1], scores[place - 1]
            place -= 1
        ranking[place], scores[place] = slot, score


@inline
def _value_weight(trees: Trees, root: int) -> float:
    """The slope of the paper's σ, which turns values into logits: it grows with the visits."""
    most_visits = 0
    for slot in range(trees.nodes[root].children):
        most_visits = max(most_visits, trees.edges[root, slot].visits)
    return (trees.constants.c_visit + most_visits) * trees.constants.value_scale


@inline
def completed_value(trees: Trees, root: int, slot: int, seat: int) -> float:
    """A move's value. If it has no visits: the network's for the root, mixed with the others'."""
    child = trees.edges[root, slot].node
    if child != NONE:
        return trees.values[child, seat]
    mass = weighted = 0.0
    for edge in trees.edges[root, : trees.nodes[root].children]:
        if edge.node != NONE:
            mass += edge.prior
            weighted += edge.prior * trees.values[edge.node, seat]
    below = trees.nodes[root].visits - 1
    return (trees.estimates[root, seat] + (below * weighted / mass if below else 0)) / (below + 1)


@inline
def improve_policy(trees: Trees, root: int, policy: np.ndarray) -> None:
    """Write softmax(logits + σ(completed values)), over the root's children, to `policy`."""
    mover, children = trees.states[root, PLAYER], trees.nodes[root].children
    weight = _value_weight(trees, root)
    highest, total = np.float32(-np.inf), np.float32(0)
    for slot in range(children):
        value = completed_value(trees, root, slot, mover)
        policy[slot] = trees.edges[root, slot].logit + weight * value
        highest = max(highest, policy[slot])
    for slot in range(children):
        policy[slot] = math.exp(max(policy[slot] - highest, np.float32(-60)))
        total += policy[slot]
    for slot in range(children):
        policy[slot] /= total
