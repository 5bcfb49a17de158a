"""The larger inputs for 4 par 4: `features`, plus how each move bears on each colour in particular.

A colour's *view* lists that colour, and then the three others as `rank_colours` orders them. So the
first other is the one that the next seat holds fewest of. Here a quiet move is *safe* if it opens
no spot.

Each colour's blocks go on from those of `features`:

    numbers   | features | OWN_NUMBERS | for each other: OTHER_NUMBERS, then each seat's reserve |
    codes     | features | 64 kinds for each of the three others | 64 kinds for the colour itself |

The kinds also go on from those of `features`:

    | for each of the three others: preparing, opening, scoring | for itself: barring, scoring |
"""

import numpy as np

from .. import contract
from ..contract import PLAYER, State, implements
from ..game import MoveKindFeatures
from ..jit import inline, kernel
from ..kernels.bits import lowest_bit, scratch, scratch_table, without_lowest
from ..kernels.wide_stores import store_digits
from .board import CELLS, COLOURS, neighbours, sides_of
from .features import ASPECTS, block_of, count_kinds, layout, write_features
from .holders import rank_colours
from .rules import (
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    occupied,
    pawns_of,
    reserve,
    seat_after,
    try_move,
)
from .survey import (
    COLOUR_PAIRS,
    COLOUR_TRIPLES,
    COVERS,
    FUTURE_SPOTS,
    OPENS,
    OPENS_DOUBLE,
    OPENS_TWICE,
    OUTLOOK_ROWS,
    SURVEY_ROWS,
    look_ahead,
    pair_of,
    quiet_cells,
    scaled_count,
    survey_pairs,
    survey_spots,
    survey_threes,
    triple_of,
)

# The kinds of a move with regard to another colour. If it opens no spot for that colour:
#     bits 5 4: whether the other may not go on this cell (0), may (1), or may safely (2)
#     bits 3 2, and 1 0: how many cells it prepares with the other, for each third colour, up to 3
PREPARING_KINDS = 3 * 4 * 4
# If it opens a spot for that colour:
#     bits 4 3 2: which colour the spot covers: none (0), one of the others (1 to 3), or its own (4)
#     bit 1: the spot completes several groups
#     bit 0: it opens in more than one way
OPENING_KINDS = 5 * 2 * 2
# If it scores:
#     bits 2 1: it leaves that colour no spot (0), a spot (1), or a spot over a pawn (2)
#     bit 0: it wins a pawn of that colour
SCORING_KINDS = 3 * 2
OTHER_KINDS = PREPARING_KINDS + OPENING_KINDS + SCORING_KINDS

# The kinds of a move with regard to its own colour. If it scores they are as above, and if not:
#     bits 2 1: how many of the colour's safe cells it bars, up to 3
#     bit 0: it bars a future spot
BARRING_KINDS = 4 * 2
FIRST_OWN_KIND = (COLOURS - 1) * OTHER_KINDS
KINDS = FIRST_OWN_KIND + BARRING_KINDS + SCORING_KINDS

OWN_NUMBERS = COLOURS + 2
OTHER_NUMBERS = COLOURS + 6
RESERVE_NUMBERS = 3  # For each other colour and each seat.


def board_layout(seats: int) -> MoveKindFeatures:
    """Return the layout of `board_features` for a number of players."""
    smaller = layout(seats)
    return MoveKindFeatures(
        blocks=COLOURS,
        block_numbers=smaller.block_numbers + _count_added_numbers(seats),
        aspects=smaller.aspects + COLOURS,
        kinds=smaller.kinds + KINDS,
    )


@inline
def _count_added_numbers(seats: int) -> int:
    return OWN_NUMBERS + (COLOURS - 1) * (OTHER_NUMBERS + RESERVE_NUMBERS * seats)


@implements(contract.board_features, FourByFourRules)
def board_features(
    rules: FourByFourRules, state: State, numbers: np.ndarray, codes: np.ndarray
) -> None:
    """Overwrite `numbers` and `codes`, as `board_layout` lays them out."""
    survey = scratch_table(SURVEY_ROWS, COLOUR_PAIRS)
    survey_threes(state, survey)
    survey_pairs(state, survey)
    # In the other order, these two take an eighth longer.
    _write_additions(rules, state, survey, numbers, codes)
    write_features(rules, state, survey, numbers, codes)


