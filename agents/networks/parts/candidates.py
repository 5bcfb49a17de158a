"""Choosing a position's likeliest moves, and describing the position after each."""

from typing import NamedTuple

import numpy as np

from ....envs import Game, contract
from ....envs.contract import OVER, PLAYER, Rules
from ....envs.jit import inline, routine
from ....envs.kernels.bits import lowest_bit, without_lowest
from ....envs.kernels.moves import NO_MOVE, move_words


class Afterstates(NamedTuple):
    """The likeliest moves of some positions, and the position after each.

    The game describes an afterstate from the view of one seat, the *viewer*, whose value then comes
    first. `places` holds the indices that reorder those values so that the mover's comes first.
    """

    candidates: np.ndarray  # (positions, candidates): likeliest first, padded with NO_MOVE.
    numbers: np.ndarray  # (positions, candidates, afterstate_numbers)
    places: np.ndarray  # (positions, candidates, seats)

    @staticmethod
    def allocate(game: Game, count: int, candidates: int) -> "Afterstates":
        """Return room for `count` positions."""
        return Afterstates(
            candidates=np.empty((count, candidates), np.int64),
            numbers=np.empty((count, candidates, game.afterstate_numbers), np.float32),
            places=np.empty((count, candidates, game.seats), np.int64),
        )


@routine
def find_afterstates(
    rules: Rules, states: np.ndarray, logits: np.ndarray, afterstates: Afterstates
) -> int:
    """Fill a row of `afterstates` for each state, by its `logits` (positions, actions)."""
    for row in range(len(states)):
        state = states[row]
        candidates = afterstates.candidates[row]
        _write_likeliest(rules, state, logits[row], candidates)
        for slot in range(len(candidates)):
            numbers = afterstates.numbers[row, slot]
            viewer = state[PLAYER]
            if candidates[slot] == NO_MOVE:
                numbers[:] = 0
            else:
                viewer = contract.afterstate(rules, state, candidates[slot], numbers)
            _write_places(state[PLAYER] - viewer, afterstates.places[row, slot])
    return 0


@inline
def _write_places(movers_place: int, places: np.ndarray) -> None:
    """Write `(movers_place + offset) % seats` to `places` (seats,), without a slow division."""
    seats = len(places)
    for offset in range(seats):
        place = movers_place + offset
        if place < 0:
            place += seats
        elif place >= seats:
            place -= seats
        places[offset] = place


@inline
def _write_likeliest(rules: Rules, state: np.ndarray, logits: np.ndarray, best: np.ndarray) -> None:
    """Insertion-sort the legal moves with the highest logits into `best` (candidates,)."""
    best[:] = NO_MOVE
    if state[OVER]:
        return
    last_slot = len(best) - 1
    inserted = 0
    logit_to_beat = np.float32(-np.inf)
    for word in range(move_words(rules)):
        legal = contract.legal_bits(rules, state, word)
        while legal:
            move = 64 * word + lowest_bit(legal)
            legal = without_lowest(legal)
            logit = logits[np.uint64(move)]
            if not logit > logit_to_beat:
                continue

            slot = min(inserted, last_slot)
            while slot and logits[np.uint64(best[slot - 1])] < logit:
                best[slot] = best[slot - 1]
                slot -= 1
            best[slot] = move
            inserted += 1
            if inserted > last_slot:
                logit_to_beat = logits[best[last_slot]]
