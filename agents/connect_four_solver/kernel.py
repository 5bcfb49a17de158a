"""The solver's search: a bisection on the score, by null-window alpha-beta searches.

The plan is that of Pascal Pons' tutorial (blog.gamesolver.org): moves that lose at once are never
tried, and the rest are ordered by the threats that they make. A win scores 22 minus the number of
tokens that the winner has played by then.

The stack is explicit, so that a search can pause and let Python look at Ctrl-C.
"""

import numpy as np

from ...envs.connect_four.rules import (
    BOARD,
    CELLS,
    COLUMNS,
    FIRST_COLUMN,
    TOKENS,
    UP,
    columns_of,
    landing_cells,
    movers_rows,
    occupied,
    winning_cells,
)
from ...envs.contract import PLAYER, Rules, State
from ...envs.jit import entry, inline
from ...envs.kernels.bits import count_bits, highest_bit, lowest_bit, prefetch, without_lowest
from .transpositions import (
    NO_BOUND,
    best_column,
    bucket_of,
    key_of,
    look_up,
    lower_bound,
    store,
    upper_bound,
)
from .zugzwang import NO_LIMIT, best_possible, cells_above

UNSETTLED = 100

# The stack has a row for each number of tokens on the board. Each asks: is the score above ALPHA?
MINE = 0  # The mover's tokens.
TAKEN = 1
THEIR_WINS = 2
ALPHA = 3
BEST = 4  # The highest upper bound of the moves tried.
KNOWN = 5  # The table's entry when the node was opened.
KEY = 6  # 0 if the result is not worth storing.
FIRST_NODE = 7
LEFT = 8  # How many moves are still to try.
ORDER = 9  # For each of them, 8 * merit + column, the best last.
MY_WINS = ORDER + COLUMNS  # For each column, the mover's winning cells after playing it.
FRAME_SIZE = MY_WINS + COLUMNS

# One more row holds the state of the whole search.
SEARCH = CELLS + 1
LOW, HIGH, ROOT, PLY, NODES = range(5)
STACK_SHAPE = (SEARCH + 1, FRAME_SIZE)

# With more tokens than these, searching is quicker than fetching from the table.
LAST_STORED = 34
LAST_WITH_LOOK_AHEAD = 26

_CENTRALITY = np.array([0, 2, 4, 6, 5, 3, 1])
_TABLE_MOVE_MERIT = 1 << 12


@inline
def win_score(tokens: int) -> int:
    """For the player who wins by a move made with this many tokens on the board."""
    return (CELLS + 1 - tokens) >> 1


@entry
def solve(
    rules: Rules,
    table: np.ndarray,
    stack: np.ndarray,
    state: State,
    low: int,
    high: int,
    nodes: int,
) -> int:
    """The score of an unfinished game, clamped to [low, high], or `UNSETTLED` after `nodes`."""
    mine, taken = state[TOKENS + state[PLAYER]], occupied(state)
    tokens, search = count_bits(taken), stack[SEARCH]
    if winning_cells(mine, taken) & landing_cells(taken):
        return min(max(win_score(tokens), low), high)
    root = stack[tokens]
    root[MINE], root[TAKEN], root[THEIR_WINS] = mine, taken, winning_cells(taken ^ mine, taken)
    search[LOW] = min(max(-win_score(tokens + 1), low), high)
    search[HIGH] = min(max(win_score(tokens + 2), low), high)
    search[ROOT] = search[PLY] = tokens
    root[ALPHA] = _next_question(search[LOW], search[HIGH])
    return _bisect(table, stack, nodes)


@entry
def go_on(rules: Rules, table: np.ndarray, stack: np.ndarray, nodes: int) -> int:
    """Continue a `solve` that came back `UNSETTLED`."""
    return _bisect(table, stack, nodes)


@inline
def _next_question(low: int, high: int) -> int:
    """Lean toward the extremes, since questions about quick wins take only shallow searches."""
    middle = (low + high) >> 1
    leaning = min(middle, -(-low >> 1)) if middle <= 0 else max(middle, high >> 1)
    return min(max(leaning, low), high - 1)


@inline
def _bisect(table: np.ndarray, stack: np.ndarray, nodes: int) -> int:
    search = stack[SEARCH]
    root, last_node = stack[search[ROOT]], search[NODES] + nodes
    while search[LOW] < search[HIGH]:
        bound = _search(table, stack, last_node)
        if bound == UNSETTLED:
            return UNSETTLED
        if bound > root[ALPHA]:
            search[LOW] = min(bound, search[HIGH])
        else:
            search[HIGH] = max(bound, search[LOW])
        root[ALPHA] = _next_question(search[LOW], search[HIGH])
    return search[LOW]


@inline
def _search(table: np.ndarray, stack: np.ndarray, last_node: int) -> int:
    """A lower bound on the root's score above its `ALPHA`, or an upper bound at or below it."""
    search = stack[SEARCH]
    root, ply, node = search[ROOT], search[PLY], search[NODES]
    while node < last_node:
        node += 1
        stack[ply, FIRST_NODE] = node
        bound = _open(table, stack[ply], ply)
        while bound != UNSETTLED:
            if ply == root:
                search[PLY], search[NODES] = ply, node
                return bound
            ply -= 1
            bound = _take_in(table, stack[ply], -bound, node)
        _descend(stack[ply], stack[ply + 1])
        ply += 1
    search[PLY], search[NODES] = ply, node
    return UNSETTLED


