"""Network inputs for 4 par 4. None of them names a colour or a cell.

Each move has a kind under two aspects: its tactics (what it scores or opens, and for whom) and its
shape (what it prepares). Each colour has numbers that sum up its moves and who holds it.
"""

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..game import MoveKindFeatures
from ..jit import inline, kernel
from ..kernels.bits import (
    copy,
    count_bits,
    lowest_bit,
    scratch,
    scratch_table,
    without_lowest,
)
from ..kernels.wide_stores import store_digits
from .board import CELLS, COLOURS, neighbours
from .board_features import KINDS, count_numbers, write_board_features
from .heuristics import heuristic
from .rules import (
    FACE_UP,
    MAX_SEATS,
    POINTS,
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    occupied,
    places,
    play,
    reserve,
    seat_after,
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
    amount,
    is_friend,
    pair_of,
    pawns_left,
    quiet_places,
    survey_pairs,
    survey_threes,
    taker,
)

BINARY = 1, 2, 4, 8, 16, 32

ASPECTS = 2
SHAPE_KINDS = 64
SCORING_KINDS = 36
FIRST_SCORING_KIND = SHAPE_KINDS
FIRST_QUIET_KIND = FIRST_SCORING_KIND + SCORING_KINDS

COLOUR_NUMBERS = 9
SEAT_NUMBERS = 12


def layout(seats: int) -> MoveKindFeatures:
    return MoveKindFeatures(
        blocks=COLOURS,
        block_numbers=COLOUR_NUMBERS + SEAT_NUMBERS * seats,
        aspects=ASPECTS,
        kinds=_count_kinds(seats),
    )


def board_layout(seats: int) -> MoveKindFeatures:
    plain = layout(seats)
    numbers, kinds = plain.block_numbers + count_numbers(seats), plain.kinds + KINDS
    return MoveKindFeatures(COLOURS, numbers, ASPECTS + COLOURS, kinds)


@inline
def _count_kinds(seats: int) -> int:
    return FIRST_QUIET_KIND + (4 << seats)


@inline
def _write_quiet_kinds(
    rules: FourByFourRules,
    state: State,
    survey: np.ndarray,
    takers: np.ndarray,
    colour: int,
    kinds: np.ndarray,
) -> None:
    """Overwrite `kinds` (2 * 64,) as if every move of `colour` were quiet."""
    for_taker = scratch(MAX_SEATS)
    opens = twice = cover = three = one_pair = two_pairs = many_pairs = 0
    helps_friend = helps_rival = 0
    for other in range(COLOURS):
        pair, distance = pair_of(colour, other), takers[other]
        if distance:
            for_taker[distance - 1] |= survey[OPENS, pair]
            twice |= survey[OPENS_TWICE, pair] | opens & survey[OPENS, pair]
            opens |= survey[OPENS, pair]
            cover |= survey[OPENS_COVER, pair]
            three |= survey[MAKES_THREE, pair] & ~survey[OPENS, pair]
        two_pairs |= one_pair & survey[MAKES_PAIR, pair]
        one_pair |= survey[MAKES_PAIR, pair]
        many_pairs |= survey[MAKES_PAIRS, pair]
        # A pair helps a side that holds one of its missing colours while its rivals lack it.
        for missing in range(COLOURS):
            if missing != colour and missing != other:
                if takers[missing] and is_friend(rules, takers[missing]):
                    helps_friend |= survey[MAKES_PAIR, pair]
                elif takers[missing] and not reserve(state, state[PLAYER], missing):
                    helps_rival |= survey[MAKES_PAIR, pair]

    tactics = cover, twice, for_taker[0], for_taker[1], for_taker[2], for_taker[3]
    store_digits(kinds, FIRST_QUIET_KIND, tactics, BINARY)
    pairs_high, pairs_low = two_pairs | many_pairs, one_pair & ~many_pairs | two_pairs
    near_own = neighbours(neighbours(state[FACE_UP + colour]))
    shape = pairs_low, pairs_high, helps_friend, helps_rival, three, near_own
    store_digits(kinds[CELLS:], 0, shape, BINARY)


