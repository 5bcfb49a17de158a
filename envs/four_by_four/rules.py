"""The rules of 4 par 4, on the bitboards that `board.py` draws.

An action is `64 * colour + cell`, so a set of moves has one word for each colour. A colour's
*spots* are the cells where a pawn of that colour may go and would score. A move that does not score
is *quiet*.

A state is 22 words:

     0        PLAYER
     1        OVER
     2 to  5  FACE_UP      a bitboard for each colour: red, green, blue and yellow
     6 to  9  FACE_DOWN    a bitboard for each colour
    10 to 13  SPOTS        a bitboard for each colour, which follows from FACE_UP
    14 to 17  RESERVES     a word for each seat
    18 to 21  POINTS       a word for each seat

A seat's word of reserves has a byte for each colour, which counts the pawns that it holds:

    bits   63 ... 32 | 31 ... 24 | 23 ... 16 | 15 ... 8 | 7 ... 0
              0      |  yellow   |   blue    |  green   |   red
"""

from typing import NamedTuple

from .. import contract
from ..contract import FIRST_OWN_FIELD, OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import copy, count_bits, shift_down
from .board import ANCHORS, CELLS, COLOURS, GAP_ANCHORS, GAP_OFFSETS, OFFSETS, SHAPES, neighbours

PAWNS_PER_COLOUR = 12
MAX_SEATS = 4

# The fields of a state.
FACE_UP = FIRST_OWN_FIELD
FACE_DOWN = FACE_UP + COLOURS
SPOTS = FACE_DOWN + COLOURS
RESERVES = SPOTS + COLOURS
POINTS = RESERVES + MAX_SEATS
STATE_SIZE = POINTS + MAX_SEATS

_ONE_OF_EACH_COLOUR = 0x01010101  # As a word of reserves.


class FourByFourRules(NamedTuple):
    """4 par 4's rules class, with the mode and the option for scoring."""

    seats: int
    sides: int
    ally: int  # A total includes the points of the seat this many places on; 0 for none.
    one_point_per_move: int
    actions: int = COLOURS * CELLS


@inline
def split_action(action: int) -> tuple[int, int]:
    """Return an action's colour and its cell."""
    return action >> 6, action & 63


@inline
def reserve(state: State, seat: int, colour: int) -> int:
    """Return how many pawns of a colour a seat holds."""
    return (state[RESERVES + seat] >> (8 * colour)) & 0xFF


@inline
def pawns_left(state: State, seat: int) -> int:
    """Return how many pawns a seat holds in all."""
    # The product has the sum of the four bytes in its fourth byte.
    return ((state[RESERVES + seat] * _ONE_OF_EACH_COLOUR) >> 24) & 0xFF


@inline
def seat_after(rules: FourByFourRules, seat: int, distance: int) -> int:
    """Return the seat that is `distance` places further on, for up to one full round."""
    later = seat + distance
    return later - rules.seats if later >= rules.seats else later


@inline
def pawns_of(state: State, colour: int) -> int:
    """Return the cells that hold a pawn of a colour, face up or face down."""
    return int(state[FACE_UP + colour]) | state[FACE_DOWN + colour]


@inline
def occupied(state: State) -> int:
    """Return the cells that hold any pawn."""
    cells = 0
    for field in range(FACE_UP, FACE_DOWN + COLOURS):
        cells |= state[field]
    return cells


@inline
def legal_cells(state: State, colour: int) -> int:
    """Return where a pawn may go: on a spot, or on a free cell that is not next to its colour."""
    barred = occupied(state) | neighbours(state[FACE_UP + colour])
    return ~barred | state[SPOTS + colour]


@inline
def can_move(state: State, seat: int) -> bool:
    """Return whether a seat holds a pawn that may go somewhere."""
    for colour in range(COLOURS):  # Numba has no generator expressions, for `any`.
        if reserve(state, seat, colour) and legal_cells(state, colour):
            return True
    return False


@inline
def find_spots(state: State) -> None:
    """Bring `SPOTS` up to date with `FACE_UP`.

    A spot is the gap in a group whose other three places, here a, b and c, show three colours. The
    colours are numbered 0 to 3, and those XOR to zero, so any three XOR to the missing one.
    """
    # The low and the high bit of each face-up pawn's colour.
    low = int(state[FACE_UP + 1]) | state[FACE_UP + 3]
    high = int(state[FACE_UP + 2]) | state[FACE_UP + 3]
    shown = state[FACE_UP] | low | high

    red = green = blue = yellow = 0
    for gap in range(len(GAP_ANCHORS)):  # It has no branches, so that it is vectorised.
        shown_a, shown_b, shown_c = _beside_gap(shown, gap)
        low_a, low_b, low_c = _beside_gap(low, gap)
        high_a, high_b, high_c = _beside_gap(high, gap)

        groups = GAP_ANCHORS[gap] & shown_a & shown_b & shown_c
        groups &= (low_a ^ low_b) | (high_a ^ high_b)  # a differs from b,
        groups &= (low_a ^ low_c) | (high_a ^ high_c)  # a from c,
        groups &= (low_b ^ low_c) | (high_b ^ high_c)  # and b from c.

        missing_low = low_a ^ low_b ^ low_c
        missing_high = high_a ^ high_b ^ high_c
        offset = GAP_OFFSETS[0, gap]
        red |= (groups & ~missing_low & ~missing_high) << offset
        green |= (groups & missing_low & ~missing_high) << offset
        blue |= (groups & ~missing_low & missing_high) << offset
        yellow |= (groups & missing_low & missing_high) << offset

    for colour, cells in enumerate((red, green, blue, yellow)):
        state[SPOTS + colour] = cells & ~neighbours(state[FACE_UP + colour])


