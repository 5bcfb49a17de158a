"""What the baseline agents know about 4 par 4: the points."""

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import lowest_bit, scratch, without_lowest
from .board import CELLS, COLOURS
from .rules import (
    SPOTS,
    STATE_SIZE,
    FourByFourRules,
    completed_groups,
    forcing_bits,
    occupied,
    points_for,
    seat_after,
    split_action,
    total,
    try_move,
)


@implements(contract.heuristic, FourByFourRules)
def heuristic(rules: FourByFourRules, state: State, seat: int) -> int:
    """Return the seat's lead over the best other side."""
    best_rival = 0
    for distance in range(1, rules.sides):
        rival = seat_after(rules, seat, distance)
        best_rival = max(best_rival, total(rules, state, rival))
    return total(rules, state, seat) - best_rival


@implements(contract.move_priority, FourByFourRules)
def move_priority(rules: FourByFourRules, state: State, action: int) -> int:
    """Return 2 for each group that the move completes, plus 1 if it wins a pawn."""
    colour, cell = split_action(action)
    if not (state[SPOTS + colour] >> cell) & 1:
        return 0
    groups, _ = completed_groups(state, colour, cell)
    wins_a_pawn = (occupied(state) >> cell) & 1
    return 2 * groups + wins_a_pawn


@inline
def _most_points(rules: FourByFourRules, state: State) -> int:
    """Return the most that the mover can score at once."""
    most = 0
    for colour in range(COLOURS):
        spots = forcing_bits(rules, state, colour)
        while spots:
            groups, _ = completed_groups(state, colour, lowest_bit(spots))
            most = max(most, points_for(rules, groups))
            spots = without_lowest(spots)
    return most


@implements(contract.advice, FourByFourRules)
def advice(rules: FourByFourRules, state: State, action: int) -> int:
    """Prefer the moves that score most, and among them those that offer least to a rival."""
    after = scratch(STATE_SIZE)
    scored = try_move(rules, state, action, after)
    rival_is_next = not after[OVER] and (after[PLAYER] - state[PLAYER]) % rules.sides != 0
    offered = _most_points(rules, after) if rival_is_next else 0
    return CELLS * scored - offered  # One point scored outweighs any that are offered.
