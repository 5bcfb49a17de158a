"""What `board_features` adds to the features: how each move bears on each colour in particular.

A colour's *view* lists itself, then the others by the reserves of the seats from the next one on.
So the first of them is the one that the next seat is shortest of. A move gets a kind for each
colour of its view. A quiet move is *safe* if it opens no spot.
"""

import numpy as np

from ..contract import PLAYER, State
from ..jit import inline, kernel
from ..kernels.bits import copy, lowest_bit, scratch, scratch_table, without_lowest
from ..kernels.wide_stores import store_digits
from .board import CELLS, COLOURS, neighbours, sides_of
from .rules import SPOTS, STATE_SIZE, FourByFourRules, occupied, play, reserve, seat_after
from .survey import (
    COVERS,
    FUTURE_SPOTS,
    OPENS,
    OPENS_DOUBLE,
    OPENS_TWICE,
    ORDERS,
    OUTLOOK_ROWS,
    amount,
    look_ahead,
    order_of,
    pair_of,
    pawns_of,
    quiet_places,
    rank_colours,
    survey_spots,
)

# Kinds for another colour, by what the move does:
PREPARING_KINDS = 4 * 4 * 3  # what it prepares with it, in both orders; and the cell's use to it,
OPENING_KINDS = 2 * 2 * 5  # or the spot that it opens for it: twice, double, and over which colour,
SCORING_KINDS = 2 * 3  # or whether it wins such a pawn; and leaves it no spot, a spot or a cover.
OTHER_KINDS = PREPARING_KINDS + OPENING_KINDS + SCORING_KINDS
# For its own: whether it bars a future spot, and how many safe cells; or as above, if it scores.
BARRING_KINDS = 2 * 4
FIRST_OWN_KIND = (COLOURS - 1) * OTHER_KINDS
KINDS = FIRST_OWN_KIND + BARRING_KINDS + SCORING_KINDS

OWN_NUMBERS = COLOURS + 2
OTHER_NUMBERS = COLOURS + 6
RESERVE_NUMBERS = 3


@inline
def count_numbers(seats: int) -> int:
    return OWN_NUMBERS + (COLOURS - 1) * (OTHER_NUMBERS + RESERVE_NUMBERS * seats)


