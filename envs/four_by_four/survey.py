"""What a quiet move on each cell would do to its groups, as tables of bitboards of cells.

A *spot* is a cell where a colour would score. A quiet move *opens* one if it brings a group to
three colours and the fourth may go on the remaining cell. Its *taker* is the first seat after the
mover that holds its colour.
"""

import itertools

import numpy as np

from ..contract import PLAYER, State
from ..jit import inline, kernel
from ..kernels.bits import count_bits, scratch, shift_down
from ..kernels.quads import Quad, quad, store_quad
from .board import ANCHORS, CELLS, COLOURS, OFFSETS, SHAPES, neighbours
from .rules import (
    FACE_DOWN,
    FACE_UP,
    RESERVES,
    SPOTS,
    FourByFourRules,
    occupied,
    places,
    reserve,
    seat_after,
)

# Rows of the survey. Column `pair_of(colour, other)` is about playing `colour` on those cells, and
# about a second colour `other`.
OPENS = 0  # It opens a spot for `other`.
OPENS_TWICE = 1  # It does so in more than one way.
OPENS_COVER = 2  # Such a spot holds a pawn, which the taker would win.
OPENS_DOUBLE = 3  # Such a spot would complete more than one group.
MAKES_THREE = 4  # It leaves a group lacking only `other`, which may be barred from the last cell.
MAKES_PAIR = 5  # It joins `other` in a group that showed nothing else.
MAKES_PAIRS = 6  # It does so in more than one group.
FUTURE_SPOTS = 7  # The opened spots themselves, rather than the move's cells.
COVERS = 8  # One row for each colour: such a spot holds a pawn of that colour.
SURVEY_ROWS = COVERS + COLOURS
COLOUR_PAIRS = COLOURS * COLOURS

# Row `n` of the outlook, in column `order_of(colour, other, third)`: the move joins `other` in a
# group, and `third` then opens the fourth colour on over `n` more cells.
OUTLOOK_ROWS = 3
ORDERS = COLOURS * COLOUR_PAIRS

_AMOUNTS = np.sqrt(np.arange(CELLS + 1)).astype(np.float32) / 4

# (30, 5): each way to pick a group's new pawn and a later, far cell: the step from the one to the
# other, the shape's anchors, and the offsets of the new pawn and of the two cells besides.
_ROLES = np.array(
    sorted(
        (far - new, ANCHORS[shape], new, left, right)
        for shape in range(SHAPES)
        for new, far, left, right in itertools.permutations(OFFSETS[shape])
        if left < right and new < far
    )
)
_STEPS, _RUN_STARTS = np.unique(_ROLES[:, 0], return_index=True)
_RUN_ENDS = np.append(_RUN_STARTS[1:], len(_ROLES))


@inline
def pair_of(colour: int, other: int) -> int:
    """Four columns make a quad, with a lane for each `colour`. A *swap* is `colour ^ other`."""
    return COLOURS * (colour ^ other) + colour


@inline
def order_of(colour: int, other: int, third: int) -> int:
    return COLOUR_PAIRS * (colour ^ third) + pair_of(colour, other)


@inline
def _meet(run: int, first: Quad, second: Quad) -> tuple[Quad, Quad]:
    """The cells that share one group, and two, with a far cell and with one cell of each input.

    The far cell is `_STEPS[run]` further on.
    """
    once = twice = first & np.int64(0)
    for role in range(_RUN_STARTS[run], _RUN_ENDS[run]):
        anchors, new = _ROLES[role, 1], _ROLES[role, 2]
        left, right = _ROLES[role, 3], _ROLES[role, 4]
        cells = (
            (first >> left & second >> right | first >> right & second >> left) & anchors
        ) << new
        twice |= once & cells
        once |= cells
    return once, twice


@inline
def _facing(cells: Quad, goals: Quad, step: int) -> Quad:
    """Of `cells` and their far cells, those whose opposite is among `goals`."""
    return cells & goals >> step | (cells & goals) << step


@inline
def _allowed(state: State, swap: int) -> Quad:
    """The cells where no neighbour bars a colour."""
    cells = scratch(COLOURS)
    for colour in range(COLOURS):
        cells[colour] = ~neighbours(state[FACE_UP + colour])
    return quad(cells, 0, swap)


@inline
def _others(state: State, swap: int) -> tuple[Quad, Quad]:
    """The face-up pawns of the two colours that a pair leaves."""
    return quad(state, FACE_UP, 1 + swap % 3), quad(state, FACE_UP, 1 + (swap + 1) % 3)


@inline
def pawns_of(state: State, colour: int) -> int:
    return int(state[FACE_UP + colour]) | state[FACE_DOWN + colour]


@inline
def pawns_left(state: State, seat: int) -> int:
    return state[RESERVES + seat] * 0x01010101 >> 24 & 0xFF


