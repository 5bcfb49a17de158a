"""Search trees for many positions at once, and the kernels that act on single nodes.

A value is a vector with an entry for each seat, in seat order, and the mover maximises its entry.
Transpositions share one node. So an edge counts its own visits, and a node's value is computed
afresh from its children's, as in David Wu's "Monte-Carlo Graph Search from First Principles".
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...envs import Game, contract
from ...envs.contract import OVER, PLAYER, Rules
from ...envs.jit import inline
from ...envs.kernels.bits import are_equal, copy
from ...envs.kernels.moves import list_moves
from ...envs.kernels.outcomes import POINT_VALUE, reward_for, write_outcome
from ...envs.kernels.randomness import hash_slot, random_fraction

NONE = -1  # Stands in for a node's index where there is none.
TIE_BREAK = 1e-4  # Noise on the logits that orders equal moves and little else.
RULED_OUT = 1e6  # A move whose logit is this far below the best is never tried.
MIN_EXPONENT = -60  # A softmax stops here, so that no probability is 0 or denormal.

NODE = np.dtype(
    [
        ("parent", np.int32),  # The node before it in the latest simulation through it.
        ("depth", np.int32),  # Only nodes of one depth are shared, so no line runs in a circle.
        ("visits", np.int32),
        ("next_in_bucket", np.int32),  # The next node on its list in `Trees.buckets`.
        ("children", np.int32),  # How many edges it has: 0 until it is first passed through.
        ("complete", np.bool_),  # Whether every legal move has an edge.
        ("proved", np.bool_),  # Whether its value is exact.
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("node", np.int32),  # Where it leads, or NONE until its first visit.
        ("visits", np.int32),
        ("logit", np.float32),
        ("prior", np.float32),
        ("noisy_logit", np.float32),
    ],
    align=True,
)


class Constants(NamedTuple):
    """The constants of a search, which `Search` describes."""

    c_puct: float
    fpu_reduction: float
    prior_temperature: float
    backup_temperature: float
    c_visit: float
    value_scale: float


class Trees(NamedTuple):
    """The nodes of a batch of trees. Each tree owns an equal range, which begins with its root.

    A slot is the index of an edge among those of its node.
    """

    nodes: Any  # NODE (nodes,)
    edges: Any  # EDGE (nodes, children)
    states: np.ndarray  # (nodes, state_size)
    logits: np.ndarray  # (nodes, actions): the network's.
    estimates: np.ndarray  # (nodes, seats): the network's values.
    values: np.ndarray  # (nodes, seats): the search's values.
    buckets: np.ndarray  # (nodes,): each tree's range is a hash table of lists of its nodes.
    scratch_moves: np.ndarray  # (actions,)
    scratch_state: np.ndarray  # (state_size,)
    for_points: bool  # Whether values are final totals, in `POINT_VALUE`s, rather than outcomes.
    constants: Constants

    @staticmethod
    def node_bytes(game: Game, children: int) -> int:
        """Return the memory that one node takes in all of the arrays."""
        edges = min(children, game.actions) * EDGE.itemsize
        state = 8 * game.state_size
        outputs = 4 * (game.actions + 2 * game.seats)
        bucket = 4
        return NODE.itemsize + edges + state + outputs + bucket

    @staticmethod
    def allocate(
        game: Game, nodes: int, children: int, for_points: bool, constants: Constants
    ) -> "Trees":
        """Return room for `nodes` nodes in all, each with at most `children` edges."""
        return Trees(
            nodes=np.zeros(nodes, NODE),
            edges=np.zeros((nodes, children), EDGE),
            states=np.zeros((nodes, game.state_size), np.int64),
            logits=np.zeros((nodes, game.actions), np.float32),
            estimates=np.zeros((nodes, game.seats), np.float32),
            values=np.zeros((nodes, game.seats), np.float32),
            buckets=np.zeros(nodes, np.int32),
            scratch_moves=np.zeros(game.actions, np.int64),
            scratch_state=np.zeros(game.state_size, np.int64),
            for_points=for_points,
            constants=constants,
        )


@inline
def add_node(trees: Trees, node: int, parent: int, state: np.ndarray) -> None:
    """Make `node` an unvisited node for a state. A root's parent is `NONE`."""
    record = trees.nodes[node]
    record.parent = parent
    record.depth = 0 if parent == NONE else trees.nodes[parent].depth + 1
    record.visits = 0
    record.children = 0
    record.proved = False
    copy(state, trees.states[node])


