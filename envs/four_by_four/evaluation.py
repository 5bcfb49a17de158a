"""What minimax knows about 4 par 4: the points."""

from .. import contract
from ..contract import State, implements
from .rules import SPOTS, FourByFourRules, completed_groups, occupied, seat_after, total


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
