"""`AfterstateNetwork`, compiled, and what it reads of its candidates."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....envs import Game, Positions, contract
from ....envs.contract import OVER, PLAYER, Rules
from ....envs.jit import inline, routine
from ....envs.kernels.bits import lowest_bit, without_lowest
from ....envs.kernels.calls import call_at, caller
from ....envs.kernels.moves import move_words
from .layers import CompiledEvaluator, packed, rectify, write_values
from .move_kinds import move_kind_evaluators
from .vectors import TILE_ROWS, Rounded, aligned_zeros, apply_layer

NO_MOVE = -1


class Afterstates(NamedTuple):
    candidates: np.ndarray  # (positions, moves): the likeliest, padded with NO_MOVE.
    numbers: np.ndarray  # (positions, moves, afterstate_numbers)
    places: np.ndarray  # (positions, moves, seats): of each seat from the mover on, in its view.

    @staticmethod
    def allocate(game: Game, count: int, moves: int) -> "Afterstates":
        return Afterstates(
            np.empty((count, moves), np.int64),
            np.empty((count, moves, game.afterstate_numbers), np.float32),
            np.empty((count, moves, game.seats), np.int64),
        )


def afterstates_of(positions: Positions, logits: np.ndarray, moves: int) -> Afterstates:
    found = Afterstates.allocate(positions.game, len(positions), moves)
    arguments = positions.game.rules, positions.checked_states(), logits, found
    caller(_find.address(*arguments), *arguments)(*arguments)
    return found


@routine
def _find(rules: Rules, states: np.ndarray, logits: np.ndarray, found: Afterstates) -> int:
    for row in range(len(states)):
        state, candidates = states[row], found.candidates[row]
        _write_likeliest(rules, state, logits[row], candidates)
        for slot in range(len(candidates)):
            numbers, viewer = found.numbers[row, slot], state[PLAYER]
            if candidates[slot] == NO_MOVE:
                numbers[:] = 0
            else:
                viewer = contract.afterstate(rules, state, candidates[slot], numbers)
            place = state[PLAYER] - viewer
            for seat in range(rules.seats):
                place += rules.seats * ((place < 0) - (place >= rules.seats))
                found.places[row, slot, seat], place = place, place + 1
    return 0


@inline
def _write_likeliest(rules: Rules, state: np.ndarray, logits: np.ndarray, best: np.ndarray) -> None:
    best[:] = NO_MOVE
    kept, least = 0, np.float32(-np.inf)
    for word in range(0 if state[OVER] else move_words(rules)):
        moves = contract.legal_bits(rules, state, word)
        while moves:
            move, moves = 64 * word + lowest_bit(moves), without_lowest(moves)
            if logits[np.uint64(move)] > least:
                slot = min(kept, len(best) - 1)
                while slot and logits[np.uint64(best[slot - 1])] < logits[np.uint64(move)]:
                    best[slot] = best[slot - 1]
                    slot -= 1
                best[slot], kept = move, kept + 1
                least = logits[best[len(best) - 1]] if kept >= len(best) else least


class _Weights(NamedTuple):
    by_kinds: int  # The address of the first layers' kernel,
    first: Any  # and its weights.
    find: int  # That of `_find`.
    embed: np.ndarray
    layer: np.ndarray
    value: np.ndarray
    value_scale: np.float32


class _Workspace(NamedTuple):
    first: Any
    found: Afterstates  # For a few positions, with a row for each move, in the memory of
    numbers: np.ndarray  # (rows, afterstate_numbers).
    embedded: np.ndarray  # (rows, width)
    hidden: np.ndarray  # (rows, width)
    shares: np.ndarray  # (rows, sides)
    later: np.ndarray  # (rows, seats): the values of the afterstates.
    rounded: Rounded


def afterstate_evaluators(network: Any) -> Callable[[], CompiledEvaluator]:
    layers = map(packed, (network.after_embed, network.after_layer, network.after_value))
    scale = np.float32(network.VALUE_SCALE * network.after_weight.item())
    first = move_kind_evaluators(network)
    sizes = network.config.candidates, network.after_layer.in_features
    return partial(_evaluator, network.game, *sizes, first, *layers, scale)


def _evaluator(
    game: Game, moves: int, width: int, make_first: Callable[[], CompiledEvaluator], *weights: Any
) -> CompiledEvaluator:
    rows = math.lcm(moves, TILE_ROWS)
    first, found = make_first(), Afterstates.allocate(game, rows // moves, moves)
    find = _find.address(game.rules, found.candidates, found.numbers[0], found)
    space = _Workspace(
        first=first.space,
        found=found,
        numbers=found.numbers.reshape(rows, -1),
        embedded=aligned_zeros(rows, width),
        hidden=aligned_zeros(rows, width),
        shares=aligned_zeros(rows, game.sides),
        later=np.zeros((rows, game.seats), np.float32),
        rounded=Rounded.allocate(rows, max(width, game.afterstate_numbers)),
    )
    return CompiledEvaluator(
        _evaluate, game.rules, _Weights(first.address, first.weights, find, *weights), space
    )


@routine
def _evaluate(
    rules: Rules,
    weights: _Weights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    call_at(weights.by_kinds, (rules, weights.first, space.first, states, logits, values))
    at_once, moves = space.found.candidates.shape
    for first in range(0, len(states), at_once):
        end = min(first + at_once, len(states))
        call_at(weights.find, (rules, states[first:end], logits[first:end], space.found))
        rows = moves * (end - first)
        apply_layer(weights.embed, space.numbers, space.embedded, rows, space.rounded)
        rectify(space.embedded, rows)
        apply_layer(weights.layer, space.embedded, space.hidden, rows, space.rounded)
        rectify(space.hidden, rows)
        apply_layer(weights.value, space.hidden, space.shares, rows, space.rounded)
        for row in range(rows):
            write_values(rules, space.shares[row], space.later[row])
        for place in range(end - first):
            _blend(weights.value_scale, space, place, logits[first + place], values[first + place])
    return len(states)


@inline
def _blend(
    scale: np.float32, space: _Workspace, place: int, logits: np.ndarray, values: np.ndarray
) -> None:
    """Bring the afterstates of the position at a place into its outputs."""
    moves, places = space.found.candidates[place], space.found.places[place]
    later, count = space.later[len(moves) * place :], 0
    total = mean = np.float32(0)
    while count < len(moves) and moves[count] != NO_MOVE:
        weight = math.exp(logits[moves[count]] - logits[moves[0]])
        total, mean = total + weight, mean + weight * later[count, places[count, 0]]
        count += 1
    highest = np.float32(-np.inf)
    for slot in range(count):
        logits[moves[slot]] += scale * (later[slot, places[slot, 0]] - mean / total)
        highest = max(highest, logits[moves[slot]])
    total = np.float32(0)
    for slot in range(count):
        total += math.exp(logits[moves[slot]] - highest)
    for seat in range(len(values)):
        values[seat] /= 2
    for slot in range(count):
        share = math.exp(logits[moves[slot]] - highest) / total / 2
        for seat in range(len(values)):
            values[seat] += share * later[slot, places[slot, seat]]
