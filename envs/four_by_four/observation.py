"""Other views of a 4 par 4 position: observations, and images under the symmetries."""

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import copy, count_bits, lowest_bit, without_lowest
from ..kernels.wide_stores import store_row, transpose_bytes
from .board import CELL_IMAGES, CELLS, COLOUR_IMAGES, COLOURS, SIZE, neighbours
from .rules import (
    FACE_DOWN,
    FACE_UP,
    PAWNS_OF_A_COLOUR,
    POINTS,
    RESERVES,
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    can_move,
    find_spots,
    occupied,
    reserve,
    seat_after,
)

PAWN_PLANES = 2 * COLOURS  # Face up, then face down.
# Each seat's planes are its reserve of each colour, followed by these.
POINTS_PLANE = COLOURS
TURN_PLANE = COLOURS + 1
SEAT_PLANES = COLOURS + 2
_PLANES_OF_2, _PLANES_OF_3, _PLANES_OF_4 = (PAWN_PLANES + SEAT_PLANES * n for n in (2, 3, 4))

BOARD_SYMMETRIES = len(CELL_IMAGES)
SYMMETRIES = BOARD_SYMMETRIES * len(COLOUR_IMAGES)


@inline
def _seat_bytes(rules: FourByFourRules, state: State, observer: int, places: int) -> int:
    """The six planes of the seat `places` after the observer, as the low bytes of a word."""
    if places >= rules.seats:
        return 0
    seat = seat_after(rules, observer, places)
    to_move = int((seat == state[PLAYER]) & (state[OVER] == 0))
    points = state[POINTS + seat]
    return state[RESERVES + seat] | points << 8 * POINTS_PLANE | to_move << 8 * TURN_PLANE


@implements(contract.observe, FourByFourRules)
def observe(rules: FourByFourRules, state: State, seat: int, observation: np.ndarray) -> None:
    """(8, 8, 8 + 6 * seats): pawns, then constant planes for each seat from the observer on."""
    first, second = _seat_bytes(rules, state, seat, 0), _seat_bytes(rules, state, seat, 1)
    third, fourth = _seat_bytes(rules, state, seat, 2), _seat_bytes(rules, state, seat, 3)
    seats = (first | second << 48, second >> 16 | third << 32, third >> 32 | fourth << 16)
    rows = transpose_bytes(state, FACE_UP)  # Each has a byte for each plane of pawns.
    # Written out, since the number of planes must be a constant.
    if rules.seats == 2:
        for row in range(SIZE):
            store_row(observation, row, _PLANES_OF_2, rows[row], seats)
    elif rules.seats == 3:
        for row in range(SIZE):
            store_row(observation, row, _PLANES_OF_3, rows[row], seats)
    else:
        for row in range(SIZE):
            store_row(observation, row, _PLANES_OF_4, rows[row], seats)


@implements(contract.restore, FourByFourRules)
def restore(rules: FourByFourRules, observation: np.ndarray, state: State) -> bool:
    planes = PAWN_PLANES + SEAT_PLANES * rules.seats
    for field in range(STATE_SIZE):
        state[field] = 0
    pawns = 0
    for cell in range(CELLS):
        for plane in range(PAWN_PLANES):
            if observation[planes * cell + plane]:
                state[FACE_UP + plane] |= 1 << cell
                pawns += 1
    for seat in range(rules.seats):
        first = PAWN_PLANES + SEAT_PLANES * seat
        for colour in range(COLOURS):
            state[RESERVES + seat] |= np.int64(observation[first + colour]) << 8 * colour
        state[POINTS + seat] = observation[first + POINTS_PLANE]
        if observation[first + TURN_PLANE] != (seat == 0):
            return False
    find_spots(state)
    for colour in range(COLOURS):
        face_up = state[FACE_UP + colour]
        count = count_bits(face_up | state[FACE_DOWN + colour])
        for seat in range(rules.seats):
            count += reserve(state, seat, colour)
        if count > PAWNS_OF_A_COLOUR or face_up & neighbours(face_up):
            return False
    return pawns == count_bits(occupied(state)) and can_move(state, 0)


@inline
def _moved(cells: int, board_symmetry: int) -> int:
    image = 0
    while cells:
        image |= 1 << CELL_IMAGES[board_symmetry, lowest_bit(cells)]
        cells = without_lowest(cells)
    return image


@implements(contract.transform, FourByFourRules)
def transform(rules: FourByFourRules, state: State, symmetry: int, image: State) -> None:
    copy(state, image)
    for seat in range(rules.seats):
        image[RESERVES + seat] = 0
    for colour in range(COLOURS):
        recoloured = COLOUR_IMAGES[symmetry // BOARD_SYMMETRIES, colour]
        for field in (FACE_UP, FACE_DOWN, SPOTS):
            image[field + recoloured] = _moved(state[field + colour], symmetry % BOARD_SYMMETRIES)
        for seat in range(rules.seats):
            image[RESERVES + seat] |= reserve(state, seat, colour) << 8 * recoloured


@implements(contract.transform_action, FourByFourRules)
def transform_action(rules: FourByFourRules, action: int, symmetry: int) -> int:
    colour = COLOUR_IMAGES[symmetry // BOARD_SYMMETRIES, action >> 6]
    return CELLS * colour + CELL_IMAGES[symmetry % BOARD_SYMMETRIES, action & 63]
