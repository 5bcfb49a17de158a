"""Who holds each colour, which decides who would profit from a spot.

A spot's *taker* is the first seat after the mover that holds its colour. Seats are given by their
*distance*: the next seat is at 1, and after a full round the mover itself is at `rules.seats`.
"""

import numpy as np

from ..contract import PLAYER, State
from ..jit import inline, kernel
from ..kernels.bits import scratch
from .board import COLOURS
from .rules import FourByFourRules, reserve, seat_after

NO_TAKER = 0


@inline
def find_takers(rules: FourByFourRules, state: State, seat: int, takers: np.ndarray) -> None:
    """Overwrite `takers` (COLOURS,) with the distance from `seat` to each colour's first holder."""
    for colour in range(COLOURS):
        nearest = NO_TAKER
        for distance in range(rules.seats, 0, -1):
            if reserve(state, seat_after(rules, seat, distance), colour):
                nearest = distance
        takers[colour] = nearest


@inline
def is_friend(rules: FourByFourRules, distance: int) -> bool:
    """Return whether the seat at a distance is the mover or its partner. `NO_TAKER` is neither."""
    return (distance == rules.sides) | (distance == rules.seats)


@kernel
def rank_colours(rules: FourByFourRules, state: State, ranks: np.ndarray) -> None:
    """Overwrite `ranks` (COLOURS,), with 0 for the colour that the next seat holds fewest of.

    Ties go by the reserves of the seats after that one, and then by the colour's number.
    """
    keys = scratch(COLOURS)  # Each has a byte for each seat, with the next seat's highest.
    for colour in range(COLOURS):
        for distance in range(1, rules.seats + 1):
            seat = seat_after(rules, state[PLAYER], distance)
            keys[colour] = (keys[colour] << 8) | reserve(state, seat, colour)
        keys[colour] = COLOURS * keys[colour] + colour

    for colour in range(COLOURS):
        ranks[colour] = 0
        for other in range(COLOURS):
            ranks[colour] += keys[other] < keys[colour]