@kernel
def _write_scoring_kinds(
    rules: FourByFourRules, state: State, colour: int, kinds: np.ndarray
) -> int:
    """Correct `kinds` (2 * 64,) for the scoring moves of `colour`, and return the best gain."""
    after = scratch(STATE_SIZE)
    seat, spots, best = state[PLAYER], state[SPOTS + colour], 0
    while spots:
        cell = lowest_bit(spots)
        spots = without_lowest(spots)
        copy(state, after)
        play(rules, after, CELLS * colour + cell)
        gain = after[POINTS + seat] - state[POINTS + seat]
        best = max(best, gain)
        pawn_won = occupied(state) >> cell & 1  # 2 if the mover had run out of its colour.
        left_for_next = left_for_mover = 0
        for each in range(COLOURS):
            if reserve(after, seat, each) and not reserve(state, seat, each):
                pawn_won = 2
            if after[SPOTS + each] and not after[OVER]:
                left_for_next |= reserve(after, after[PLAYER], each) > 0
                left_for_mover |= reserve(after, seat, each) > 0
        kind = 3 * (min(gain, 3) - 1) + pawn_won
        kinds[cell] = FIRST_SCORING_KIND + (kind << 2 | left_for_next << 1 | left_for_mover)
        kinds[CELLS + cell] = 0
    return best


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
    """Overwrite `numbers` (SEAT_NUMBERS,) with what `colour` is worth to `seat`."""
    held = reserve(state, seat, colour)
    quiet = quiet_places(state, colour) if held else 0
    for_friend = for_rival = 0
    for other in range(COLOURS):
        if takers[other] and is_friend(rules, takers[other]):
            for_friend |= survey[OPENS, pair_of(colour, other)]
        elif takers[other]:
            for_rival |= survey[OPENS, pair_of(colour, other)]
    safe = quiet & ~for_rival
    pawns = pawns_left(state, seat)
    lead = heuristic(rules, state, seat)
    numbers[0] = held / 3
    numbers[1] = held == 0
    numbers[2] = held == 1
    numbers[3] = held > 0 and state[SPOTS + colour] != 0
    numbers[4] = amount(safe)
    numbers[5] = safe != 0
    numbers[6] = amount(safe & for_friend)
    numbers[7] = safe & for_friend != 0
    numbers[8] = pawns * rules.seats / 24
    numbers[9] = pawns == 0
    numbers[10] = lead / 3
    numbers[11] = min(max(lead, -1), 1)


@implements(contract.features, FourByFourRules)
def features(rules: FourByFourRules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    survey = scratch_table(SURVEY_ROWS, COLOUR_PAIRS)
    survey_threes(state, survey)
    survey_pairs(state, survey)
    if len(codes) > ASPECTS * rules.actions:
        write_board_features(rules, state, survey, _count_kinds(rules.seats), numbers, codes)
    takers = scratch_table(MAX_SEATS, COLOURS)
    for seat in range(rules.seats):
        for colour in range(COLOURS):
            takers[seat, colour] = taker(rules, state, seat, colour)

    mover = state[PLAYER]
    for colour in range(COLOURS):
        kinds = codes[len(codes) // COLOURS * colour :]
        _write_quiet_kinds(rules, state, survey, takers[mover], colour, kinds)
        gain = (
            _write_scoring_kinds(rules, state, colour, kinds)
            if reserve(state, mover, colour)
            else 0
        )

        spots, cells = state[SPOTS + colour], places(state, colour)
        opens = opened = barred = 0
        for other in range(COLOURS):
            opens |= survey[OPENS, pair_of(colour, other)]
            opened |= survey[OPENS, pair_of(other, colour)] & places(state, other)
            barred |= survey[MAKES_THREE, pair_of(other, colour)] & places(state, other)
        block = numbers[len(numbers) // COLOURS * colour :]
        block[0] = gain
        block[1] = amount(spots)
        block[2] = spots & occupied(state) != 0
        block[3] = amount(cells)
        block[4] = amount(cells & ~opens)
        block[5] = count_bits(cells & ~opens) & 1 if count_bits(cells & ~opens) < 8 else 0.5
        block[6] = amount(opened)
        block[7] = amount(barred & ~opened)
        block[8] = count_bits(state[FACE_UP + colour]) / 6
        for distance in range(rules.seats):
            seat = seat_after(rules, mover, distance)
            part = block[COLOUR_NUMBERS + SEAT_NUMBERS * distance :]
            _write_seat_numbers(rules, state, survey, takers[seat], seat, colour, part)
