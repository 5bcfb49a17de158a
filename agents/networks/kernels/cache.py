"""A cache of a compiled network's outputs, since the next search meets many of its positions.

It is a hash table with one position in each slot, where a new one replaces the old.
"""

from typing import NamedTuple

import numpy as np

from ....envs import Game
from ....envs.contract import PLAYER, Rules
from ....envs.jit import inline, routine
from ....envs.kernels.bits import are_equal, copy, prefetch
from ....envs.kernels.randomness import hash_slot
from .evaluator import CompiledEvaluator, CompiledNetwork, run_network
from .layers import CHUNK_ROWS

CACHE_BYTES = 4_500_000
PREFETCH_DISTANCE = 4  # In positions.
MAX_MISSES = 2 * CHUNK_ROWS  # The network evaluates up to this many at once.


class _Misses(NamedTuple):
    """The positions that were not in the cache, and wait for the network."""

    rows: np.ndarray  # (MAX_MISSES,): where each is in the caller's batch.
    states: np.ndarray  # (MAX_MISSES, state_size)
    logits: np.ndarray  # (MAX_MISSES, actions)
    values: np.ndarray  # (MAX_MISSES, seats)


class _Cache(NamedTuple):
    """The hash table, and the positions that wait to join it."""

    states: np.ndarray  # (slots, state_size)
    outputs: np.ndarray  # (slots, actions + seats): logits, then values.
    misses: _Misses


def with_cache(game: Game, evaluator: CompiledEvaluator) -> CompiledEvaluator:
    """Return an evaluator that asks `evaluator` only about positions that it has not kept."""
    outputs = game.actions + game.seats
    slots = 1 + CACHE_BYTES // (8 * game.state_size + 4 * outputs)
    cache = _Cache(
        states=np.zeros((slots, game.state_size), np.int64),
        outputs=np.empty((slots, outputs), np.float32),
        misses=_Misses(
            rows=np.zeros(MAX_MISSES, np.int64),
            states=np.zeros((MAX_MISSES, game.state_size), np.int64),
            logits=np.zeros((MAX_MISSES, game.actions), np.float32),
            values=np.zeros((MAX_MISSES, game.seats), np.float32),
        ),
    )
    cache.states[:, PLAYER] = -1  # No position matches an empty slot.
    return CompiledEvaluator(_evaluate, game.rules, evaluator.network, cache)


@routine
def _evaluate(
    rules: Rules,
    network: CompiledNetwork,
    cache: _Cache,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    """Write each state's outputs from the cache if it is there, and else from the network."""
    waiting = 0
    for row in range(len(states)):
        if row + PREFETCH_DISTANCE < len(states):
            later_slot = _slot_of(cache, states[row + PREFETCH_DISTANCE])
            prefetch(cache.states[later_slot], 0)
            prefetch(cache.outputs[later_slot], 0)

        slot = _slot_of(cache, states[row])
        if are_equal(states[row], cache.states[slot]):
            _copy_outputs(cache.outputs[slot], logits[row], values[row])
        else:
            copy(states[row], cache.misses.states[waiting])
            cache.misses.rows[waiting] = row
            waiting += 1

        is_last = row == len(states) - 1
        if waiting == MAX_MISSES or (waiting and is_last):
            _evaluate_misses(rules, network, cache, waiting, logits, values)
            waiting = 0
    return len(states)


@inline
def _evaluate_misses(
    rules: Rules,
    network: CompiledNetwork,
    cache: _Cache,
    count: int,
    logits: np.ndarray,
    values: np.ndarray,
) -> None:
    """Run the network on the first `count` misses, keep their outputs, and write their rows."""
    misses = cache.misses
    run_network(rules, network, misses.states[:count], misses.logits, misses.values)
    for miss in range(count):
        slot = _slot_of(cache, misses.states[miss])
        copy(misses.states[miss], cache.states[slot])
        copy(misses.logits[miss], cache.outputs[slot])
        copy(misses.values[miss], cache.outputs[slot, rules.actions :])

        row = misses.rows[miss]
        _copy_outputs(cache.outputs[slot], logits[row], values[row])


@inline
def _slot_of(cache: _Cache, state: np.ndarray) -> int:
    return hash_slot(state, 1, len(cache.states))


@inline
def _copy_outputs(outputs: np.ndarray, logits: np.ndarray, values: np.ndarray) -> None:
    """Split a slot's `outputs` (actions + seats,) into `logits` and `values`."""
    copy(outputs[: len(logits)], logits)
    copy(outputs[len(logits) :], values)
