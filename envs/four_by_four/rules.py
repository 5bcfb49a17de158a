"""The rules of 4 par 4 on bitboards. An action is `64 * colour + cell`."""

from typing import NamedTuple

from .. import contract
from ..contract import FIRST_OWN_FIELD, OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import count_bits, shift_down
from .board import ANCHORS, CELLS, COLOURS, GAP_ANCHORS, GAP_OFFSETS, OFFSETS, SHAPES, neighbours

PAWNS_OF_A_COLOUR = 12
MAX_SEATS = 4

FACE_UP = FIRST_OWN_FIELD  # One bitboard for each colour.
FACE_DOWN = FACE_UP + COLOURS  # Likewise.
SPOTS = FACE_DOWN + COLOURS  # Likewise: where it may go and would score. Follows from FACE_UP.
RESERVES = SPOTS + COLOURS  # One word for each seat, with a byte for each colour.
POINTS = RESERVES + MAX_SEATS  # One word for each seat.
STATE_SIZE = POINTS + MAX_SEATS


class FourByFourRules(NamedTuple):
    seats: int
    sides: int
    ally: int  # A total includes the points of the seat this many places on; 0 for none.
    one_point_per_move: int
    actions: int = COLOURS * CELLS


@inline
def reserve(state: State, seat: int, colour: int) -> int:
    return state[RESERVES + seat] >> 8 * colour & 0xFF


@inline
def seat_after(rules: FourByFourRules, seat: int, places: int) -> int:
    """The seat that is `places` further on, for up to one full round."""
    return seat + places - (rules.seats if seat + places >= rules.seats else 0)


@inline
def occupied(state: State) -> int:
    cells = 0
    for field in range(FACE_UP, FACE_DOWN + COLOURS):
        cells |= state[field]
    return cells


@inline
def places(state: State, colour: int) -> int:
    """The cells where a pawn of `colour` may go."""
    return ~(occupied(state) | neighbours(state[FACE_UP + colour])) | state[SPOTS + colour]


@inline
def can_move(state: State, seat: int) -> bool:
    for colour in range(COLOURS):  # noqa: SIM110  (Numba has no generator expressions.)
        if reserve(state, seat, colour) and places(state, colour):
            return True
    return False


@inline
def find_spots(state: State) -> None:
    """Bring `SPOTS` up to date with `FACE_UP`."""
    # The two bits of each face-up pawn's colour number.
    low = int(state[FACE_UP + 1]) | state[FACE_UP + 3]
    high = int(state[FACE_UP + 2]) | state[FACE_UP + 3]
    shown = state[FACE_UP] | low | high
    red = green = blue = yellow = 0
    for gap in range(len(GAP_ANCHORS)):  # Without branches, so that it runs on vector units.
        a, b, c = GAP_OFFSETS[1, gap], GAP_OFFSETS[2, gap], GAP_OFFSETS[3, gap]
        low_a, low_b, low_c = shift_down(low, a), shift_down(low, b), shift_down(low, c)
        high_a, high_b, high_c = shift_down(high, a), shift_down(high, b), shift_down(high, c)
        three = (
            shift_down(shown, a) & shift_down(shown, b) & shift_down(shown, c) & GAP_ANCHORS[gap]
        )
        three &= (low_a ^ low_b | high_a ^ high_b) & (low_a ^ low_c | high_a ^ high_c)
        three &= low_b ^ low_c | high_b ^ high_c
        # The numbers 0 to 3 XOR to zero, so three different colours XOR to the missing one.
        odd, upper, place = low_a ^ low_b ^ low_c, high_a ^ high_b ^ high_c, GAP_OFFSETS[0, gap]
        red |= (three & ~odd & ~upper) << place
        green |= (three & odd & ~upper) << place
        blue |= (three & ~odd & upper) << place
        yellow |= (three & odd & upper) << place
    for colour, cells in enumerate((red, green, blue, yellow)):
        state[SPOTS + colour] = cells & ~neighbours(state[FACE_UP + colour])


@inline
def completed_groups(state: State, colour: int, cell: int) -> tuple[int, int]:
    """How many groups a pawn of `colour` on `cell` gives four colours, and all their cells."""
    count = cells = 0
    for shape in range(SHAPES):
        complete = ANCHORS[shape]
        for each in range(COLOURS):
            pawns = state[FACE_UP + each] & ~(1 << cell) | int(each == colour) << cell
            present = 0
            for place in range(4):
                present |= shift_down(pawns, OFFSETS[shape, place])
            complete &= present
        count += count_bits(complete)
        for place in range(4):
            cells |= complete << OFFSETS[shape, place]
    return count, cells


@inline
def points_for(rules: FourByFourRules, groups: int) -> int:
    return 1 if rules.one_point_per_move else groups


@inline
def _score(rules: FourByFourRules, state: State, colour: int, cell: int) -> None:
    """Put the mover's pawn on a spot: win any pawn under it, take the points, turn the groups."""
    seat = state[PLAYER]
    groups, turned = completed_groups(state, colour, cell)
    state[POINTS + seat] += points_for(rules, groups)
    for each in range(COLOURS):
        covered = (state[FACE_UP + each] | state[FACE_DOWN + each]) >> cell & 1
        state[RESERVES + seat] += covered << 8 * each
        face_up = state[FACE_UP + each] & ~(1 << cell) | int(each == colour) << cell
        state[FACE_DOWN + each] = state[FACE_DOWN + each] & ~(1 << cell) | face_up & turned
        state[FACE_UP + each] = face_up & ~turned


@implements(contract.start, FourByFourRules)
def start(rules: FourByFourRules, state: State, first_player: int) -> None:
    for field in range(STATE_SIZE):
        state[field] = 0
    state[PLAYER] = first_player
    for seat in range(rules.seats):
        state[RESERVES + seat] = PAWNS_OF_A_COLOUR // rules.seats * 0x01010101


@implements(contract.legal_bits, FourByFourRules)
def legal_bits(rules: FourByFourRules, state: State, word: int) -> int:
    return places(state, word) if reserve(state, state[PLAYER], word) else 0


@implements(contract.forcing_bits, FourByFourRules)
def forcing_bits(rules: FourByFourRules, state: State, word: int) -> int:
    return state[SPOTS + word] if reserve(state, state[PLAYER], word) else 0


@implements(contract.play, FourByFourRules)
def play(rules: FourByFourRules, state: State, action: int) -> None:
    seat, colour, cell = state[PLAYER], action >> 6, action & 63
    state[RESERVES + seat] -= 1 << 8 * colour
    if state[SPOTS + colour] >> cell & 1:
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


@implements(contract.total, FourByFourRules)
def total(rules: FourByFourRules, state: State, seat: int) -> int:
    allied = state[POINTS + seat_after(rules, seat, rules.ally)] if rules.ally else 0
    return state[POINTS + seat] + allied
