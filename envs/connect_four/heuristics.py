"""What the baselines know about Connect Four: open lines, and threats by their row's parity."""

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
    TOKENS,
    UP,
    ConnectFourRules,
    is_fork,
    landing_cells,
    movers_rows,
    occupied,
    open_lines,
    total,
    winning_cells,
)

LINE_WITH_ONE = 1
LINE_WITH_TWO = 4
THREAT = 12
THREAT_ON_OWN_ROW = 24
STACKED_THREATS = 100
WIN_IN_TWO = 2000


@inline
def _lines(tokens: int, opposing: int) -> int:
    """Credit for each line that holds some of `tokens` and none of `opposing`."""
    value = 0
    for step in DIRECTIONS:
        one, two = open_lines(tokens, opposing, step)
        value += LINE_WITH_ONE * count_bits(one) + LINE_WITH_TWO * count_bits(two)
    return value


@inline
def _threats(cells: int, opposing: int, own_rows: int, landing: int) -> int:
    """Credit for winning cells that cannot be blocked yet and are not just above the other's."""
    lasting = cells & ~landing & ~(opposing << UP)
    return (
        THREAT * count_bits(lasting)
        + THREAT_ON_OWN_ROW * count_bits(lasting & own_rows)
        + STACKED_THREATS * count_bits(lasting & lasting >> UP)
    )


@implements(contract.heuristic, ConnectFourRules)
def heuristic(rules: ConnectFourRules, state: State, seat: int) -> int:
    taken = occupied(state)
    if state[OVER]:  # Win early and lose late.
        return (total(rules, state, seat) - total(rules, state, 1 - seat)) * (
            CELLS - count_bits(taken)
        )
    mine, theirs = state[TOKENS + state[PLAYER]], state[TOKENS + 1 - state[PLAYER]]
    my_wins, their_wins = winning_cells(mine, taken), winning_cells(theirs, taken)
    landing = landing_cells(taken)
    my_rows = movers_rows(taken)

    value = _lines(mine, theirs) - _lines(theirs, mine)
    value += _threats(my_wins, their_wins, my_rows, landing)
    value -= _threats(their_wins, my_wins, BOARD & ~my_rows, landing)
    if not my_wins & landing and is_fork(their_wins, landing):
        value -= WIN_IN_TWO
    return value if seat == state[PLAYER] else -value


@implements(contract.move_priority, ConnectFourRules)
def move_priority(rules: ConnectFourRules, state: State, action: int) -> int:
    """Wins, then blocks, then by threats made, then by closeness to the centre."""
    taken = occupied(state)
    mine, theirs = state[TOKENS + state[PLAYER]], state[TOKENS + 1 - state[PLAYER]]
    cell = landing_cells(taken) & FIRST_COLUMN << action
    if cell & winning_cells(mine, taken):
        return 1000
    their_wins = winning_cells(theirs, taken)
    if cell & their_wins:
        return 500
    if cell << UP & their_wins:
        return 0
    threats = count_bits(winning_cells(mine | cell, taken | cell))
    return 4 * threats + 4 - abs(action - COLUMNS // 2)


@implements(contract.advice, ConnectFourRules)
def advice(rules: ConnectFourRules, state: State, action: int) -> int:
    """Win, else block, else a double threat, else the most central move that gives no win away."""
    taken = occupied(state)
    mine, theirs = state[TOKENS + state[PLAYER]], state[TOKENS + 1 - state[PLAYER]]
    cell, their_wins = landing_cells(taken) & FIRST_COLUMN << action, winning_cells(theirs, taken)
    if cell & winning_cells(mine, taken):
        rank = 4
    elif cell & their_wins:
        rank = 3
    elif cell << UP & their_wins:
        rank = 0
    else:
        rank = 1 + is_fork(winning_cells(mine | cell, taken | cell), landing_cells(taken | cell))
    return COLUMNS * rank - abs(action - COLUMNS // 2)