@kernel
def _write_additions(
    rules: FourByFourRules, state: State, survey: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> None:
    """Overwrite the end of each colour's blocks, which `write_features` leaves."""
    survey_spots(state, survey)
    outlook = scratch_table(OUTLOOK_ROWS, COLOUR_TRIPLES)
    look_ahead(state, survey, outlook)
    views = scratch_table(COLOURS, COLOURS)
    _write_views(rules, state, views)
    safe = scratch(COLOURS)
    _write_safe_cells(state, survey, safe)

    first_kind = count_kinds(rules.seats)
    for colour in range(COLOURS):
        view = views[colour]
        future_spots = 0
        for other in range(COLOURS):
            future_spots |= survey[FUTURE_SPOTS, pair_of(other, colour)]

        block = numbers[block_of(numbers, colour)][-_count_added_numbers(rules.seats) :]
        _write_own_numbers(state, view, future_spots, block)
        for place in range(1, COLOURS):
            start = OWN_NUMBERS + (OTHER_NUMBERS + RESERVE_NUMBERS * rules.seats) * (place - 1)
            _write_other_numbers(rules, state, survey, safe, view, view[place], block[start:])

        kinds = codes[block_of(codes, colour)][ASPECTS * CELLS :]
        if not reserve(state, state[PLAYER], colour):
            kinds[:] = 0
            continue
        for place in range(1, COLOURS):
            _write_other_kinds(state, survey, outlook, safe, view, place, first_kind, kinds)
        _write_own_kinds(safe[colour], future_spots, first_kind, kinds)
        _correct_scoring_kinds(rules, state, view, first_kind, kinds)


@inline
def _write_views(rules: FourByFourRules, state: State, views: np.ndarray) -> None:
    """Overwrite `views` (COLOURS, COLOURS) with each colour's view."""
    ranks = scratch(COLOURS)
    rank_colours(rules, state, ranks)
    for other in range(COLOURS):
        for colour in range(COLOURS):
            # The colour itself moves to the front, which pushes back those that were ahead of it.
            place = 0 if colour == other else ranks[other] + (ranks[other] < ranks[colour])
            views[colour, place] = other


@inline
def _write_safe_cells(state: State, survey: np.ndarray, safe: np.ndarray) -> None:
    """Overwrite `safe` (COLOURS,) with the cells of each colour's safe moves."""
    for colour in range(COLOURS):
        safe[colour] = quiet_cells(state, colour)
        for other in range(COLOURS):
            safe[colour] &= ~survey[OPENS, pair_of(colour, other)]


@inline
def _write_own_numbers(
    state: State, view: np.ndarray, future_spots: int, numbers: np.ndarray
) -> None:
    """Overwrite the first `OWN_NUMBERS` of `numbers`: what `view[0]` can cover, now and later."""
    spots = state[SPOTS + view[0]]
    for place in range(COLOURS):
        numbers[place] = (spots & pawns_of(state, view[place])) != 0
    numbers[COLOURS] = scaled_count(future_spots)
    numbers[COLOURS + 1] = scaled_count(future_spots & occupied(state))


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
    """Overwrite the start of `numbers` with what the quiet moves of `view[0]` mean for `other`."""
    colour = view[0]
    pair = pair_of(colour, other)
    quiet = quiet_cells(state, colour)
    opens_for_rest = 0
    for third in range(COLOURS):
        opens_for_rest |= survey[OPENS, pair_of(colour, third)] if third != other else 0

    numbers[0] = scaled_count(quiet & survey[OPENS, pair])
    numbers[1] = scaled_count(quiet & survey[OPENS, pair] & ~opens_for_rest)
    numbers[2] = scaled_count(quiet & survey[OPENS_DOUBLE, pair])
    for place in range(COLOURS):
        numbers[3 + place] = scaled_count(quiet & int(survey[COVERS + view[place], pair]))
    numbers[7] = scaled_count(quiet & ~opens_for_rest)
    numbers[8] = scaled_count(safe[other])
    numbers[9] = state[SPOTS + other] != 0

    for distance in range(rules.seats):
        held = reserve(state, seat_after(rules, state[PLAYER], distance), other)
        part = numbers[OTHER_NUMBERS + RESERVE_NUMBERS * distance :]
        part[0] = held / 3
        part[1] = held == 0
        part[2] = held == 1


@inline
def _count_prepared(outlook: np.ndarray, colour: int, other: int, third: int) -> tuple[int, int]:
    """Return the low and the high bit of how many cells each move prepares, from 0 to 3."""
    column = triple_of(colour, other, third)
    is_odd = outlook[0, column] ^ outlook[1, column] ^ outlook[2, column]
    return is_odd, outlook[1, column]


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
    """Overwrite the 64 of `kinds` (4 * 64,) for `view[place]`, as if every move were quiet."""
    colour = view[0]
    other = view[place]
    pair = pair_of(colour, other)
    opens = survey[OPENS, pair]

    # Of several colours that could be covered, the earliest other counts, and the move's own last.
    covers_1 = survey[COVERS + view[1], pair]
    covers_2 = survey[COVERS + view[2], pair] & ~covers_1
    covers_3 = survey[COVERS + view[3], pair] & ~(covers_1 | covers_2)
    covers_own = survey[COVERS + colour, pair] & ~(covers_1 | covers_2 | covers_3)

    earlier_third = view[2 if place == 1 else 1]
    later_third = view[2 if place == 3 else 3]
    earlier_low, earlier_high = _count_prepared(outlook, colour, other, earlier_third)
    later_low, later_high = _count_prepared(outlook, colour, other, later_third)
    unsafe_for_other = quiet_cells(state, other) & ~safe[other]

    # Each bit has one meaning for an opening move, and another for a preparing one.
    digits = (
        survey[OPENS_TWICE, pair] | (~opens & earlier_low),
        survey[OPENS_DOUBLE, pair] | (~opens & earlier_high),
        covers_1 | covers_3 | (~opens & later_low),
        covers_2 | covers_3 | (~opens & later_high),
        covers_own | (~opens & unsafe_for_other),
        ~opens & safe[other],
        opens,
    )
    weights = (1, 2, 4, 8, 16, 32, PREPARING_KINDS)
    aspect = place - 1
    store_digits(kinds[CELLS * aspect :], first_kind + OTHER_KINDS * aspect, digits, weights)


@inline
def _write_own_kinds(safe: int, future_spots: int, first_kind: int, kinds: np.ndarray) -> None:
    """Overwrite the last 64 of `kinds` (4 * 64,) with what each move bars to its own colour."""
    right, left, below, above = sides_of(safe)
    above &= ~(right & left & below)  # Four sides count as three.
    digits = (neighbours(future_spots), right, left, below, above)
    weights = (1, 2, 2, 2, 2)
    store_digits(kinds[CELLS * (COLOURS - 1) :], first_kind + FIRST_OWN_KIND, digits, weights)


@inline
def _correct_scoring_kinds(
    rules: FourByFourRules, state: State, view: np.ndarray, first_kind: int, kinds: np.ndarray
) -> None:
    """Correct `kinds` (4 * 64,) on the spots of `view[0]`."""
    after = scratch(STATE_SIZE)
    spots = state[SPOTS + view[0]]
    while spots:
        cell = lowest_bit(spots)
        spots = without_lowest(spots)
        try_move(rules, state, CELLS * view[0] + cell, after)

        for aspect in range(COLOURS):
            colour = view[(aspect + 1) % COLOURS]  # The three others, and then its own.
            spots_left = after[SPOTS + colour]
            leaves = int(spots_left != 0) + int((spots_left & occupied(after)) != 0)
            wins_pawn = (pawns_of(state, colour) >> cell) & 1
            # The scoring kinds are the last of each aspect's.
            end_of_aspect = first_kind + min(OTHER_KINDS * (aspect + 1), KINDS)
            kinds[CELLS * aspect + cell] = end_of_aspect - SCORING_KINDS + 2 * leaves + wins_pawn
