"""What a move leads to in 4 par 4, once each seat in turn has taken the best spot that it has.

A quiet move is a *gift* if it opens a spot whose taker is a rival, and otherwise it is *safe*. It
*threatens* if it opens a spot for the seat's own side. The threat is *firm* if no pawn can simply
fill that spot.

The numbers take the view of the seat that moves next. Colours come as `rank_colours` orders them:

    | COLOUR_NUMBERS for each colour | each seat: SEAT_NUMBERS, HOLDING_NUMBERS for each colour |
"""

from typing import NamedTuple

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline, kernel
from ..kernels.bits import copy, count_bits, lowest_bit, scratch, scratch_table, without_lowest
from .board import CELLS, COLOURS
from .heuristics import heuristic, move_priority
from .holders import NO_TAKER, find_takers, is_friend, rank_colours
from .rules import (
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    occupied,
    pawns_left,
    play,
    reserve,
    seat_after,
)
from .survey import (
    COLOUR_PAIRS,
    MAKES_THREE,
    OPENS,
    OPENS_COVER,
    OPENS_DOUBLE,
    OPENS_TWICE,
    pair_of,
    quiet_cells,
    scaled_count,
    survey_threes,
)

ENDGAME_PAWNS = 24  # With more left, afterstates hardly differ, so their numbers are all 0.

COLOUR_NUMBERS = 3
SEAT_NUMBERS = 22
HOLDING_NUMBERS = 5

_FIRST_SEATS_NUMBERS = COLOURS * COLOUR_NUMBERS
_NUMBERS_PER_SEAT = SEAT_NUMBERS + COLOURS * HOLDING_NUMBERS
_ROWS_OF_THREES = MAKES_THREE + 1  # The part of the survey that is needed.


class _Openings(NamedTuple):
    """The cells on which a seat's pawn of one colour would open a spot, by who would take it."""

    gifts: int
    costly_gifts: int  # The spot wins a pawn, or completes several groups.
    for_next_seat: int
    threats: int
    firm_threats: int
    double_threats: int  # The spot completes several groups.


def count_numbers(seats: int) -> int:
    """Return how many numbers `afterstate` writes for a number of players."""
    return _FIRST_SEATS_NUMBERS + seats * _NUMBERS_PER_SEAT


@implements(contract.afterstate, FourByFourRules)
def afterstate(rules: FourByFourRules, state: State, action: int, numbers: np.ndarray) -> int:
    """Overwrite `numbers` with the position after a move and the scoring moves that follow it."""
    numbers[:] = 0
    pawns = 0
    for seat in range(rules.seats):
        pawns += pawns_left(state, seat)
    if pawns > ENDGAME_PAWNS:
        return state[PLAYER]

    after = scratch(STATE_SIZE)
    copy(state, after)
    _play_and_take_spots(rules, after, action)

    survey = scratch_table(_ROWS_OF_THREES, COLOUR_PAIRS)
    survey_threes(after, survey)
    ranks = scratch(COLOURS)
    rank_colours(rules, after, ranks)

    for colour in range(COLOURS):
        _write_colour_numbers(after, survey, colour, numbers[COLOUR_NUMBERS * ranks[colour] :])
    for distance in range(rules.seats):
        seat = seat_after(rules, after[PLAYER], distance)
        part = numbers[_FIRST_SEATS_NUMBERS + _NUMBERS_PER_SEAT * distance :]
        _write_seat_numbers(rules, after, survey, ranks, seat, part)
    return after[PLAYER]


@inline
def _play_and_take_spots(rules: FourByFourRules, state: State, action: int) -> None:
    """Make a move, and then each mover's best scoring move, for as long as there is one."""
    while not state[OVER]:
        play(rules, state, action)
        action, priority = _best_spot(rules, state, state[PLAYER])
        if priority == 0:
            return


@kernel
def _best_spot(rules: FourByFourRules, state: State, seat: int) -> tuple[int, int]:
    """Return the seat's scoring move with the highest priority, and that priority; or 0 and 0."""
    best_action = 0
    best_priority = 0
    for colour in range(COLOURS):
        spots = state[SPOTS + colour] if reserve(state, seat, colour) else 0
        while spots:
            action = CELLS * colour + lowest_bit(spots)
            spots = without_lowest(spots)
            priority = move_priority(rules, state, action)
            if priority > best_priority:
                best_action = action
                best_priority = priority
    return best_action, best_priority