@inline
def _descend(frame: State, child: State) -> None:
    frame[LEFT] -= 1
    column = frame[np.uint64(ORDER + frame[LEFT])] & 7
    child[MINE] = frame[TAKEN] ^ frame[MINE]
    child[TAKEN] = frame[TAKEN] | landing_cells(frame[TAKEN]) & FIRST_COLUMN << column
    child[THEIR_WINS] = frame[MY_WINS + column]
    child[ALPHA] = -frame[ALPHA] - 1


@inline
def _take_in(table: np.ndarray, frame: State, bound: int, node: int) -> int:
    """Note the bound that a move got, and return the node's own if that settles it."""
    known = frame[KNOWN]
    lower, upper, column = lower_bound(known), upper_bound(known), best_column(known)
    if bound > frame[ALPHA]:
        lower, column = bound, frame[np.uint64(ORDER + frame[LEFT])] & 7
    else:
        upper = bound = frame[BEST] = max(frame[BEST], bound)
        if frame[LEFT]:
            return UNSETTLED
    if frame[KEY]:
        store(table, frame[KEY], lower, upper, column, highest_bit(node - frame[FIRST_NODE]))
    return bound


@inline
def _safe_cells(their_wins: int, landing: int) -> int:
    """The moves after which the other cannot win at once."""
    urgent = their_wins & landing
    return 0 if without_lowest(urgent) else (urgent if urgent else landing) & ~(their_wins >> UP)


@inline
def _open(table: np.ndarray, frame: State, tokens: int) -> int:
    """A bound that settles a node whose mover cannot win at once, or else list its moves."""
    mine, taken, their_wins, alpha = frame[MINE], frame[TAKEN], frame[THEIR_WINS], frame[ALPHA]
    landing = landing_cells(taken)
    safe = _safe_cells(their_wins, landing)
    if not safe:
        return -win_score(tokens + 1)
    if tokens >= CELLS - 2:
        return 0
    if -win_score(tokens + 3) > alpha:
        return -win_score(tokens + 3)
    if win_score(tokens + 2) <= alpha:
        return win_score(tokens + 2)
    if alpha >= -1:
        limit = best_possible(mine, taken, landing, their_wins, tokens)
        if limit != NO_LIMIT and limit <= alpha:
            return limit

    frame[BEST], frame[KEY], frame[KNOWN] = -NO_BOUND, 0, 0
    if tokens <= LAST_STORED and without_lowest(safe):
        frame[KEY] = key_of(mine, taken)
        frame[KNOWN] = known = look_up(table, frame[KEY])
        if lower_bound(known) > alpha:
            return lower_bound(known)
        if upper_bound(known) <= alpha:
            return upper_bound(known)

    if _list_moves(table, frame, safe, landing, tokens):
        return win_score(tokens + 2)
    if win_score(tokens + 4) <= alpha:
        return win_score(tokens + 4)
    return _look_ahead(table, frame, safe) if tokens <= LAST_WITH_LOOK_AHEAD else UNSETTLED


@inline
def _list_moves(table: np.ndarray, frame: State, safe: int, landing: int, tokens: int) -> bool:
    """Order the safe moves by merit. Stop, and return True, if one leaves the other none."""
    mine, taken, columns, count = frame[MINE], frame[TAKEN], columns_of(safe), 0
    useful, my_rows = ~cells_above(frame[THEIR_WINS] & ~movers_rows(taken)), movers_rows(taken)
    table_column = best_column(frame[KNOWN])
    while columns:
        column = lowest_bit(columns)
        columns = without_lowest(columns)
        cell = safe & FIRST_COLUMN << column
        if tokens < LAST_STORED:
            prefetch(table, bucket_of(table, key_of(taken ^ mine, taken | cell)))
        wins = winning_cells(mine | cell, taken | cell)
        if not _safe_cells(wins, landing ^ cell | cell << UP & BOARD):
            return True
        frame[np.uint64(MY_WINS + column)] = wins

        merit = 16 * count_bits(wins & useful) + 8 * count_bits(wins & useful & my_rows)
        merit += _CENTRALITY[np.uint64(column)] + _TABLE_MOVE_MERIT * (column == table_column)
        move, place = 8 * merit + column, ORDER + count
        while place > ORDER and frame[np.uint64(place - 1)] > move:
            frame[np.uint64(place)] = frame[np.uint64(place - 1)]
            place -= 1
        frame[np.uint64(place)] = move
        count += 1
    frame[LEFT] = count
    return False


@inline
def _look_ahead(table: np.ndarray, frame: State, safe: int) -> int:
    """Before searching any move, see whether the table already shows one to be good enough."""
    theirs = frame[TAKEN] ^ frame[MINE]
    while safe:
        bound = -upper_bound(look_up(table, key_of(theirs, frame[TAKEN] | safe & -safe)))
        if bound > frame[ALPHA]:
            return bound
        safe = without_lowest(safe)
    return UNSETTLED
