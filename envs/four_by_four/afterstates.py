"""What a move leads to, once each seat in turn has taken the best spot that it has.

A quiet move is *safe* if it opens no spot whose taker is a rival. It *threatens* if it opens one
for the seat's own side, and the threat is *firm* if no pawn can simply fill that spot.
"""

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline, kernel
from ..kernels.bits import copy, count_bits, lowest_bit, scratch, scratch_table, without_lowest
from .board import CELLS, COLOURS
from .heuristics import heuristic, move_priority
from .rules import SPOTS, STATE_SIZE, FourByFourRules, occupied, play, reserve, seat_after
from .survey import (
    COLOUR_PAIRS,
    MAKES_THREE,
    OPENS,
    OPENS_COVER,
    OPENS_DOUBLE,
    OPENS_TWICE,
    amount,
    is_friend,
    pair_of,
    pawns_left,
    quiet_places,
    rank_colours,
    survey_threes,
    taker,
)

ENDGAME_PAWNS = 24  # With more left, afterstates hardly differ, so their numbers are all 0.

COLOUR_NUMBERS = 3
HOLDING_NUMBERS = 5  # For each colour and seat.
SEAT_NUMBERS = 22
_THREES_ROWS = MAKES_THREE + 1


def count_numbers(seats: int) -> int:
    return COLOURS * COLOUR_NUMBERS + seats * (SEAT_NUMBERS + COLOURS * HOLDING_NUMBERS)


@kernel
def _best_spot(rules: FourByFourRules, state: State, seat: int) -> tuple[int, int]:
    """The seat's scoring move with the highest `move_priority`, and that; or 0 and 0."""
    best = highest = 0
    for colour in range(COLOURS):
        spots = state[SPOTS + colour] if reserve(state, seat, colour) else 0
        while spots:
            action, spots = CELLS * colour + lowest_bit(spots), without_lowest(spots)
            priority = move_priority(rules, state, action)
            if priority > highest:
                best, highest = action, priority
    return best, highest


@implements(contract.afterstate, FourByFourRules)
def afterstate(rules: FourByFourRules, state: State, action: int, numbers: np.ndarray) -> int:
    numbers[:] = 0
    pawns = 0
    for seat in range(rules.seats):
        pawns += pawns_left(state, seat)
    if pawns > ENDGAME_PAWNS:
        return state[PLAYER]
    after, priority = scratch(STATE_SIZE), 1
    copy(state, after)
    while priority and not after[OVER]:
        play(rules, after, action)
        action, priority = _best_spot(rules, after, after[PLAYER])

    survey, ranks = scratch_table(_THREES_ROWS, COLOUR_PAIRS), scratch(COLOURS)
    survey_threes(after, survey)
    rank_colours(rules, after, ranks)
    for colour in range(COLOURS):
        opened = 0
        for other in range(COLOURS):
            opened |= survey[OPENS, pair_of(other, colour)] & quiet_places(after, other)
        part = numbers[COLOUR_NUMBERS * ranks[colour] :]
        part[0], part[1] = after[SPOTS + colour] != 0, after[SPOTS + colour] & occupied(after) != 0
        part[2] = amount(opened)
    for distance in range(rules.seats):
        first = COLOURS * COLOUR_NUMBERS + distance * (SEAT_NUMBERS + COLOURS * HOLDING_NUMBERS)
        seat = seat_after(rules, after[PLAYER], distance)
        _write_seat_numbers(rules, after, survey, ranks, seat, numbers[first:])
    return after[PLAYER]


@inline
def _write_seat_numbers(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    ranks: np.ndarray,
    seat: int,
    numbers: np.ndarray,
) -> None:
    """Overwrite `SEAT_NUMBERS` of `numbers`, and then those of each colour in order of rank."""
    takers, rivals_spots = scratch(COLOURS), 0
    for colour in range(COLOURS):
        takers[colour] = taker(rules, state, seat, colour)
        rivals_spots |= state[SPOTS + colour] * (not is_friend(rules, takers[colour]))
    colours = stuck = safe_pawns = own_pawns = spots = blocks = 0
    safe_moves = threats = firm_threats = double_threats = cheap_gifts = gifts_to_next = 0
    for colour in range(COLOURS):
        held = reserve(state, seat, colour)
        if not held:
            continue
        gifts = dear = to_next = threatening = firm = double = 0
        for other in range(COLOURS):
            pair, is_ours = pair_of(colour, other), -int(is_friend(rules, takers[other]))
            is_theirs = ~is_ours * (takers[other] != 0)
            gifts |= survey[OPENS, pair] & is_theirs
            dear |= (survey[OPENS_DOUBLE, pair] | survey[OPENS_COVER, pair]) & is_theirs
            to_next |= survey[OPENS, pair] * (takers[other] == 1)
            threatening |= survey[OPENS, pair] & is_ours
            firm |= (survey[OPENS_TWICE, pair] | survey[OPENS_COVER, pair]) & is_ours
            double |= survey[OPENS_DOUBLE, pair] & is_ours
        quiet = quiet_places(state, colour)
        safe = quiet & ~gifts
        colours, stuck = colours + 1, stuck + (safe == 0)
        safe_pawns += min(held, count_bits(safe))
        own_pawns += held * is_friend(rules, takers[colour])
        spots, blocks = spots | state[SPOTS + colour], blocks | safe & rivals_spots
        safe_moves += count_bits(safe)
        threats += count_bits(safe & threatening)
        firm_threats += count_bits(safe & firm)
        double_threats += count_bits(safe & double)
        cheap_gifts += count_bits(quiet & gifts & ~dear)
        gifts_to_next += count_bits(quiet & to_next)
        part = numbers[SEAT_NUMBERS + HOLDING_NUMBERS * ranks[colour] :]
        part[0], part[1], part[2], part[3] = 1, held / 2, amount(safe), safe != 0
        part[4] = safe & firm != 0

    pawns, lead = pawns_left(state, seat), heuristic(rules, state, seat)
    counts = safe_moves, threats, firm_threats, double_threats, cheap_gifts, gifts_to_next
    for place, count in enumerate(counts):
        numbers[place] = np.sqrt(np.float32(count)) / 3
    flags = pawns > 0, pawns > 1, safe_moves > 0, safe_moves > 1, threats > 0, blocks != 0
    for place, flag in enumerate((*flags, count_bits(spots) > 1, lead > 0)):
        numbers[len(counts) + place] = flag
    priority = _best_spot(rules, state, seat)[1]
    sizes = pawns, colours, stuck, safe_pawns, own_pawns, lead, priority & ~1, priority % 2 * 2
    for place, size in enumerate(sizes):
        numbers[SEAT_NUMBERS - len(sizes) + place] = size / 2
