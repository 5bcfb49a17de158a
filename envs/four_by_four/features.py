"""A network's inputs for 4 par 4. None of them names a colour or a cell.

`numbers` and `codes` each have a block for each colour:

    numbers   | COLOUR_NUMBERS about the colour | SEAT_NUMBERS for each seat, from the mover on |
    codes     | 64 kinds of tactics, one for each cell | 64 kinds of shape |

Each move has a kind under two aspects. Its *tactics* are what it scores or opens, and for whom. Its
*shape* is what it prepares. The kinds are numbered in three ranges, and within each by these bits:

    shape, from 0 (a scoring move has shape 0)
        bit 5       it is two steps from a face-up pawn of its own colour
        bit 4       it makes a three that is barred to the missing colour
        bits 3, 2   it makes a pair that helps a rival, or a friend
        bits 1, 0   how many pairs it makes

    the tactics of a scoring move, from FIRST_SCORING_KIND
        bits 2 up   3 * min(points - 1, 2), plus 1 if it wins a pawn, or 2 if of a spent colour
        bits 1, 0   it leaves a spot for the next seat, or for the mover

    the tactics of a quiet move, from FIRST_QUIET_KIND
        bits 2 up   it opens a spot whose taker is at distance 1, 2 and so on
        bit 1       it opens in more than one way
        bit 0       it opens a spot that holds a pawn
"""

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..game import MoveKindFeatures
from ..jit import inline, kernel
from ..kernels.bits import count_bits, lowest_bit, scratch, scratch_table, without_lowest
from ..kernels.wide_stores import store_digits
from .board import CELLS, COLOURS, neighbours
from .heuristics import heuristic
from .holders import NO_TAKER, find_takers, is_friend
from .rules import (
    FACE_UP,
    MAX_SEATS,
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    legal_cells,
    occupied,
    pawns_left,
    reserve,
    seat_after,
    try_move,
)
from .survey import (
    COLOUR_PAIRS,
    MAKES_PAIR,
    MAKES_PAIRS,
    MAKES_THREE,
    OPENS,
    OPENS_COVER,
    OPENS_TWICE,
    SURVEY_ROWS,
    pair_of,
    quiet_cells,
    scaled_count,
    survey_pairs,
    survey_threes,
)

ASPECTS = 2  # Tactics and shape.
SHAPE_KINDS = 64
SCORING_KINDS = 3 * 3 * 2 * 2
FIRST_SCORING_KIND = SHAPE_KINDS
FIRST_QUIET_KIND = FIRST_SCORING_KIND + SCORING_KINDS

COLOUR_NUMBERS = 9
SEAT_NUMBERS = 12

_BIT_WEIGHTS = (1, 2, 4, 8, 16, 32)


def layout(seats: int) -> MoveKindFeatures:
    """Return the layout of `features` for a number of players."""
    return MoveKindFeatures(
        blocks=COLOURS,
        block_numbers=COLOUR_NUMBERS + SEAT_NUMBERS * seats,
        aspects=ASPECTS,
        kinds=count_kinds(seats),
    )


@inline
def count_kinds(seats: int) -> int:
    """Return the number of kinds, of both aspects together."""
    return FIRST_QUIET_KIND + (4 << seats)


@inline
def block_of(array: np.ndarray, colour: int) -> slice:
    """Return where one colour's quarter of `numbers` or of `codes` lies."""
    size = len(array) // COLOURS
    return slice(size * colour, size * (colour + 1))