@inline
def _write_colour_numbers(
    state: State, survey: np.ndarray, colour: int, numbers: np.ndarray
) -> None:
    """Overwrite the first `COLOUR_NUMBERS` of `numbers` with a colour's spots, now and next."""
    opened_from = 0
    for other in range(COLOURS):
        opened_from |= survey[OPENS, pair_of(other, colour)] & quiet_cells(state, other)
    spots = state[SPOTS + colour]
    numbers[0] = spots != 0
    numbers[1] = (spots & occupied(state)) != 0
    numbers[2] = scaled_count(opened_from)


@inline
def _find_openings(
    rules: FourByFourRules, survey: np.ndarray, takers: np.ndarray, colour: int
) -> _Openings:
    """Return the openings of a pawn of `colour`, given each colour's taker in `takers`."""
    gifts = costly_gifts = for_next_seat = threats = firm_threats = double_threats = 0
    for other in range(COLOURS):
        pair = pair_of(colour, other)
        # These masks have all their bits set or none. Branches here could not be predicted.
        if_friend = -int(is_friend(rules, takers[other]))
        if_rival = -int(takers[other] != NO_TAKER) & ~if_friend
        if_next = -int(takers[other] == 1)

        gifts |= survey[OPENS, pair] & if_rival
        costly_gifts |= (survey[OPENS_DOUBLE, pair] | survey[OPENS_COVER, pair]) & if_rival
        for_next_seat |= survey[OPENS, pair] & if_next
        threats |= survey[OPENS, pair] & if_friend
        firm_threats |= (survey[OPENS_TWICE, pair] | survey[OPENS_COVER, pair]) & if_friend
        double_threats |= survey[OPENS_DOUBLE, pair] & if_friend
    return _Openings(gifts, costly_gifts, for_next_seat, threats, firm_threats, double_threats)


@inline
def _write_seat_numbers(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    ranks: np.ndarray,
    seat: int,
    numbers: np.ndarray,
) -> None:
    """Write one seat's `SEAT_NUMBERS`, and the `HOLDING_NUMBERS` of each colour that it holds."""
    takers = scratch(COLOURS)
    find_takers(rules, state, seat, takers)
    rivals_spots = 0
    for colour in range(COLOURS):
        rivals_spots |= 0 if is_friend(rules, takers[colour]) else state[SPOTS + colour]

    safe_moves = threats = firm_threats = double_threats = cheap_gifts = gifts_to_next = 0
    colours_held = stuck_colours = safe_pawns = unrivalled_pawns = 0
    spots = blocks = 0
    for colour in range(COLOURS):
        held = reserve(state, seat, colour)
        if not held:
            continue
        openings = _find_openings(rules, survey, takers, colour)
        quiet = quiet_cells(state, colour)
        safe = quiet & ~openings.gifts

        safe_moves += count_bits(safe)
        threats += count_bits(safe & openings.threats)
        firm_threats += count_bits(safe & openings.firm_threats)
        double_threats += count_bits(safe & openings.double_threats)
        cheap_gifts += count_bits(quiet & openings.gifts & ~openings.costly_gifts)
        gifts_to_next += count_bits(quiet & openings.for_next_seat)

        colours_held += 1
        stuck_colours += safe == 0
        safe_pawns += min(held, count_bits(safe))
        unrivalled_pawns += held if is_friend(rules, takers[colour]) else 0
        spots |= state[SPOTS + colour]
        blocks |= safe & rivals_spots

        holding = numbers[SEAT_NUMBERS + HOLDING_NUMBERS * ranks[colour] :]
        holding[0] = 1
        holding[1] = held / 2
        holding[2] = scaled_count(safe)
        holding[3] = safe != 0
        holding[4] = (safe & openings.firm_threats) != 0

    counts = (safe_moves, threats, firm_threats, double_threats, cheap_gifts, gifts_to_next)
    for index, count in enumerate(counts):
        numbers[index] = np.sqrt(np.float32(count)) / 3

    pawns = pawns_left(state, seat)
    lead = heuristic(rules, state, seat)
    _, best_priority = _best_spot(rules, state, seat)
    numbers[6] = pawns > 0
    numbers[7] = pawns > 1
    numbers[8] = safe_moves > 0
    numbers[9] = safe_moves > 1
    numbers[10] = threats > 0
    numbers[11] = blocks != 0
    numbers[12] = count_bits(spots) > 1
    numbers[13] = lead > 0
    numbers[14] = pawns / 2
    numbers[15] = colours_held / 2
    numbers[16] = stuck_colours / 2
    numbers[17] = safe_pawns / 2
    numbers[18] = unrivalled_pawns / 2
    numbers[19] = lead / 2
    numbers[20] = best_priority >> 1  # The groups that its best spot completes,
    numbers[21] = best_priority & 1  # and whether that wins a pawn.
