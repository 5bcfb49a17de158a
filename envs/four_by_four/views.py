"""Other views of a 4 par 4 position: observations, and images under the symmetries."""

import numpy as np

from .. import contract
from ..bits import copy, count_bits, lowest_bit, without_lowest
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline
from .board import CELL_IMAGES, CELLS, COLOUR_IMAGES, COLOURS, neighbours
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

BOARD_SYMMETRIES = len(CELL_IMAGES)
SYMMETRIES = BOARD_SYMMETRIES * len(COLOUR_IMAGES)


@implements(contract.observe, FourByFourRules)
def observe(rules: FourByFourRules, state: State, seat: int, observation: np.ndarray) -> None:
    """(8, 8, 8 + 6 * seats): pawns, then constant planes for each seat from the observer on."""
    planes = PAWN_PLANES + SEAT_PLANES * rules.seats
    for plane in range(PAWN_PLANES):
        observation[plane] = 0
    for places in range(rules.seats):
        other, first = seat_after(rules, seat, places), PAWN_PLANES + SEAT_PLANES * places
        for colour in range(COLOURS):
            observation[first + colour] = reserve(state, other, colour)
        observation[first + POINTS_PLANE] = state[POINTS + other]
        observation[first + TURN_PLANE] = other == state[PLAYER] and not state[OVER]
    filled = planes
    while filled < CELLS * planes:
        copy(observation[:filled], observation[filled:])
        filled *= 2
    for plane in range(PAWN_PLANES):
        pawns = state[FACE_UP + plane]
        while pawns:
            observation[planes * lowest_bit(pawns) + plane] = 1
            pawns = without_lowest(pawns)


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
