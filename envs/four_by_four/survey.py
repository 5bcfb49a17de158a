"""The survey: a table of what a quiet move on each cell would do to the groups around it.

A quiet move *opens* a spot if it brings a group to three colours, and the fourth colour may go on
the remaining cell.

The survey is (SURVEY_ROWS, 16) bitboards. A row is a fact, and a column is a pair of colours: the
`colour` that is played, and an `other`. Each bitboard has the cells on which playing `colour` makes
that fact true. The *swap* of a pair is `colour ^ other`, and its column is `4 * swap + colour`:

    column     0  1  2  3 |  4  5  6  7 |  8  9 10 11 | 12 13 14 15
    colour     R  G  B  Y |  R  G  B  Y |  R  G  B  Y |  R  G  B  Y
    other      R  G  B  Y |  G  R  Y  B |  B  Y  R  G |  Y  B  G  R
    swap       0 (empty)  |  1          |  2          |  3

So the four columns of a swap make a quad, with a lane for each `colour`, and are computed at once.
"""

import itertools

import numpy as np

from ..contract import State
from ..jit import inline, kernel
from ..kernels.bits import count_bits, scratch, shift_down
from ..kernels.quads import Quad, empty_quad, quad, store_quad
from .board import ANCHORS, CELLS, COLOURS, OFFSETS, SHAPES, neighbours
from .rules import FACE_UP, SPOTS, legal_cells, occupied, pawns_of

# The rows of the survey. `survey_threes` writes these:
OPENS = 0  # The move opens a spot for `other`.
OPENS_TWICE = 1  # It does so in more than one way.
OPENS_COVER = 2  # Such a spot holds a pawn, which whoever takes it would win.
OPENS_DOUBLE = 3  # Such a spot would complete more than one group.
MAKES_THREE = 4  # It leaves a group lacking only `other`, which may be barred from the last cell.
# `survey_pairs` writes these:
MAKES_PAIR = 5  # It joins `other` in a group that showed nothing else.
MAKES_PAIRS = 6  # It does so in more than one group.
# `survey_spots` writes these:
FUTURE_SPOTS = 7  # The spots that can be opened, rather than the cells of the moves.
COVERS = 8  # One row for each colour: the move opens a spot that holds a pawn of that colour.
SURVEY_ROWS = COVERS + COLOURS
COLOUR_PAIRS = COLOURS * COLOURS

# The outlook is a similar table, for one move later. In row `n` and the column
# `triple_of(colour, other, third)`, the move joins `other` in a group. After it, `third` can open a
# spot for the fourth colour from more than `n` cells from which it could not before.
OUTLOOK_ROWS = 3
COLOUR_TRIPLES = COLOURS * COLOUR_PAIRS

_SCALED_COUNTS = np.sqrt(np.arange(CELLS + 1)).astype(np.float32) / 4


def _list_roles() -> np.ndarray:
    """Return the 30 ways to pick a shape and two of its places, a near and a far one, as (30, 5).

    A row has the step from the near place to the far one, the shape's anchors, the offset of the
    near place, and the offsets of the two places that remain. The rows are sorted by their step.
    """
    roles = []
    for shape in range(SHAPES):
        for near, far, left, right in itertools.permutations(OFFSETS[shape]):
            if near < far and left < right:
                roles.append((far - near, ANCHORS[shape], near, left, right))
    return np.array(sorted(roles))


# A *run* is all the roles that have one step.
_ROLES = _list_roles()
_STEPS, _RUN_STARTS = np.unique(_ROLES[:, 0], return_index=True)
_RUN_ENDS = np.append(_RUN_STARTS[1:], len(_ROLES))


@inline
def pair_of(colour: int, other: int) -> int:
    """Return the survey's column for playing `colour`, with regard to `other`."""
    return COLOURS * (colour ^ other) + colour


@inline
def triple_of(colour: int, other: int, third: int) -> int:
    """Return the outlook's column for playing `colour`, with regard to `other` and then `third`."""
    return COLOUR_PAIRS * (colour ^ third) + pair_of(colour, other)


@inline
def quiet_cells(state: State, colour: int) -> int:
    """Return the cells where a pawn of `colour` may go and would not score."""
    return legal_cells(state, colour) & ~state[SPOTS + colour]


@inline
def scaled_count(cells: int) -> float:
    """Return the number of `cells` on a scale of 0 to 2, on which small numbers differ most."""
    return _SCALED_COUNTS[np.uint64(count_bits(cells))]


@inline
def _near_cells(run: int, first: Quad, second: Quad) -> tuple[Quad, Quad]:
    """Return the cells that share a group with their far cell, a `first` and a `second`.

    A cell's far cell is `_STEPS[run]` further on. The first result has the cells that share at
    least one such group, and the second those that share at least two.
    """
    once = twice = empty_quad()
    for role in range(_RUN_STARTS[run], _RUN_ENDS[run]):
        anchors = _ROLES[role, 1]
        near = _ROLES[role, 2]
        left = _ROLES[role, 3]
        right = _ROLES[role, 4]

        in_order = (first >> left) & (second >> right)
        swapped = (first >> right) & (second >> left)
        cells = ((in_order | swapped) & anchors) << near
        twice |= once & cells
        once |= cells
    return once, twice


@inline
def _facing(near_cells: Quad, goals: Quad, step: int) -> Quad:
    """Return the near cells whose far cell is a goal, and the far cells whose near cell is one."""
    return (near_cells & (goals >> step)) | ((near_cells & goals) << step)