@kernel
def write_board_features(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    first_kind: int,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Overwrite the end of each colour's block of `numbers`, and its last four aspects."""
    outlook, views = scratch_table(OUTLOOK_ROWS, ORDERS), scratch_table(COLOURS, COLOURS)
    safe = scratch(COLOURS)
    survey_spots(state, survey)
    look_ahead(state, survey, outlook)
    _write_views(rules, state, views)
    for colour in range(COLOURS):
        safe[colour] = quiet_places(state, colour)
        for other in range(COLOURS):
            safe[colour] &= ~survey[OPENS, pair_of(colour, other)]

    for colour in range(COLOURS):
        view, future_spots = views[colour], 0
        for other in range(COLOURS):
            future_spots |= survey[FUTURE_SPOTS, pair_of(other, colour)]
        block = numbers[len(numbers) // COLOURS * (colour + 1) - count_numbers(rules.seats) :]
        for place in range(COLOURS):
            block[place] = state[SPOTS + colour] & pawns_of(state, view[place]) != 0
        block[COLOURS] = amount(future_spots)
        block[COLOURS + 1] = amount(future_spots & occupied(state))
        for place in range(1, COLOURS):
            first = OWN_NUMBERS + (OTHER_NUMBERS + RESERVE_NUMBERS * rules.seats) * (place - 1)
            _write_other_numbers(rules, state, survey, safe, view, view[place], block[first:])

        kinds = codes[len(codes) // COLOURS * (colour + 1) - COLOURS * CELLS :][: COLOURS * CELLS]
        if not reserve(state, state[PLAYER], colour):
            kinds[:] = 0
            continue
        for place in range(1, COLOURS):
            first, part = first_kind + OTHER_KINDS * (place - 1), kinds[CELLS * (place - 1) :]
            _write_other_kinds(state, survey, outlook, safe, view, place, first, part)
        _write_own_kinds(
            safe[colour], future_spots, first_kind + FIRST_OWN_KIND, kinds[CELLS * (COLOURS - 1) :]
        )
        _write_scoring_kinds(rules, state, view, first_kind, kinds)


@inline
def _write_views(rules: FourByFourRules, state: State, views: np.ndarray) -> None:
    ranks = scratch(COLOURS)
    rank_colours(rules, state, ranks)
    for other in range(COLOURS):
        for colour in range(COLOURS):
            place = 0 if colour == other else ranks[other] + (ranks[colour] > ranks[other])
            views[colour, place] = other


@inline
def _write_other_numbers(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    safe: np.ndarray,
    view: np.ndarray,
    other: int,
    numbers: np.ndarray,
) -> None:
    """Overwrite `numbers` with what the quiet moves of `view[0]` mean for `other`."""
    pair, quiet, opens_rest = pair_of(view[0], other), quiet_places(state, view[0]), 0
    for third in range(COLOURS):
        opens_rest |= survey[OPENS, pair_of(view[0], third)] * (third != other)
    numbers[0] = amount(quiet & survey[OPENS, pair])
    numbers[1] = amount(quiet & survey[OPENS, pair] & ~opens_rest)
    numbers[2] = amount(quiet & survey[OPENS_DOUBLE, pair])
    for place in range(COLOURS):
        numbers[3 + place] = amount(quiet & int(survey[COVERS + view[place], pair]))
    numbers[7] = amount(quiet & ~opens_rest)
    numbers[8] = amount(safe[other])
    numbers[9] = state[SPOTS + other] != 0
    for distance in range(rules.seats):
        held = reserve(state, seat_after(rules, state[PLAYER], distance), other)
        part = numbers[OTHER_NUMBERS + RESERVE_NUMBERS * distance :]
        part[0], part[1], part[2] = held / 3, held == 0, held == 1


@inline
def _two_bits(outlook: np.ndarray, colour: int, other: int, third: int) -> tuple[int, int]:
    """How many cells a move prepares, from 0 to 3, in binary."""
    order = order_of(colour, other, third)
    return outlook[0, order] ^ outlook[1, order] ^ outlook[2, order], outlook[1, order]


@inline
def _write_other_kinds(
    state: State,
    survey: np.ndarray,
    outlook: np.ndarray,
    safe: np.ndarray,
    view: np.ndarray,
    place: int,
    first_kind: int,
    kinds: np.ndarray,
) -> None:
    """Overwrite `kinds` (64,) for the colour at a place of the view, as if all moves were quiet."""
    colour, other = view[0], view[place]
    pair = pair_of(colour, other)
    opens = survey[OPENS, pair]
    # Of several colours to cover, the first of the others counts, and the move's own comes last.
    first = survey[COVERS + view[1], pair]
    second = survey[COVERS + view[2], pair] & ~first
    third = survey[COVERS + view[3], pair] & ~(first | second)
    own = survey[COVERS + colour, pair] & ~(first | second | third)
    a_low, a_high = _two_bits(outlook, colour, other, view[2 if place == 1 else 1])
    b_low, b_high = _two_bits(outlook, colour, other, view[2 if place == 3 else 3])

    ones = survey[OPENS_TWICE, pair] | ~opens & a_low
    twos = survey[OPENS_DOUBLE, pair] | ~opens & a_high
    fours, eights = first | third | ~opens & b_low, second | third | ~opens & b_high
    sixteens = own | ~opens & quiet_places(state, other) & ~safe[other]
    thirty_twos = ~opens & safe[other]
    digits = ones, twos, fours, eights, sixteens, thirty_twos, opens
    store_digits(kinds, first_kind, digits, (1, 2, 4, 8, 16, 32, PREPARING_KINDS))


@inline
def _write_own_kinds(safe: int, future_spots: int, first_kind: int, kinds: np.ndarray) -> None:
    a, b, c, d = sides_of(safe)
    digits = neighbours(future_spots), a, b, c, d & ~(a & b & c)  # Four sides count as three.
    store_digits(kinds, first_kind, digits, (1, 2, 2, 2, 2))


@inline
def _write_scoring_kinds(
    rules: FourByFourRules, state: State, view: np.ndarray, first_kind: int, kinds: np.ndarray
) -> None:
    """Correct `kinds` (4 * 64,) for the scoring moves of `view[0]`."""
    after, spots = scratch(STATE_SIZE), state[SPOTS + view[0]]
    while spots:
        cell = lowest_bit(spots)
        spots = without_lowest(spots)
        copy(state, after)
        play(rules, after, CELLS * view[0] + cell)
        for aspect in range(COLOURS):
            each = view[(aspect + 1) % COLOURS]
            left = int(after[SPOTS + each] != 0) + int(after[SPOTS + each] & occupied(after) != 0)
            first = first_kind + min(OTHER_KINDS * (aspect + 1), KINDS) - SCORING_KINDS
            kinds[CELLS * aspect + cell] = first + 2 * left + (pawns_of(state, each) >> cell & 1)
