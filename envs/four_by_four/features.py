"""Network inputs for 4 par 4. None of them names a colour or a cell.

A *spot* is a cell where a colour would score. A quiet move *opens* one if it brings a group to
three colours and the fourth may go on the remaining cell. The spot's *taker* is the first seat
after the mover that holds the fourth colour.

Each move has a kind under two aspects: its tactics (what it scores or opens, and for whom) and its
shape (what it prepares). Each colour has numbers that sum up its moves and who holds it.
"""

import itertools
import math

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
    shift_down,
    without_lowest,
)
from .board import ANCHORS, CELLS, COLOURS, OFFSETS, SHAPES, neighbours
from .heuristics import heuristic
from .rules import (
    FACE_UP,
    MAX_SEATS,
    POINTS,
    RESERVES,
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    occupied,
    places,
    play,
    reserve,
    seat_after,
)

# Rows of the survey, a table of bitboards of cells. Column `4 * colour + other` is about playing
# `colour` on those cells, and about a second colour `other`.
OPENS = 0  # It opens a spot for `other`.
OPENS_TWICE = 1  # It does so in more than one way.
OPENS_COVER = 2  # Such a spot holds a pawn, which the taker would win.
MAKES_THREE = 3  # It leaves a group lacking only `other`, which may be barred from the last cell.
MAKES_PAIR = 4  # It joins `other` in a group that showed nothing else.
MAKES_PAIRS = 5  # It does so in more than one group.
_THIRD = 6  # Inputs: the face-up pawns of the two remaining colours,
_FOURTH = 7
_ALLOWED = 8  # and the cells where no neighbour bars `other`.
SURVEY_ROWS = 9
COLOUR_PAIRS = COLOURS * COLOURS

_REMAINING = np.array(
    [
        [each for each in range(COLOURS) if each not in pair][:2]
        for pair in itertools.product(range(COLOURS), repeat=2)
    ]
)
# (12, 4): the places of the new pawn, of the spot, and of the two pawns already there.
_ROLES = np.array([order for order in itertools.permutations(range(4)) if order[2] < order[3]])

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
        aspects=2,
        kinds=FIRST_QUIET_KIND + (4 << seats),
    )


@inline
def _survey_threes(state: State, survey: np.ndarray) -> None:
    for pair in range(COLOUR_PAIRS):
        if pair // COLOURS != pair % COLOURS:
            survey[_THIRD, pair] = state[FACE_UP + _REMAINING[pair, 0]]
            survey[_FOURTH, pair] = state[FACE_UP + _REMAINING[pair, 1]]
            survey[_ALLOWED, pair] = ~neighbours(state[FACE_UP + pair % COLOURS])
    taken = occupied(state)
    for shape in range(SHAPES):
        for roles in range(len(_ROLES)):
            new, spot = OFFSETS[shape, _ROLES[roles, 0]], OFFSETS[shape, _ROLES[roles, 1]]
            left, right = OFFSETS[shape, _ROLES[roles, 2]], OFFSETS[shape, _ROLES[roles, 3]]
            covers = shift_down(taken, spot) << new
            for pair in range(COLOUR_PAIRS):
                third, fourth = survey[_THIRD, pair], survey[_FOURTH, pair]
                groups = shift_down(third, left) & shift_down(fourth, right)
                groups |= shift_down(third, right) & shift_down(fourth, left)
                groups &= ANCHORS[shape]
                opens = (groups & shift_down(survey[_ALLOWED, pair], spot)) << new
                survey[OPENS_TWICE, pair] |= survey[OPENS, pair] & opens
                survey[OPENS, pair] |= opens
                survey[OPENS_COVER, pair] |= opens & covers
                survey[MAKES_THREE, pair] |= groups << new


@inline
def _survey_pairs(state: State, survey: np.ndarray) -> None:
    for other in range(COLOURS):
        pawns = state[FACE_UP + other]
        rest = (
            state[FACE_UP] | state[FACE_UP + 1] | state[FACE_UP + 2] | state[FACE_UP + 3]
        ) ^ pawns
        once = twice = 0
        for shape in range(SHAPES):
            present = mixed = 0
            for place in range(4):
                present |= shift_down(pawns, OFFSETS[shape, place])
                mixed |= shift_down(rest, OFFSETS[shape, place])
            for place in range(4):
                cells = (present & ~mixed & ANCHORS[shape]) << OFFSETS[shape, place]
                twice |= once & cells
                once |= cells
        for colour in range(COLOURS):
            if colour != other:
                survey[MAKES_PAIR, COLOURS * colour + other] = once
                survey[MAKES_PAIRS, COLOURS * colour + other] = twice


@inline
def _taker(rules: FourByFourRules, state: State, seat: int, colour: int) -> int:
    """How many places after `seat` the first holder of `colour` sits, or 0 if nobody holds it."""
    distance = 0
    for places_on in range(rules.seats, 0, -1):
        if reserve(state, seat_after(rules, seat, places_on), colour):
            distance = places_on
    return distance


