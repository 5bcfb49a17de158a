"""What the baselines know about 4 par 4: the points."""

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import copy, lowest_bit, scratch, without_lowest
from .board import CELLS, COLOURS
from .rules import (
    POINTS,
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    completed_groups,
    forcing_bits,
    occupied,
    play,
    points_for,
    seat_after,
    total,
)


@implements(contract.heuristic, FourByFourRules)
def heuristic(rules: FourByFourRules, state: State, seat: int) -> int:
    """The seat's lead over the best other side."""
    best_other = 0
    for places in range(1, rules.sides):
        best_other = max(best_other, total(rules, state, seat_after(rules, seat, places)))
    return total(rules, state, seat) - best_other


@implements(contract.move_priority, FourByFourRules)
def move_priority(rules: FourByFourRules, state: State, action: int) -> int:
    """By groups scored, then by whether the move wins a pawn."""
    colour, cell = action >> 6, action & 63
    if not state[SPOTS + colour] >> cell & 1:
        return 0
    return 2 * completed_groups(state, colour, cell)[0] + (occupied(state) >> cell & 1)


@inline
def _most_points(rules: FourByFourRules, state: State) -> int:
    """The most that the mover can score at once."""
    most = 0
    for colour in range(COLOURS):
        spots = forcing_bits(rules, state, colour)
        while spots:
            most = max(
                most, points_for(rules, completed_groups(state, colour, lowest_bit(spots))[0])
            )
            spots = without_lowest(spots)
    return most


@implements(contract.advice, FourByFourRules)
def advice(rules: FourByFourRules, state: State, action: int) -> int:
    """Score most, else offer least to whoever moves next, if that is another side."""
    after, seat = scratch(STATE_SIZE), state[PLAYER]
    copy(state, after)
    play(rules, after, action)
    rival_is_next = not after[OVER] and (after[PLAYER] - seat) % rules.sides != 0
    offered = _most_points(rules, after) if rival_is_next else 0
    return CELLS * (after[POINTS + seat] - state[POINTS + seat]) - offered
