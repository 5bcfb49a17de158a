"""What the baseline agents know about Connect Four: open lines, and threats by their row's parity.

A *threat* is a free cell that would complete a line.
"""

from .. import contract
from ..contract import OVER, PLAYER, State, implements
from ..jit import inline
from ..kernels.bits import count_bits
from .rules import (
    BOARD,
    CELLS,
    COLUMNS,
    DIRECTIONS,
    FIRST_COLUMN,
    UP,
    ConnectFourRules,
    is_fork,
    movers_rows,
    occupied,
    open_lines,
    playable_cells,
    tokens_from_movers_view,
    total,
    winning_cells,
)

# What each is worth in `heuristic`.
LINE_WITH_ONE = 1
LINE_WITH_TWO = 4
THREAT = 12
THREAT_ON_OWN_ROW = 24
STACKED_THREATS = 100
WIN_IN_TWO = 2000

CENTRE_COLUMN = COLUMNS // 2


@inline
def _value_of_lines(tokens: int, opposing: int) -> int:
    """Return the credit for lines that hold some of `tokens` and none of `opposing`."""
    value = 0
    for step in DIRECTIONS:
        with_one, with_two = open_lines(tokens, opposing, step)
        value += LINE_WITH_ONE * count_bits(with_one) + LINE_WITH_TWO * count_bits(with_two)
    return value


@inline
def _value_of_threats(threats: int, opposing_threats: int, own_rows: int, playable: int) -> int:
    """Return the credit for threats that are neither playable nor just above an opposing one."""
    lasting = threats & ~playable & ~(opposing_threats << UP)
    return (
        THREAT * count_bits(lasting)
        + THREAT_ON_OWN_ROW * count_bits(lasting & own_rows)
        + STACKED_THREATS * count_bits(lasting & (lasting >> UP))
    )


@implements(contract.heuristic, ConnectFourRules)
def heuristic(rules: ConnectFourRules, state: State, seat: int) -> int:
    """Return the credit for a seat's lines and threats, less that for its opponent's."""
    taken = occupied(state)
    if state[OVER]:  # It is better to win early, and to lose late.
        outcome = total(rules, state, seat) - total(rules, state, 1 - seat)
        return outcome * (CELLS - count_bits(taken))

    mine, theirs = tokens_from_movers_view(state)
    my_threats = winning_cells(mine, taken)
    their_threats = winning_cells(theirs, taken)
    playable = playable_cells(taken)
    my_rows = movers_rows(taken)

    value = _value_of_lines(mine, theirs) - _value_of_lines(theirs, mine)
    value += _value_of_threats(my_threats, their_threats, my_rows, playable)
    value -= _value_of_threats(their_threats, my_threats, BOARD & ~my_rows, playable)
    if not (my_threats & playable) and is_fork(their_threats, playable):
        value -= WIN_IN_TWO
    return value if seat == state[PLAYER] else -value


@implements(contract.move_priority, ConnectFourRules)
def move_priority(rules: ConnectFourRules, state: State, action: int) -> int:
    """Rank wins first, then blocks, then moves by their threats and by how central they are."""
    taken = occupied(state)
    mine, theirs = tokens_from_movers_view(state)
    cell = playable_cells(taken) & (FIRST_COLUMN << action)
    if cell & winning_cells(mine, taken):
        return 1000

    their_threats = winning_cells(theirs, taken)
    if cell & their_threats:
        return 500
    if (cell << UP) & their_threats:  # The opponent would win on top of it.
        return 0

    threats = count_bits(winning_cells(mine | cell, taken | cell))
    centrality = 4 - abs(action - CENTRE_COLUMN)
    return 4 * threats + centrality


@implements(contract.advice, ConnectFourRules)
def advice(rules: ConnectFourRules, state: State, action: int) -> int:
    """Prefer a win, then a block, then a fork, then a central move that gives no win away."""
    taken = occupied(state)
    mine, theirs = tokens_from_movers_view(state)
    cell = playable_cells(taken) & (FIRST_COLUMN << action)
    their_threats = winning_cells(theirs, taken)

    if cell & winning_cells(mine, taken):
        rank = 4
    elif cell & their_threats:
        rank = 3
    elif (cell << UP) & their_threats:
        rank = 0
    else:
        threats = winning_cells(mine | cell, taken | cell)
        rank = 2 if is_fork(threats, playable_cells(taken | cell)) else 1
    return COLUMNS * rank - abs(action - CENTRE_COLUMN)