@inline
def _is_friend(rules: FourByFourRules, distance: int) -> bool:
    return distance in (rules.sides, rules.seats)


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
        pair, distance = COLOURS * colour + other, takers[other]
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
                if takers[missing] and _is_friend(rules, takers[missing]):
                    helps_friend |= survey[MAKES_PAIR, pair]
                elif takers[missing] and not reserve(state, state[PLAYER], missing):
                    helps_rival |= survey[MAKES_PAIR, pair]

    pairs_high, pairs_low = two_pairs | many_pairs, one_pair & ~many_pairs | two_pairs
    near_own = neighbours(neighbours(state[FACE_UP + colour]))
    first, second, third, fourth = for_taker[0], for_taker[1], for_taker[2], for_taker[3]
    for cell in range(CELLS):
        whom = first >> cell & 1 | (second >> cell & 1) << 1
        whom |= (third >> cell & 1) << 2 | (fourth >> cell & 1) << 3
        kinds[cell] = FIRST_QUIET_KIND + (whom << 2 | (twice >> cell & 1) << 1 | cover >> cell & 1)
    for cell in range(CELLS):
        kind = pairs_low >> cell & 1 | (pairs_high >> cell & 1) << 1
        kind |= (helps_friend >> cell & 1) << 2 | (helps_rival >> cell & 1) << 3
        kinds[CELLS + cell] = kind | (three >> cell & 1) << 4 | (near_own >> cell & 1) << 5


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
def _amount(cells: int) -> float:
    """A count of cells on a scale of 0 to 2, on which small counts differ most."""
    return math.sqrt(count_bits(cells)) / 4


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
    quiet = places(state, colour) & ~state[SPOTS + colour] if held else 0
    for_friend = for_rival = 0
    for other in range(COLOURS):
        if takers[other] and _is_friend(rules, takers[other]):
            for_friend |= survey[OPENS, COLOURS * colour + other]
        elif takers[other]:
            for_rival |= survey[OPENS, COLOURS * colour + other]
    safe = quiet & ~for_rival
    pawns = state[RESERVES + seat] * 0x01010101 >> 24 & 0xFF
    lead = heuristic(rules, state, seat)
    numbers[0] = held / 3
    numbers[1] = held == 0
    numbers[2] = held == 1
    numbers[3] = held > 0 and state[SPOTS + colour] != 0
    numbers[4] = _amount(safe)
    numbers[5] = safe != 0
    numbers[6] = _amount(safe & for_friend)
    numbers[7] = safe & for_friend != 0
    numbers[8] = pawns * rules.seats / 24
    numbers[9] = pawns == 0
    numbers[10] = lead / 3
    numbers[11] = min(max(lead, -1), 1)


@implements(contract.features, FourByFourRules)
def features(rules: FourByFourRules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    survey = scratch_table(SURVEY_ROWS, COLOUR_PAIRS)
    _survey_threes(state, survey)
    _survey_pairs(state, survey)
    takers = scratch_table(MAX_SEATS, COLOURS)
    for seat in range(rules.seats):
        for colour in range(COLOURS):
            takers[seat, colour] = _taker(rules, state, seat, colour)

    mover = state[PLAYER]
    for colour in range(COLOURS):
        kinds = codes[2 * CELLS * colour :]
        _write_quiet_kinds(rules, state, survey, takers[mover], colour, kinds)
        gain = (
            _write_scoring_kinds(rules, state, colour, kinds)
            if reserve(state, mover, colour)
            else 0
        )

        spots, cells = state[SPOTS + colour], places(state, colour)
        opens = opened = barred = 0
        for other in range(COLOURS):
            opens |= survey[OPENS, COLOURS * colour + other]
            opened |= survey[OPENS, COLOURS * other + colour] & places(state, other)
            barred |= survey[MAKES_THREE, COLOURS * other + colour] & places(state, other)
        block = numbers[(COLOUR_NUMBERS + SEAT_NUMBERS * rules.seats) * colour :]
        block[0] = gain
        block[1] = _amount(spots)
        block[2] = spots & occupied(state) != 0
        block[3] = _amount(cells)
        block[4] = _amount(cells & ~opens)
        block[5] = count_bits(cells & ~opens) & 1 if count_bits(cells & ~opens) < 8 else 0.5
        block[6] = _amount(opened)
        block[7] = _amount(barred & ~opened)
        block[8] = count_bits(state[FACE_UP + colour]) / 6
        for distance in range(rules.seats):
            seat = seat_after(rules, mover, distance)
            part = block[COLOUR_NUMBERS + SEAT_NUMBERS * distance :]
            _write_seat_numbers(rules, state, survey, takers[seat], seat, colour, part)
