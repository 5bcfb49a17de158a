"""A cache of a compiled network's answers, since the next search meets many of its positions."""

from typing import Any, NamedTuple

import numpy as np

from ....envs import Game
from ....envs.contract import PLAYER, Rules
from ....envs.jit import inline, routine
from ....envs.kernels.bits import are_equal, copy, prefetch, shift_down
from ....envs.kernels.calls import call_at
from ....envs.kernels.randomness import hash_state
from .layers import BLOCK, CompiledEvaluator

CACHE_BYTES = 4_500_000
LOOK_AHEAD = 4  # Positions, in fetching from the cache.
MOST_MISSES = 2 * BLOCK  # They go to the network together.


class _Network(NamedTuple):
    address: int
    weights: Any


class _Workspace(NamedTuple):
    own: Any  # The network's.
    known_states: np.ndarray  # (slots, state_size)
    known_outputs: np.ndarray  # (slots, actions + seats): logits, then values.
    rows: np.ndarray  # (MOST_MISSES,): where in the batch each miss is.
    states: np.ndarray  # (MOST_MISSES, state_size)
    logits: np.ndarray  # (MOST_MISSES, actions)
    values: np.ndarray  # (MOST_MISSES, seats)


def caching(game: Game, network: CompiledEvaluator) -> CompiledEvaluator:
    outputs = game.actions + game.seats
    slots = 1 + CACHE_BYTES // (8 * game.state_size + 4 * outputs)
    space = _Workspace(
        own=network.space,
        known_states=np.zeros((slots, game.state_size), np.int64),
        known_outputs=np.empty((slots, outputs), np.float32),
        rows=np.zeros(MOST_MISSES, np.int64),
        states=np.zeros((MOST_MISSES, game.state_size), np.int64),
        logits=np.zeros((MOST_MISSES, game.actions), np.float32),
        values=np.zeros((MOST_MISSES, game.seats), np.float32),
    )
    space.known_states[:, PLAYER] = -1
    inner = _Network(network.address, network.weights)
    return CompiledEvaluator(_evaluate, game.rules, inner, space)


@routine
def _evaluate(
    rules: Rules,
    network: _Network,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    count = 0
    for row in range(len(states)):
        if row + LOOK_AHEAD < len(states):
            slot = _slot_of(space, states[row + LOOK_AHEAD])
            prefetch(space.known_states[slot], 0)
            prefetch(space.known_outputs[slot], 0)
        slot = _slot_of(space, states[row])
        if are_equal(states[row], space.known_states[slot]):
            _hand_over(space.known_outputs[slot], logits[row], values[row])
        else:
            copy(states[row], space.states[count])
            space.rows[count], count = row, count + 1
        if count == MOST_MISSES or (count and row == len(states) - 1):
            misses = space.states[:count], space.logits, space.values
            call_at(network.address, (rules, network.weights, space.own, *misses))
            for miss in range(count):
                slot, done = _slot_of(space, space.states[miss]), space.rows[miss]
                copy(space.states[miss], space.known_states[slot])
                copy(space.logits[miss], space.known_outputs[slot])
                copy(space.values[miss], space.known_outputs[slot, rules.actions :])
                _hand_over(space.known_outputs[slot], logits[done], values[done])
            count = 0
    return len(states)


@inline
def _slot_of(space: _Workspace, state: np.ndarray) -> int:
    return shift_down(hash_state(state, 1), 32) * len(space.known_states) >> 32


@inline
def _hand_over(outputs: np.ndarray, logits: np.ndarray, values: np.ndarray) -> None:
    copy(outputs[: len(logits)], logits)
    copy(outputs[len(logits) :], values)
