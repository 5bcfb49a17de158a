"""Search trees for many games at once, and the kernels that act on single nodes.

Values are vectors with an entry for each seat, and whoever moves looks at their own. Lines that
meet share one node. So an edge counts its own visits, and a node's value is worked out afresh from
its children's, as in David Wu's "Monte-Carlo Graph Search from First Principles".
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs import Game, contract
from ...envs.contract import OVER, PLAYER, Rules
from ...envs.jit import inline
from ...envs.kernels.bits import are_equal, copy, shift_down
from ...envs.kernels.moves import list_moves
from ...envs.kernels.outcomes import POINT_VALUE, reward_for, write_outcome
from ...envs.kernels.randomness import hash_state, random_fraction

NONE = -1
TIE_BREAK = 1e-4  # Noise on the logits that orders equal moves and little else.
RULED_OUT = 1e6  # A move whose logit is this far below the best is never tried.

NODE = np.dtype(
    [
        ("parent", np.int32),  # On the latest simulation through it.
        ("depth", np.int32),  # Only nodes of one depth are shared, so no line runs in a circle.
        ("visits", np.int32),
        ("same_hash", np.int32),  # The next node on its list in `Trees.by_hash`.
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
        ("visits", np.int32),
        ("logit", np.float32),
        ("prior", np.float32),
        ("noisy_logit", np.float32),
    ],
    align=True,
)


class Constants(NamedTuple):
    """As `Search` describes them."""

    c_puct: float
    fpu_reduction: float
    prior_temperature: float
    backup_temperature: float
    c_visit: float
    value_scale: float


class Trees(NamedTuple):
    """Game `g` owns an equal run of nodes, of which the first is its root."""

    nodes: Any  # NODE (nodes,)
    edges: Any  # EDGE (nodes, children)
    states: np.ndarray  # (nodes, state_size)
    logits: np.ndarray  # (nodes, actions): from the network.
    estimates: np.ndarray  # (nodes, seats): from the network.
    values: np.ndarray  # (nodes, seats): as `back_up` left them.
    by_hash: np.ndarray  # (nodes,): a game's run is a hash table of lists of its nodes.
    moves: np.ndarray  # (actions,): scratch space,
    trial: np.ndarray  # (state_size,): likewise.
    for_points: bool  # Whether values are final totals, in `POINT_VALUE`s, rather than outcomes.
    constants: Constants

    @staticmethod
    def node_bytes(game: Game, children: int) -> int:
        edges = min(children, game.actions) * EDGE.itemsize
        return NODE.itemsize + edges + 8 * game.state_size + 4 * (game.actions + 2 * game.seats + 1)

    @staticmethod
    def allocate(
        game: Game, nodes: int, children: int, for_points: bool, constants: Constants
    ) -> "Trees":
        return Trees(
            nodes=np.zeros(nodes, NODE),
            edges=np.zeros((nodes, children), EDGE),
            states=np.zeros((nodes, game.state_size), np.int64),
            logits=np.zeros((nodes, game.actions), np.float32),
            estimates=np.zeros((nodes, game.seats), np.float32),
            values=np.zeros((nodes, game.seats), np.float32),
            by_hash=np.zeros(nodes, np.int32),
            moves=np.zeros(game.actions, np.int64),
            trial=np.zeros(game.state_size, np.int64),
            for_points=for_points,
            constants=constants,
        )


@inline
def add_node(trees: Trees, node: int, parent: int, state: np.ndarray) -> None:
    record = trees.nodes[node]
    record.parent, record.visits, record.children, record.proved = parent, 0, 0, False
    record.depth = 0 if parent == NONE else trees.nodes[parent].depth + 1
    copy(state, trees.states[node])


@inline
def add_child(
    rules: Rules, trees: Trees, by_hash: np.ndarray, parent: int, slot: int, spare: int
) -> int:
    """The node after one of `parent`'s moves: one that the game's `by_hash` lists, or `spare`."""
    add_node(trees, spare, parent, trees.states[parent])
    state, depth = trees.states[spare], trees.nodes[spare].depth
    contract.play(rules, state, trees.edges[parent, slot].action)
    place = shift_down(hash_state(state, depth), 32) * len(by_hash) >> 32
    node = int(by_hash[place])
    while node != NONE:
        if trees.nodes[node].depth == depth and are_equal(trees.states[node], state):
            return node
        node = trees.nodes[node].same_hash
    trees.nodes[spare].same_hash, by_hash[place] = by_hash[place], spare
    if state[OVER]:
        write_outcome(rules, state, trees.values[spare])
        for seat in range(rules.seats if trees.for_points else 0):
            trees.values[spare, seat] = POINT_VALUE * contract.total(rules, state, seat)
        trees.nodes[spare].proved = True
    return spare


@inline
def prove_win_in_one(rules: Rules, trees: Trees, node: int) -> bool:
    """Prove a new node whose mover can end the game and win, so that it needs no network."""
    state, after, record = trees.states[node], trees.trial, trees.nodes[node]
    for index in range(0 if trees.for_points else list_moves(rules, state, True, trees.moves)):
        copy(state, after)
        contract.play(rules, after, trees.moves[index])
        if after[OVER]:
            write_outcome(rules, after, trees.values[node])
            if trees.values[node, state[PLAYER]] == 1:
                record.proved = True
                break
    return record.proved


@inline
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

    while edges[kept - 1].noisy_logit < edges[0].noisy_logit - RULED_OUT:
        kept -= 1
    highest, total, exponent = -np.inf, 0.0, 1 / trees.constants.prior_temperature
    for edge in edges[:kept]:
        edge.node, edge.visits, edge.logit = NONE, 0, trees.logits[node, edge.action]
        highest = max(highest, edge.logit)
    for edge in edges[:kept]:
        edge.prior = math.exp(np.float32(max((edge.logit - highest) * exponent, -60)))
        total += edge.prior
    for edge in edges[:kept]:
        edge.prior /= total
    trees.nodes[node].children, trees.nodes[node].complete = kept, kept == count


@inline
def is_proved_loss(rules: Rules, trees: Trees, node: int, seat: int) -> bool:
    is_least = trees.values[node, seat] == np.float32(reward_for(0.0, rules.sides))
    return trees.nodes[node].proved and is_least and not trees.for_points


@inline
def select_child(rules: Rules, trees: Trees, node: int, streams: np.ndarray, game: int) -> int:
    """Below the root: PUCT (Silver et al., 2017), among the moves that are not proved to lose."""
    if not trees.nodes[node].children:
        count = list_moves(rules, trees.states[node], False, trees.moves)
        expand(trees, node, count, False, streams, game)
        return 0
    mover, chosen, highest = trees.states[node, PLAYER], 0, -np.inf
    first_play_urgency = trees.values[node, mover] - trees.constants.fpu_reduction
    exploration = trees.constants.c_puct * math.sqrt(trees.nodes[node].visits)
    for slot in range(trees.nodes[node].children):
        edge = trees.edges[node, slot]
        if edge.node == NONE or not is_proved_loss(rules, trees, edge.node, mover):
            value = first_play_urgency if edge.node == NONE else trees.values[edge.node, mover]
            score = value + exploration * edge.prior / (1 + edge.visits)
            if score > highest:
                chosen, highest = slot, score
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


@inline
def _revalue(trees: Trees, node: int) -> None:
    """The mean of the network's estimate and of the children, weighted by visits and softmax.

    In a plain mean, every visit to a move that is now refuted would count against the node.
    """
    edges, values = trees.edges[node, : trees.nodes[node].children], trees.values[node]
    mover, best, total = trees.states[node, PLAYER], np.float32(-np.inf), np.float32(1)
    for edge in edges:
        if edge.node != NONE:
            best = max(best, trees.values[edge.node, mover])
    copy(trees.estimates[node], values)
    slope = np.float32(1 / trees.constants.backup_temperature)
    for edge in edges:
        if edge.node != NONE:
            lag = best - trees.values[edge.node, mover]
            weight = np.float32(edge.visits) * (math.exp(-slope * lag) if lag else np.float32(1))
            total += weight
            for seat in range(len(values)):
                values[seat] += weight * trees.values[edge.node, seat]
    for seat in range(len(values)):
        values[seat] /= total


@inline
def back_up(trees: Trees, leaf: int) -> None:
    """Count a visit to `leaf`, and bring values and proofs up to date on its way to the root."""
    trees.nodes[leaf].visits += 1
    node = trees.nodes[leaf].parent
    while node != NONE:
        trees.nodes[node].visits += 1
        if not _try_to_prove(trees, node):
            _revalue(trees, node)
        node = trees.nodes[node].parent
