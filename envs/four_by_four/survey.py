"""What a quiet move on each cell would do to its groups, as tables of bitboards of cells.

A *spot* is a cell where a colour would score. A quiet move *opens* one if it brings a group to
three colours and the fourth may go on the remaining cell.
"""

import itertools
import math

import numpy as np

from ..contract import State
from ..jit import inline
from ..kernels.bits import count_bits, shift_down
from .board import ANCHORS, COLOURS, OFFSETS, SHAPES, neighbours
from .rules import FACE_DOWN, FACE_UP, SPOTS, occupied, places

# Both tables start with the rows of `_meet`: two inputs, and two outputs.
_LEFT, _RIGHT, _ONCE, _TWICE = range(4)

# Rows of the survey. Column `4 * colour + other` is about playing `colour` on those cells, and
# about a second colour `other`.
OPENS = 4  # It opens a spot for `other`.
OPENS_TWICE = 5  # It does so in more than one way.
OPENS_COVER = 6  # Such a spot holds a pawn, which the taker would win.
MAKES_THREE = 7  # It leaves a group lacking only `other`, which may be barred from the last cell.
MAKES_PAIR = 8  # It joins `other` in a group that showed nothing else.
MAKES_PAIRS = 9  # It does so in more than one group.
_ALLOWED = 10  # Inputs: the cells where no neighbour bars `other`,
_SPOTS = 11  # and its spots.
OPENS_DOUBLE = 12  # Only in detail: the opened spot would complete more than one group.
FUTURE_SPOTS = 13  # Those spots themselves, rather than the move's cells.
COVERS = 14  # One row for each colour: such a spot holds a pawn of that colour.
SURVEY_ROWS = COVERS + COLOURS
COLOUR_PAIRS = COLOURS * COLOURS

# Rows of the outlook. Column `ORDER_OF[colour, other, third]` is about joining `other` in a group.
PREPARES = 4  # Three rows: `third` then opens the fourth colour on at least 1, 2 or 3 more cells.
_FRESH = PREPARES + 3  # An input: the quiet moves of `third` that do not open it yet.
OUTLOOK_ROWS = _FRESH + 1

_ORDERS = np.array(list(itertools.permutations(range(COLOURS))))
ORDERS = len(_ORDERS)
ORDER_OF = np.zeros((COLOURS,) * 3, np.int64)
ORDER_OF[*_ORDERS.T[:3]] = range(ORDERS)

_REMAINING = np.array(
    [
        [each for each in range(COLOURS) if each not in pair][:2]
        for pair in itertools.product(range(COLOURS), repeat=2)
    ]
)

# (60, 5): each way to pick a group's new pawn and a far cell: the step from the one to the other,
# the shape's anchors, and the offsets of the new pawn and of the two cells besides.
_ROLES = np.array(
    sorted(
        (far - new, ANCHORS[shape], new, left, right)
        for shape in range(SHAPES)
        for new, far, left, right in itertools.permutations(OFFSETS[shape])
        if left < right
    )
)
_STEPS, _RUN_STARTS = np.unique(_ROLES[:, 0], return_index=True)
_RUN_ENDS = np.append(_RUN_STARTS[1:], len(_ROLES))


@inline
def _back(cells: int, step: int) -> int:
    """`cells`, moved back by a step of either sign."""
    return shift_down(cells, step & 63) | cells << (-step & 63)


@inline
def _meet(run: int, table: np.ndarray) -> None:
    """Find the cells that share one group, or two, with a far cell and one cell of each input.

    The far cell is `_STEPS[run]` further on.
    """
    for column in range(table.shape[1]):
        table[_ONCE, column] = table[_TWICE, column] = 0
    for role in range(_RUN_STARTS[run], _RUN_ENDS[run]):
        anchors, new, left, right = (
            _ROLES[role, 1],
            _ROLES[role, 2],
            _ROLES[role, 3],
            _ROLES[role, 4],
        )
        for column in range(table.shape[1]):
            first, second = table[_LEFT, column], table[_RIGHT, column]
            groups = shift_down(first, left) & shift_down(second, right)
            groups |= shift_down(first, right) & shift_down(second, left)
            cells = (groups & anchors) << new
            table[_TWICE, column] |= table[_ONCE, column] & cells
            table[_ONCE, column] |= cells


@inline
def pawns_of(state: State, colour: int) -> int:
    return int(state[FACE_UP + colour]) | state[FACE_DOWN + colour]


@inline
def quiet_places(state: State, colour: int) -> int:
    return places(state, colour) & ~state[SPOTS + colour]


@inline
def survey_threes(state: State, survey: np.ndarray, in_detail: bool) -> None:
    for pair in range(COLOUR_PAIRS):
        if pair // COLOURS != pair % COLOURS:
            survey[_LEFT, pair] = state[FACE_UP + _REMAINING[pair, 0]]
            survey[_RIGHT, pair] = state[FACE_UP + _REMAINING[pair, 1]]
            survey[_ALLOWED, pair] = ~neighbours(state[FACE_UP + pair % COLOURS])
            survey[_SPOTS, pair] = state[SPOTS + pair % COLOURS]
    taken = occupied(state)
    for run in range(len(_STEPS)):
        _meet(run, survey)
        step = _STEPS[run]
        for pair in range(COLOUR_PAIRS):
            opens = survey[_ONCE, pair] & _back(survey[_ALLOWED, pair], step)
            survey[OPENS_TWICE, pair] |= opens & (survey[_TWICE, pair] | survey[OPENS, pair])
            survey[OPENS, pair] |= opens
            survey[OPENS_COVER, pair] |= opens & _back(taken, step)
            survey[MAKES_THREE, pair] |= survey[_ONCE, pair]
            survey[_ONCE, pair] = opens
        if not in_detail:
            continue
        for pair in range(COLOUR_PAIRS):
            again = survey[_TWICE, pair] | _back(survey[_SPOTS, pair], step)
            survey[OPENS_DOUBLE, pair] |= survey[_ONCE, pair] & again
            survey[FUTURE_SPOTS, pair] |= _back(survey[_ONCE, pair] & ~taken, -step)
        for colour in range(COLOURS):
            pawns = _back(pawns_of(state, colour), step)
            for pair in range(COLOUR_PAIRS):
                survey[COVERS + colour, pair] |= survey[_ONCE, pair] & pawns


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
                survey[MAKES_PAIR, COLOURS * colour + other] = once
                survey[MAKES_PAIRS, COLOURS * colour + other] = twice


@inline
def look_ahead(state: State, survey: np.ndarray, outlook: np.ndarray) -> None:
    for order in range(ORDERS):
        _, other, third, fourth = _ORDERS[order]
        outlook[_LEFT, order] = state[FACE_UP + other]
        outlook[_RIGHT, order] = survey[_ALLOWED, COLOURS * third + fourth]
        outlook[_FRESH, order] = (
            quiet_places(state, third) & ~survey[OPENS, COLOURS * third + fourth]
        )
    for run in range(len(_STEPS)):
        _meet(run, outlook)
        for order in range(ORDERS):
            cells = outlook[_ONCE, order] & _back(outlook[_FRESH, order], _STEPS[run])
            outlook[PREPARES + 2, order] |= outlook[PREPARES + 1, order] & cells
            outlook[PREPARES + 1, order] |= outlook[PREPARES, order] & cells
            outlook[PREPARES, order] |= cells


@inline
def amount(cells: int) -> float:
    """A count of cells on a scale of 0 to 2, on which small counts differ most."""
    return math.sqrt(count_bits(cells)) / 4
