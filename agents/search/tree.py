"""Search trees for many games at once, and the kernels that act on single nodes.

Values are vectors with an entry for each seat, and whoever moves looks at their own.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs import Game, contract
from ...envs.contract import OVER, PLAYER, Rules
from ...envs.jit import inline, kernel
from ...envs.kernels.bits import copy
from ...envs.kernels.moves import list_moves
from ...envs.kernels.outcomes import POINT_VALUE, write_outcome
from ...envs.kernels.randomness import random_fraction

NONE = -1
VISIT_OFFSET = 50  # The paper's c_visit.
TIE_BREAK = 1e-4  # Noise on the logits that orders equal moves and little else.

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("visits", np.int32),
        ("children", np.int32),  # 0 until the node is first passed through.
        ("complete", np.bool_),  # Whether every legal move is among the children.
        ("proved", np.bool_),  # Whether the value is exact.
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("node", np.int32),
        ("logit", np.float32),
        ("prior", np.float32),
        ("noisy_logit", np.float32),
    ],
    align=True,
)


class Trees(NamedTuple):
    """Game `g` owns an equal run of nodes, of which the first is its root."""

    nodes: Any  # NODE (nodes,)
    edges: Any  # EDGE (nodes, children)
    states: np.ndarray  # (nodes, state_size)
    logits: np.ndarray  # (nodes, actions): from the network.
    estimates: np.ndarray  # (nodes, seats): from the network.
    values: np.ndarray  # (nodes, seats): the mean over all visits, or the proved value.
    moves: np.ndarray  # (actions,): scratch space.
    policy: np.ndarray  # (children,): what `improve_policy` found.
    for_points: bool  # Whether values are final totals, in `POINT_VALUE`s, rather than outcomes.

    @staticmethod
    def node_bytes(game: Game, children: int) -> int:
        one: Any = Trees.allocate(game, 1, min(children, game.actions))
        return sum(array.nbytes for array in one[: one._fields.index("moves")])

    @staticmethod
    def allocate(game: Game, nodes: int, children: int, for_points: bool = False) -> "Trees":
        return Trees(
            nodes=np.zeros(nodes, NODE),
            edges=np.zeros((nodes, children), EDGE),
            states=np.zeros((nodes, game.state_size), np.int64),
            logits=np.zeros((nodes, game.actions), np.float32),
            estimates=np.zeros((nodes, game.seats), np.float32),
            values=np.zeros((nodes, game.seats), np.float32),
            moves=np.zeros(game.actions, np.int64),
            policy=np.zeros(children, np.float32),
            for_points=for_points,
        )


@inline
def add_node(trees: Trees, node: int, parent: int, state: np.ndarray) -> None:
    record = trees.nodes[node]
    record.parent, record.visits, record.children, record.proved = parent, 0, 0, False
    copy(state, trees.states[node])


@inline
def add_child(rules: Rules, trees: Trees, parent: int, slot: int, node: int) -> None:
    """Make `node` the position after one of its parent's moves. A finished game is proved."""
    add_node(trees, node, parent, trees.states[parent])
    trees.edges[parent, slot].node = node
    contract.play(rules, trees.states[node], trees.edges[parent, slot].action)
    if trees.states[node, OVER]:
        write_outcome(rules, trees.states[node], trees.values[node])
        for seat in range(rules.seats if trees.for_points else 0):
            trees.values[node, seat] = POINT_VALUE * contract.total(rules, trees.states[node], seat)
        trees.nodes[node].proved = True


@kernel
def expand(
    trees: Trees, node: int, count: int, gumbel: bool, streams: np.ndarray, game: int
) -> None:
    """Make the best of the first `count` of `trees.moves` the node's children, best first.

    With Gumbel noise, that draws them from the policy without replacement.
    """
    edges, kept = trees.edges[node], 0
    for move in trees.moves[:count]:
        draw = random_fraction(streams, game)
        noise = -math.log(-math.log(draw)) if gumbel else TIE_BREAK * draw
        noisy_logit = trees.logits[node, move] + noise
        if kept < len(edges):
            kept += 1
        elif not noisy_logit > edges[kept - 1].noisy_logit:
            continue
        slot = kept - 1
        while slot > 0 and edges[slot - 1].noisy_logit < noisy_logit:
            edges[slot].action = edges[slot - 1].action
            edges[slot].noisy_logit = edges[slot - 1].noisy_logit
            slot -= 1
        edges[slot].action, edges[slot].noisy_logit = move, noisy_logit

    highest, total = -np.inf, 0.0
    for slot in range(kept):
        edges[slot].node, edges[slot].logit = NONE, trees.logits[node, edges[slot].action]
        highest = max(highest, edges[slot].logit)
    for slot in range(kept):
        edges[slot].prior = math.exp(np.float32(max(edges[slot].logit - highest, -60)))
        total += edges[slot].prior
    for slot in range(kept):
        edges[slot].prior /= total
    trees.nodes[node].children, trees.nodes[node].complete = kept, kept == count