@inline
def find_or_add_child(
    rules: Rules, trees: Trees, buckets: np.ndarray, parent: int, slot: int, free_node: int
) -> int:
    """Return the node that an edge leads to: one that the tree already has, or else `free_node`.

    `buckets` is the tree's range of `trees.buckets`.
    """
    add_node(trees, free_node, parent, trees.states[parent])
    state = trees.states[free_node]
    depth = trees.nodes[free_node].depth
    contract.play(rules, state, trees.edges[parent, slot].action)

    bucket = hash_slot(state, depth, len(buckets))
    node = int(buckets[bucket])
    while node != NONE:
        if trees.nodes[node].depth == depth and are_equal(trees.states[node], state):
            return node
        node = trees.nodes[node].next_in_bucket

    trees.nodes[free_node].next_in_bucket = buckets[bucket]
    buckets[bucket] = free_node
    if state[OVER]:
        _prove_finished(rules, trees, free_node)
    return free_node


@inline
def _prove_finished(rules: Rules, trees: Trees, node: int) -> None:
    """Give the node of a finished game its exact value."""
    state = trees.states[node]
    if trees.for_points:
        for seat in range(rules.seats):
            trees.values[node, seat] = POINT_VALUE * contract.total(rules, state, seat)
    else:
        write_outcome(rules, state, trees.values[node])
    trees.nodes[node].proved = True


@inline
def prove_win_in_one(rules: Rules, trees: Trees, node: int) -> None:
    """Prove a new node if its mover can end the game and win, so that it needs no network."""
    if trees.for_points:
        return
    state = trees.states[node]
    after = trees.scratch_state
    count = list_moves(rules, state, True, trees.scratch_moves)
    for move in trees.scratch_moves[:count]:
        copy(state, after)
        contract.play(rules, after, move)
        if after[OVER]:
            write_outcome(rules, after, trees.values[node])
            if trees.values[node, state[PLAYER]] == 1:
                trees.nodes[node].proved = True
                return


@inline
def expand(
    trees: Trees, node: int, moves: np.ndarray, gumbel: bool, streams: np.ndarray, tree: int
) -> None:
    """Give a node edges for the likeliest of `moves`, the likeliest first.

    With Gumbel noise, that draws them from the policy without replacement.
    """
    edges = trees.edges[node]
    kept = _keep_likeliest(edges, moves, trees.logits[node], gumbel, streams, tree)
    while edges[kept - 1].noisy_logit < edges[0].noisy_logit - RULED_OUT:
        kept -= 1

    for edge in edges[:kept]:
        edge.node = NONE
        edge.visits = 0
        edge.logit = trees.logits[node, edge.action]
    _write_priors(edges[:kept], trees.constants.prior_temperature)
    trees.nodes[node].children = kept
    trees.nodes[node].complete = kept == len(moves)


@inline
def _keep_likeliest(
    edges: Any, moves: np.ndarray, logits: np.ndarray, gumbel: bool, streams: np.ndarray, tree: int
) -> int:
    """Insertion-sort `moves` into `edges` by noisy logit, and return how many of them fit."""
    kept = 0
    for move in moves:
        uniform = random_fraction(streams, tree)
        noise = -math.log(-math.log(uniform)) if gumbel else TIE_BREAK * uniform
        noisy_logit = logits[move] + noise
        if kept < len(edges):
            kept += 1
        elif not noisy_logit > edges[kept - 1].noisy_logit:
            continue

        slot = kept - 1
        while slot > 0 and edges[slot - 1].noisy_logit < noisy_logit:
            edges[slot].action = edges[slot - 1].action
            edges[slot].noisy_logit = edges[slot - 1].noisy_logit
            slot -= 1
        edges[slot].action = move
        edges[slot].noisy_logit = noisy_logit
    return kept