@inline
def _unbarred(state: State, swap: int) -> Quad:
    """Return, in each lane, the cells where no neighbour bars the colour `lane ^ swap`."""
    cells = scratch(COLOURS)
    for colour in range(COLOURS):
        cells[colour] = ~neighbours(state[FACE_UP + colour])
    return quad(cells, 0, swap)


@inline
def _remaining_colours(state: State, swap: int) -> tuple[Quad, Quad]:
    """Return the face-up pawns of the two colours that are not in each lane's pair."""
    return quad(state, FACE_UP, 1 + swap % 3), quad(state, FACE_UP, 1 + (swap + 1) % 3)


@kernel
def survey_threes(state: State, survey: np.ndarray) -> None:
    """Write the survey's rows from `OPENS` to `MAKES_THREE`."""
    taken = occupied(state)
    for swap in range(1, COLOURS):
        first, second = _remaining_colours(state, swap)
        unbarred = _unbarred(state, swap)
        spots = quad(state, SPOTS, swap)

        opens = opens_again = covers = doubles = threes = adds_to_a_spot = empty_quad()
        for run in range(len(_STEPS)):
            # In these groups, the move can go on the near or the far cell, and leave the other.
            step = _STEPS[run]
            once, twice = _near_cells(run, first, second)
            from_near = once & (unbarred >> step)
            from_far = (once & unbarred) << step

            opens_again |= (from_near & from_far) | ((from_near | from_far) & opens)
            opens |= from_near | from_far
            doubles |= _facing(twice, unbarred, step)
            covers |= _facing(once, unbarred & taken, step)
            threes |= once | (once << step)
            adds_to_a_spot |= _facing(once, spots, step)

        column = COLOURS * swap
        store_quad(survey[OPENS], column, opens)
        store_quad(survey[OPENS_TWICE], column, opens_again | doubles)
        store_quad(survey[OPENS_COVER], column, covers)
        store_quad(survey[OPENS_DOUBLE], column, doubles | adds_to_a_spot)
        store_quad(survey[MAKES_THREE], column, threes)


@inline
def survey_pairs(state: State, survey: np.ndarray) -> None:
    """Write the survey's rows `MAKES_PAIR` and `MAKES_PAIRS`."""
    shown = state[FACE_UP] | state[FACE_UP + 1] | state[FACE_UP + 2] | state[FACE_UP + 3]
    for other in range(COLOURS):
        pawns = state[FACE_UP + other]
        rest = shown ^ pawns

        once = twice = 0
        for shape in range(SHAPES):
            shows_other = shows_rest = 0
            for place in range(4):
                shows_other |= shift_down(pawns, OFFSETS[shape, place])
                shows_rest |= shift_down(rest, OFFSETS[shape, place])
            groups = shows_other & ~shows_rest & ANCHORS[shape]
            for place in range(4):
                cells = groups << OFFSETS[shape, place]
                twice |= once & cells
                once |= cells

        for colour in range(COLOURS):
            if colour != other:
                survey[MAKES_PAIR, pair_of(colour, other)] = once
                survey[MAKES_PAIRS, pair_of(colour, other)] = twice


@inline
def survey_spots(state: State, survey: np.ndarray) -> None:
    """Write the survey's row `FUTURE_SPOTS`, and its four rows of `COVERS`."""
    free = ~occupied(state)
    for swap in range(1, COLOURS):
        first, second = _remaining_colours(state, swap)
        unbarred = _unbarred(state, swap)

        spots = red = green = blue = yellow = empty_quad()
        for run in range(len(_STEPS)):
            step = _STEPS[run]
            near, _ = _near_cells(run, first, second)
            spots |= ((near & free) << step) | (near & shift_down(free, step))
            red |= _facing(near, unbarred & pawns_of(state, 0), step)
            green |= _facing(near, unbarred & pawns_of(state, 1), step)
            blue |= _facing(near, unbarred & pawns_of(state, 2), step)
            yellow |= _facing(near, unbarred & pawns_of(state, 3), step)

        store_quad(survey[FUTURE_SPOTS], COLOURS * swap, spots & unbarred)
        for covered, cells in enumerate((red, green, blue, yellow)):
            store_quad(survey[COVERS + covered], COLOURS * swap, cells)


@inline
def look_ahead(state: State, survey: np.ndarray, outlook: np.ndarray) -> None:
    """Write `outlook` (OUTLOOK_ROWS, COLOUR_TRIPLES), from a survey that has its row `OPENS`."""
    unopened = scratch(COLOURS)  # The quiet moves of `third` that do not yet open the fourth.
    for swap in range(1, COLOURS):
        # The third and the fourth colour make a pair with the same swap.
        for third in range(COLOURS):
            unopened[third] = quiet_cells(state, third) & ~survey[OPENS, COLOURS * swap + third]

        for choice in range(2):
            to_third = 1 + (swap + choice) % 3
            joined = quad(state, FACE_UP, swap)
            open_to_fourth = _unbarred(state, swap ^ to_third)
            goals = quad(unopened, 0, to_third)

            # The cells that face at least one goal, two and three.
            one = two = three = empty_quad()
            for run in range(len(_STEPS)):
                step = _STEPS[run]
                near, _ = _near_cells(run, joined, open_to_fourth)
                from_near = near & (goals >> step)
                from_far = (near & goals) << step
                either = from_near | from_far
                both = from_near & from_far
                three |= (two & either) | (one & both)
                two |= (one & either) | both
                one |= either

            for row, cells in enumerate((one, two, three)):
                store_quad(outlook[row], triple_of(0, swap, to_third), cells)