@inline
def _beside_gap(cells: int, gap: int) -> tuple[int, int, int]:
    """Return, for each of the three places beside a gap, the anchors that have it in `cells`."""
    return (
        shift_down(cells, GAP_OFFSETS[1, gap]),
        shift_down(cells, GAP_OFFSETS[2, gap]),
        shift_down(cells, GAP_OFFSETS[3, gap]),
    )


@inline
def _face_up_after(state: State, colour: int, played: int, cell: int) -> int:
    """Return the face-up pawns of `colour`, once a pawn of the colour `played` is put on `cell`."""
    uncovered = state[FACE_UP + colour] & ~(1 << cell)
    return uncovered | (int(colour == played) << cell)


@inline
def completed_groups(state: State, played: int, cell: int) -> tuple[int, int]:
    """Return how many groups a pawn on `cell` brings to four colours, and all their cells."""
    count = 0
    cells = 0
    for shape in range(SHAPES):
        complete = ANCHORS[shape]
        for colour in range(COLOURS):
            pawns = _face_up_after(state, colour, played, cell)
            has_colour = 0
            for place in range(4):
                has_colour |= shift_down(pawns, OFFSETS[shape, place])
            complete &= has_colour

        count += count_bits(complete)
        for place in range(4):
            cells |= complete << OFFSETS[shape, place]
    return count, cells


@inline
def points_for(rules: FourByFourRules, groups: int) -> int:
    """Return the points for a move that completes one group or more."""
    return 1 if rules.one_point_per_move else groups


@inline
def _score(rules: FourByFourRules, state: State, played: int, cell: int) -> None:
    """Put a pawn on a spot: take the points, win any pawn under it, and turn the groups over."""
    seat = state[PLAYER]
    groups, turned = completed_groups(state, played, cell)
    state[POINTS + seat] += points_for(rules, groups)

    for colour in range(COLOURS):
        covered = (pawns_of(state, colour) >> cell) & 1
        state[RESERVES + seat] += covered << (8 * colour)

        face_up = _face_up_after(state, colour, played, cell)
        face_down = state[FACE_DOWN + colour] & ~(1 << cell)
        state[FACE_DOWN + colour] = face_down | (face_up & turned)
        state[FACE_UP + colour] = face_up & ~turned


@implements(contract.start, FourByFourRules)
def start(rules: FourByFourRules, state: State, first_player: int) -> None:
    """Overwrite `state` with the empty board, and share the pawns out equally."""
    for field in range(STATE_SIZE):
        state[field] = 0
    state[PLAYER] = first_player
    for seat in range(rules.seats):
        state[RESERVES + seat] = (PAWNS_PER_COLOUR // rules.seats) * _ONE_OF_EACH_COLOUR


@implements(contract.legal_bits, FourByFourRules)
def legal_bits(rules: FourByFourRules, state: State, word: int) -> int:
    """Return where the mover may put a pawn of the colour `word`."""
    return legal_cells(state, word) if reserve(state, state[PLAYER], word) else 0


@implements(contract.forcing_bits, FourByFourRules)
def forcing_bits(rules: FourByFourRules, state: State, word: int) -> int:
    """Return where the mover can score with a pawn of the colour `word`."""
    return state[SPOTS + word] if reserve(state, state[PLAYER], word) else 0


@implements(contract.play, FourByFourRules)
def play(rules: FourByFourRules, state: State, action: int) -> None:
    """Place a pawn, and pass the turn to the next seat that can move, or else end the game."""
    seat = state[PLAYER]
    colour, cell = split_action(action)
    state[RESERVES + seat] -= 1 << (8 * colour)
    if (state[SPOTS + colour] >> cell) & 1:
        _score(rules, state, colour, cell)
    else:
        state[FACE_UP + colour] |= 1 << cell
    find_spots(state)

    for skipped in range(rules.seats):
        state[PLAYER] = seat_after(rules, seat, skipped + 1)
        if can_move(state, state[PLAYER]):
            return
    state[PLAYER] = seat_after(rules, seat, 1)
    state[OVER] = 1


@inline
def try_move(rules: FourByFourRules, state: State, action: int, after: State) -> int:
    """Overwrite `after` with the state that a move leads to, and return the points scored."""
    copy(state, after)
    play(rules, after, action)
    return after[POINTS + state[PLAYER]] - state[POINTS + state[PLAYER]]


@implements(contract.total, FourByFourRules)
def total(rules: FourByFourRules, state: State, seat: int) -> int:
    """Return a seat's own points, plus those of its ally if it has one."""
    allys_points = state[POINTS + seat_after(rules, seat, rules.ally)] if rules.ally else 0
    return state[POINTS + seat] + allys_points