@inline
def value_weight(trees: Trees, node: int, value_scale: float) -> float:
    """The slope of the paper's σ, which turns values into logits: it grows with the visits."""
    most_visits = 0
    for slot in range(trees.nodes[node].children):
        child = trees.edges[node, slot].node
        if child != NONE:
            most_visits = max(most_visits, trees.nodes[child].visits)
    return (VISIT_OFFSET + most_visits) * value_scale


@inline
def mixed_value(trees: Trees, node: int, seat: int) -> float:
    """The value assumed for unvisited moves: the network's, mixed with the visited moves'."""
    mass = weighted = 0.0
    for slot in range(trees.nodes[node].children):
        edge = trees.edges[node, slot]
        if edge.node != NONE:
            mass += edge.prior
            weighted += edge.prior * trees.values[edge.node, seat]
    below = trees.nodes[node].visits - 1
    return (trees.estimates[node, seat] + (below * weighted / mass if below else 0)) / (below + 1)


@inline
def improve_policy(trees: Trees, node: int, value_scale: float) -> None:
    """Write softmax(logits + σ(completed values)), over the node's children, to `trees.policy`."""
    mover, children = trees.states[node, PLAYER], trees.nodes[node].children
    weight, unvisited = value_weight(trees, node, value_scale), mixed_value(trees, node, mover)
    policy, highest, total = trees.policy, np.float32(-np.inf), np.float32(0)
    for slot in range(children):
        edge = trees.edges[node, slot]
        value = unvisited if edge.node == NONE else trees.values[edge.node, mover]
        policy[slot] = edge.logit + weight * value
        highest = max(highest, policy[slot])
    for slot in range(children):
        policy[slot] = math.exp(max(policy[slot] - highest, np.float32(-60)))
        total += policy[slot]
    for slot in range(children):
        policy[slot] /= total


@inline
def select_child(
    rules: Rules, trees: Trees, node: int, value_scale: float, streams: np.ndarray, game: int
) -> int:
    """Below the root: the child whose share of visits lags furthest behind the improved policy."""
    if not trees.nodes[node].children:
        count = list_moves(rules, trees.states[node], False, trees.moves)
        expand(trees, node, count, False, streams, game)
        return 0
    improve_policy(trees, node, value_scale)
    chosen, largest_lag = 0, -np.inf
    for slot in range(trees.nodes[node].children):
        child = trees.edges[node, slot].node
        visits = 0 if child == NONE else trees.nodes[child].visits
        lag = trees.policy[slot] - visits / trees.nodes[node].visits
        if lag > largest_lag:
            chosen, largest_lag = slot, lag
    return chosen


@inline
def _try_to_prove(trees: Trees, node: int) -> bool:
    """A node is proved by one child that is a sure win for its mover, or by all of them."""
    mover, best, all_proved = trees.states[node, PLAYER], NONE, trees.nodes[node].complete
    for slot in range(trees.nodes[node].children):
        child = trees.edges[node, slot].node
        if child == NONE or not trees.nodes[child].proved:
            all_proved = False
        elif best == NONE or trees.values[child, mover] > trees.values[best, mover]:
            best = child
    is_won = best != NONE and trees.values[best, mover] == 1 and not trees.for_points
    if best == NONE or not (all_proved or is_won):
        return False
    copy(trees.values[best], trees.values[node])
    trees.nodes[node].proved = True
    return True


@kernel
def back_up(trees: Trees, leaf: int) -> None:
    """Count a visit to `leaf`, and pass its value, and any proof, up to the root."""
    trees.nodes[leaf].visits += 1
    proving, node = trees.nodes[leaf].proved, trees.nodes[leaf].parent
    while node != NONE:
        trees.nodes[node].visits += 1
        proving = proving and _try_to_prove(trees, node)
        if proving:
            leaf = node
        else:
            for seat in range(trees.values.shape[1]):
                error = trees.values[leaf, seat] - trees.values[node, seat]
                trees.values[node, seat] += error / trees.nodes[node].visits
        node = trees.nodes[node].parent