@implements(contract.features, FourByFourRules)
def features(rules: FourByFourRules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    """Overwrite `numbers` and `codes`, as `layout` lays them out."""
    survey = scratch_table(SURVEY_ROWS, COLOUR_PAIRS)
    survey_threes(state, survey)
    survey_pairs(state, survey)
    write_features(rules, state, survey, numbers, codes)


@inline
def write_features(
    rules: FourByFourRules, state: State, survey: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> None:
    """Overwrite the start of each colour's blocks, from a survey that has its threes and pairs."""
    takers = scratch_table(MAX_SEATS, COLOURS)
    for seat in range(rules.seats):
        find_takers(rules, state, seat, takers[seat])

    mover = state[PLAYER]
    for colour in range(COLOURS):
        kinds = codes[block_of(codes, colour)]
        _write_quiet_tactics(survey, takers[mover], colour, kinds)
        _write_quiet_shapes(rules, state, survey, takers[mover], colour, kinds[CELLS:])
        most_points = 0
        if reserve(state, mover, colour):
            most_points = _correct_scoring_kinds(rules, state, colour, kinds)

        block = numbers[block_of(numbers, colour)]
        _write_colour_numbers(state, survey, colour, most_points, block)
        for distance in range(rules.seats):
            seat = seat_after(rules, mover, distance)
            part = block[COLOUR_NUMBERS + SEAT_NUMBERS * distance :]
            _write_seat_numbers(rules, state, survey, takers[seat], seat, colour, part)


@inline
def _write_quiet_tactics(
    survey: np.ndarray, takers: np.ndarray, colour: int, kinds: np.ndarray
) -> None:
    """Overwrite 64 `kinds` with the tactics of playing `colour`, as if every move were quiet."""
    opens_for = scratch(MAX_SEATS)  # By the taker's distance, less 1.
    opens = opens_twice = opens_cover = 0
    for other in range(COLOURS):
        if takers[other] != NO_TAKER:
            pair = pair_of(colour, other)
            opens_for[takers[other] - 1] |= survey[OPENS, pair]
            opens_twice |= survey[OPENS_TWICE, pair] | (opens & survey[OPENS, pair])
            opens |= survey[OPENS, pair]
            opens_cover |= survey[OPENS_COVER, pair]

    bits = (opens_cover, opens_twice, opens_for[0], opens_for[1], opens_for[2], opens_for[3])
    store_digits(kinds, FIRST_QUIET_KIND, bits, _BIT_WEIGHTS)


@inline
def _write_quiet_shapes(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    takers: np.ndarray,
    colour: int,
    kinds: np.ndarray,
) -> None:
    """Overwrite 64 `kinds` with the shapes of playing `colour`, as if every move were quiet."""
    barred_three = with_one_colour = with_two_colours = in_two_groups = 0
    helps_friend = helps_rival = 0
    for other in range(COLOURS):
        pair = pair_of(colour, other)
        makes_pair = survey[MAKES_PAIR, pair]
        if takers[other] != NO_TAKER:
            barred_three |= survey[MAKES_THREE, pair] & ~survey[OPENS, pair]
        with_two_colours |= with_one_colour & makes_pair
        with_one_colour |= makes_pair
        in_two_groups |= survey[MAKES_PAIRS, pair]

        # A pair helps the side that would be first to get one of the two colours that it lacks.
        for missing in range(COLOURS):
            if missing != colour and missing != other and takers[missing] != NO_TAKER:
                if is_friend(rules, takers[missing]):
                    helps_friend |= makes_pair
                elif not reserve(state, state[PLAYER], missing):
                    helps_rival |= makes_pair

    # In binary: 1 for one pair, 2 for several with one colour, and 3 for pairs with two colours.
    pairs_low = (with_one_colour & ~in_two_groups) | with_two_colours
    pairs_high = in_two_groups | with_two_colours
    near_its_colour = neighbours(neighbours(state[FACE_UP + colour]))
    bits = (pairs_low, pairs_high, helps_friend, helps_rival, barred_three, near_its_colour)
    store_digits(kinds, 0, bits, _BIT_WEIGHTS)


@kernel
def _correct_scoring_kinds(
    rules: FourByFourRules, state: State, colour: int, kinds: np.ndarray
) -> int:
    """Correct `kinds` (2 * 64,) on the spots of `colour`, and return the most that one scores."""
    after = scratch(STATE_SIZE)
    mover = state[PLAYER]
    most_points = 0
    spots = state[SPOTS + colour]
    while spots:
        cell = lowest_bit(spots)
        spots = without_lowest(spots)
        points = try_move(rules, state, CELLS * colour + cell, after)
        most_points = max(most_points, points)

        pawn_won = (occupied(state) >> cell) & 1
        left_for_next = left_for_mover = 0
        for other in range(COLOURS):
            if reserve(after, mover, other) and not reserve(state, mover, other):
                pawn_won = 2  # The mover had run out of that colour.
            if after[SPOTS + other] and not after[OVER]:
                left_for_next |= reserve(after, after[PLAYER], other) > 0
                left_for_mover |= reserve(after, mover, other) > 0

        gain = 3 * (min(points, 3) - 1) + pawn_won
        kinds[cell] = FIRST_SCORING_KIND + ((gain << 2) | (left_for_next << 1) | left_for_mover)
        kinds[CELLS + cell] = 0
    return most_points


@inline
def _write_colour_numbers(
    state: State, survey: np.ndarray, colour: int, most_points: int, numbers: np.ndarray
) -> None:
    """Overwrite the first `COLOUR_NUMBERS` of `numbers` with a summary of one colour's moves."""
    opens = 0  # Where this colour opens a spot for another.
    opened_from = 0  # Where another opens a spot for this one.
    threes_from = 0  # Where another leaves a group that lacks only this one.
    for other in range(COLOURS):
        opens |= survey[OPENS, pair_of(colour, other)]
        opened_from |= survey[OPENS, pair_of(other, colour)] & legal_cells(state, other)
        threes_from |= survey[MAKES_THREE, pair_of(other, colour)] & legal_cells(state, other)

    spots = state[SPOTS + colour]
    legal = legal_cells(state, colour)
    safe = legal & ~opens
    safe_count = count_bits(safe)

    numbers[0] = most_points
    numbers[1] = scaled_count(spots)
    numbers[2] = (spots & occupied(state)) != 0
    numbers[3] = scaled_count(legal)
    numbers[4] = scaled_count(safe)
    numbers[5] = (safe_count & 1) if safe_count < 8 else 0.5  # Parity matters once few are left.
    numbers[6] = scaled_count(opened_from)
    numbers[7] = scaled_count(threes_from & ~opened_from)
    numbers[8] = count_bits(state[FACE_UP + colour]) / 6


@inline
def _write_seat_numbers(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    takers: np.ndarray,
    seat: int,
    colour: int,
    numbers: np.ndarray,
) -> None:
    """Overwrite the first `SEAT_NUMBERS` of `numbers` with what `colour` is worth to `seat`."""
    opens_for_friend = opens_for_rival = 0
    for other in range(COLOURS):
        if is_friend(rules, takers[other]):
            opens_for_friend |= survey[OPENS, pair_of(colour, other)]
        elif takers[other] != NO_TAKER:
            opens_for_rival |= survey[OPENS, pair_of(colour, other)]

    held = reserve(state, seat, colour)
    quiet = quiet_cells(state, colour) if held else 0
    safe = quiet & ~opens_for_rival
    threats = safe & opens_for_friend
    pawns = pawns_left(state, seat)
    lead = heuristic(rules, state, seat)

    numbers[0] = held / 3
    numbers[1] = held == 0
    numbers[2] = held == 1
    numbers[3] = held > 0 and state[SPOTS + colour] != 0
    numbers[4] = scaled_count(safe)
    numbers[5] = safe != 0
    numbers[6] = scaled_count(threats)
    numbers[7] = threats != 0
    numbers[8] = pawns * rules.seats / 24
    numbers[9] = pawns == 0
    numbers[10] = lead / 3
    numbers[11] = min(max(lead, -1), 1)