@inline
def taker(rules: FourByFourRules, state: State, seat: int, colour: int) -> int:
    """How many places after `seat` the first holder of `colour` sits, or 0 if nobody holds it."""
    distance = 0
    for places_on in range(rules.seats, 0, -1):
        if reserve(state, seat_after(rules, seat, places_on), colour):
            distance = places_on
    return distance


@inline
def is_friend(rules: FourByFourRules, distance: int) -> bool:
    return (distance == rules.sides) | (distance == rules.seats)


@kernel
def rank_colours(rules: FourByFourRules, state: State, ranks: np.ndarray) -> None:
    """Overwrite `ranks` (4,) by the reserves of the seats from the next one on, the least first."""
    keys = scratch(COLOURS)
    for colour in range(COLOURS):
        for distance in range(1, rules.seats + 1):
            seat = seat_after(rules, state[PLAYER], distance)
            keys[colour] = keys[colour] << 8 | reserve(state, seat, colour)
    for colour in range(COLOURS):
        ranks[colour] = 0
        for other in range(COLOURS):
            ranks[colour] += COLOURS * keys[other] + other < COLOURS * keys[colour] + colour


@inline
def quiet_places(state: State, colour: int) -> int:
    return places(state, colour) & ~state[SPOTS + colour]


@kernel
def survey_threes(state: State, survey: np.ndarray) -> None:
    taken = occupied(state)
    for swap in range(1, COLOURS):
        (left, right), allowed = _others(state, swap), _allowed(state, swap)
        spots = quad(state, SPOTS, swap)
        opens = again = covers = doubles = threes = spotted = allowed & np.int64(0)
        for run in range(len(_STEPS)):
            step, (once, twice) = _STEPS[run], _meet(run, left, right)
            ahead, behind = once & allowed >> step, (once & allowed) << step
            again |= ahead & behind | (ahead | behind) & opens
            opens |= ahead | behind
            doubles |= _facing(twice, allowed, step)
            covers |= _facing(once, allowed & taken, step)
            threes |= once | once << step
            spotted |= _facing(once, spots, step)
        store_quad(survey[OPENS], COLOURS * swap, opens)
        store_quad(survey[OPENS_TWICE], COLOURS * swap, again | doubles)
        store_quad(survey[OPENS_COVER], COLOURS * swap, covers)
        store_quad(survey[OPENS_DOUBLE], COLOURS * swap, doubles | spotted)
        store_quad(survey[MAKES_THREE], COLOURS * swap, threes)


@inline
def survey_spots(state: State, survey: np.ndarray) -> None:
    free = ~occupied(state)
    for swap in range(1, COLOURS):
        (left, right), allowed = _others(state, swap), _allowed(state, swap)
        spots = red = green = blue = yellow = allowed & np.int64(0)
        for run in range(len(_STEPS)):
            step, once = _STEPS[run], _meet(run, left, right)[0]
            spots |= (once & free) << step | once & shift_down(free, step)
            red |= _facing(once, allowed & pawns_of(state, 0), step)
            green |= _facing(once, allowed & pawns_of(state, 1), step)
            blue |= _facing(once, allowed & pawns_of(state, 2), step)
            yellow |= _facing(once, allowed & pawns_of(state, 3), step)
        for row, cells in enumerate((spots & allowed, red, green, blue, yellow)):
            store_quad(survey[FUTURE_SPOTS + row], COLOURS * swap, cells)


@inline
def survey_pairs(state: State, survey: np.ndarray) -> None:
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
                survey[MAKES_PAIR, pair_of(colour, other)] = once
                survey[MAKES_PAIRS, pair_of(colour, other)] = twice


@inline
def look_ahead(state: State, survey: np.ndarray, outlook: np.ndarray) -> None:
    fresh = scratch(COLOURS)  # The quiet moves of `third` that do not open the fourth colour yet.
    for swap in range(1, COLOURS):
        for third in range(COLOURS):
            fresh[third] = quiet_places(state, third) & ~survey[OPENS, COLOURS * swap + third]
        for turn in range(2):
            to_third = 1 + (swap + turn) % 3
            joined, allowed = quad(state, FACE_UP, swap), _allowed(state, swap ^ to_third)
            goals = quad(fresh, 0, to_third)
            one = two = three = goals & np.int64(0)
            for run in range(len(_STEPS)):
                step, once = _STEPS[run], _meet(run, joined, allowed)[0]
                ahead, behind = once & goals >> step, (once & goals) << step
                three |= two & (ahead | behind) | one & ahead & behind
                two |= one & (ahead | behind) | ahead & behind
                one |= ahead | behind
            for row, cells in enumerate((one, two, three)):
                store_quad(outlook[row], order_of(0, swap, to_third), cells)


@inline
def amount(cells: int) -> float:
    """A count of cells on a scale of 0 to 2, on which small counts differ most."""
    return _AMOUNTS[np.uint64(count_bits(cells))]