@inline
def _write_priors(edges: Any, temperature: float) -> None:
    """Set the edges' priors to softmax(logits / temperature)."""
    highest = -np.inf
    for edge in edges:
        highest = max(highest, edge.logit)

    sharpness = 1 / temperature
    total = 0.0
    for edge in edges:
        exponent = max((edge.logit - highest) * sharpness, MIN_EXPONENT)
        edge.prior = math.exp(np.float32(exponent))
        total += edge.prior
    for edge in edges:
        edge.prior /= total


@inline
def is_proved_loss(rules: Rules, trees: Trees, node: int, seat: int) -> bool:
    """Return whether a seat is sure to get no share of the win from a node."""
    is_loss = trees.values[node, seat] == np.float32(reward_for(0.0, rules.sides))
    return trees.nodes[node].proved and is_loss and not trees.for_points


@inline
def select_child(rules: Rules, trees: Trees, node: int, streams: np.ndarray, tree: int) -> int:
    """Return the slot to follow below the root, by PUCT (Silver et al., 2017).

    A node is expanded when it is first passed through. Moves that are proved to lose are left out.
    """
    if not trees.nodes[node].children:
        count = list_moves(rules, trees.states[node], False, trees.scratch_moves)
        expand(trees, node, trees.scratch_moves[:count], False, streams, tree)
        return 0

    mover = trees.states[node, PLAYER]
    first_play_urgency = trees.values[node, mover] - trees.constants.fpu_reduction
    exploration = trees.constants.c_puct * math.sqrt(trees.nodes[node].visits)
    best_slot = 0
    best_score = -np.inf
    for slot in range(trees.nodes[node].children):
        edge = trees.edges[node, slot]
        if edge.node != NONE and is_proved_loss(rules, trees, edge.node, mover):
            continue
        q_value = first_play_urgency if edge.node == NONE else trees.values[edge.node, mover]
        score = q_value + exploration * edge.prior / (1 + edge.visits)
        if score > best_score:
            best_slot = slot
            best_score = score
    return best_slot


@inline
def back_up(trees: Trees, leaf: int) -> None:
    """Count a visit to `leaf`, and bring values and proofs up to date on its way to the root."""
    trees.nodes[leaf].visits += 1
    node = trees.nodes[leaf].parent
    while node != NONE:
        trees.nodes[node].visits += 1
        if not _try_to_prove(trees, node):
            _update_value(trees, node)
        node = trees.nodes[node].parent


@inline
def _try_to_prove(trees: Trees, node: int) -> bool:
    """Prove a node if one child is a sure win for its mover, or if all of its moves are proved."""
    mover = trees.states[node, PLAYER]
    all_proved = trees.nodes[node].complete
    best = NONE
    for slot in range(trees.nodes[node].children):
        child = trees.edges[node, slot].node
        if child == NONE or not trees.nodes[child].proved:
            all_proved = False
        elif best == NONE or trees.values[child, mover] > trees.values[best, mover]:
            best = child
    if best == NONE:
        return False

    is_won = trees.values[best, mover] == 1 and not trees.for_points
    if not (all_proved or is_won):
        return False
    copy(trees.values[best], trees.values[node])
    trees.nodes[node].proved = True
    return True


@inline
def _update_value(trees: Trees, node: int) -> None:
    """Set a node's value to a weighted mean of the network's estimate and of its children's values.

    A child's weight is its visits, reduced by how far it lags the mover's best child. In a plain
    mean, every visit to a move that is now refuted would count against the node.
    """
    edges = trees.edges[node, : trees.nodes[node].children]
    mover = trees.states[node, PLAYER]
    best = np.float32(-np.inf)
    for edge in edges:
        if edge.node != NONE:
            best = max(best, trees.values[edge.node, mover])

    values = trees.values[node]
    copy(trees.estimates[node], values)
    total_weight = np.float32(1)
    sharpness = np.float32(1 / trees.constants.backup_temperature)
    for edge in edges:
        if edge.node == NONE:
            continue
        lag = best - trees.values[edge.node, mover]
        discount = math.exp(-sharpness * lag) if lag else np.float32(1)
        weight = np.float32(edge.visits) * discount
        total_weight += weight
        for seat in range(len(values)):
            values[seat] += weight * trees.values[edge.node, seat]
    for seat in range(len(values)):
        values[seat] /= total_weight
