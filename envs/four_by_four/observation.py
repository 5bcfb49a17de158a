"""Other views of a 4 par 4 position: observations, and images under the symmetries.

An observation is (8, 8, 8 + 6 * seats). Each cell has these planes, with six for each seat from the
observer on. A seat's planes are the same in every cell.

    plane   0  1  2  3 | 4  5  6  7 | 8  9 10 11   12       13      | 14 ... 19
            R  G  B  Y | R  G  B  Y | R  G  B  Y   points   to move | likewise for
            face up    | face down  | the observer's reserve        | the next seat

A symmetry is `8 * (one of 24 permutations of the colours) + (one of 8 symmetries of the square)`.
"""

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
    PAWNS_PER_COLOUR,
    POINTS,
    RESERVES,
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    can_move,
    find_spots,
    occupied,
    pawns_of,
    reserve,
    seat_after,
    split_action,
)

PAWN_PLANES = 2 * COLOURS
SEAT_PLANES = COLOURS + 2
# Among a seat's planes, these follow its reserves.
POINTS_PLANE = COLOURS
TURN_PLANE = COLOURS + 1

_PLANES_FOR_2_SEATS = PAWN_PLANES + 2 * SEAT_PLANES
_PLANES_FOR_3_SEATS = PAWN_PLANES + 3 * SEAT_PLANES
_PLANES_FOR_4_SEATS = PAWN_PLANES + 4 * SEAT_PLANES

BOARD_SYMMETRIES = len(CELL_IMAGES)
SYMMETRIES = BOARD_SYMMETRIES * len(COLOUR_IMAGES)


def highest_observation(seats: int) -> np.ndarray:
    """Return the highest value of each entry of an observation."""
    seat_planes = [PAWNS_PER_COLOUR] * COLOURS + [PAWNS_PER_COLOUR * COLOURS, 1]
    planes = np.array([1] * PAWN_PLANES + seat_planes * seats, np.int8)
    return np.tile(planes, (SIZE, SIZE, 1))


def colour_planes(seats: int) -> tuple[tuple[int, ...], ...]:
    """Return each group of planes that has one for every colour: the pawns, then the reserves."""
    reserves = [PAWN_PLANES + SEAT_PLANES * seat for seat in range(seats)]
    return tuple(tuple(range(first, first + COLOURS)) for first in [0, COLOURS, *reserves])


@inline
def _seat_bytes(rules: FourByFourRules, state: State, observer: int, distance: int) -> int:
    """Return the six planes of the seat `distance` after the observer, as a word's low bytes."""
    if distance >= rules.seats:
        return 0
    seat = seat_after(rules, observer, distance)
    is_to_move = int((seat == state[PLAYER]) & (state[OVER] == 0))
    points_byte = state[POINTS + seat] << (8 * POINTS_PLANE)
    turn_byte = is_to_move << (8 * TURN_PLANE)
    return state[RESERVES + seat] | points_byte | turn_byte


@implements(contract.observe, FourByFourRules)
def observe(rules: FourByFourRules, state: State, seat: int, observation: np.ndarray) -> None:
    """Write the planes of the pawns, and then those of each seat from the observer on."""
    # Four seats of six bytes fill three words: | aaaaaabb | bbbbcccc | ccdddddd |
    a = _seat_bytes(rules, state, seat, 0)
    b = _seat_bytes(rules, state, seat, 1)
    c = _seat_bytes(rules, state, seat, 2)
    d = _seat_bytes(rules, state, seat, 3)
    seat_planes = (a | (b << 48), (b >> 16) | (c << 32), (c >> 32) | (d << 16))

    # From eight bitboards with a byte for each row, to eight rows with a byte for each bitboard.
    rows = transpose_bytes(state, FACE_UP)

    # The cases are written out, because the number of planes must be a constant.
    if rules.seats == 2:
        for row in range(SIZE):
            store_row(observation, row, _PLANES_FOR_2_SEATS, rows[row], seat_planes)
    elif rules.seats == 3:
        for row in range(SIZE):
            store_row(observation, row, _PLANES_FOR_3_SEATS, rows[row], seat_planes)
    else:
        for row in range(SIZE):
            store_row(observation, row, _PLANES_FOR_4_SEATS, rows[row], seat_planes)


@implements(contract.restore, FourByFourRules)
def restore(rules: FourByFourRules, observation: np.ndarray, state: State) -> bool:
    """Read the pawns and the seats from an observation, and return whether they make a position."""
    for field in range(STATE_SIZE):
        state[field] = 0

    planes = PAWN_PLANES + SEAT_PLANES * rules.seats
    for cell in range(CELLS):
        for plane in range(PAWN_PLANES):
            if observation[planes * cell + plane]:
                state[FACE_UP + plane] |= 1 << cell
    find_spots(state)

    for seat in range(rules.seats):  # From the planes of the first cell.
        first_plane = PAWN_PLANES + SEAT_PLANES * seat
        for colour in range(COLOURS):
            state[RESERVES + seat] |= np.int64(observation[first_plane + colour]) << (8 * colour)
        state[POINTS + seat] = observation[first_plane + POINTS_PLANE]
        if observation[first_plane + TURN_PLANE] != (seat == 0):
            return False

    return _has_possible_pawns(rules, state) and can_move(state, 0)


@inline
def _has_possible_pawns(rules: FourByFourRules, state: State) -> bool:
    """Return False if a colour has too many pawns or touches itself, or if pawns share a cell."""
    on_the_board = 0
    for colour in range(COLOURS):
        face_up = state[FACE_UP + colour]
        on_the_board += count_bits(face_up) + count_bits(state[FACE_DOWN + colour])
        in_all = count_bits(pawns_of(state, colour))
        for seat in range(rules.seats):
            in_all += reserve(state, seat, colour)
        if in_all > PAWNS_PER_COLOUR or face_up & neighbours(face_up):
            return False
    return on_the_board == count_bits(occupied(state))


@inline
def _image_of_cells(cells: int, board_symmetry: int) -> int:
    """Return a bitboard under one of the eight symmetries of the square."""
    image = 0
    while cells:
        image |= 1 << CELL_IMAGES[board_symmetry, lowest_bit(cells)]
        cells = without_lowest(cells)
    return image


@implements(contract.transform, FourByFourRules)
def transform(rules: FourByFourRules, state: State, symmetry: int, image: State) -> None:
    """Overwrite `image` with the state, turned or flipped, and with its colours permuted."""
    permutation, board_symmetry = divmod(symmetry, BOARD_SYMMETRIES)
    copy(state, image)
    for seat in range(rules.seats):
        image[RESERVES + seat] = 0

    for colour in range(COLOURS):
        recoloured = COLOUR_IMAGES[permutation, colour]
        for field in (FACE_UP, FACE_DOWN, SPOTS):
            image[field + recoloured] = _image_of_cells(state[field + colour], board_symmetry)
        for seat in range(rules.seats):
            image[RESERVES + seat] |= reserve(state, seat, colour) << (8 * recoloured)


@implements(contract.transform_action, FourByFourRules)
def transform_action(rules: FourByFourRules, action: int, symmetry: int) -> int:
    """Return the action with the image of its colour and the image of its cell."""
    permutation, board_symmetry = divmod(symmetry, BOARD_SYMMETRIES)
    colour, cell = split_action(action)
    return CELLS * COLOUR_IMAGES[permutation, colour] + CELL_IMAGES[board_symmetry, cell]
