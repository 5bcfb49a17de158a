"""The solver's search: a bisection on the score, by null-window alpha-beta searches.

The plan is that of Pascal Pons' tutorial (blog.gamesolver.org): moves that lose at once are never
tried, and the rest are ordered by the threats that they make. A win scores 22 minus the number of
tokens that the winner has played by then. Sets of cells are the bitboards of
`envs/connect_four/rules.py`.

The stack is explicit, so that a search can pause and let Python look at Ctrl-C. Indices in the hot
loops are cast to `uint64`, which saves Numba's test for a negative index.
"""

from typing import Any

import numpy as np

from ...envs.connect_four.rules import (
    BOARD,
    CELLS,
    COLUMNS,
    FIRST_COLUMN,
    TOKENS,
    UP,
    columns_of,
    movers_rows,
    occupied,
    playable_cells,
    winning_cells,
)
from ...envs.contract import PLAYER, State
from ...envs.jit import entry_without_game, inline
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
from .zugzwang import NO_LIMIT, cells_above, pairing_bound

Frame = Any
"""A row of the stack, as an `int64` vector (FRAME_SIZE,)."""

UNSETTLED = 100  # Returned in place of a score or a bound that is not known yet.

# Row `n` of the stack is the *frame* of the node with `n` tokens on the board. Each node asks
# whether its score is above its `ALPHA`. These are the columns of a frame.
MINE = 0  # The mover's tokens.
TAKEN = 1  # All tokens.
THEIR_THREATS = 2  # The free cells that would complete a line for the other player.
ALPHA = 3
BEST_BOUND = 4  # The highest upper bound among the moves that have been tried.
STORED = 5  # The table's entry when the node was opened.
KEY = 6  # The position's key, or 0 if the result is not worth storing.
FIRST_NODE = 7  # The count of nodes when this one was opened.
MOVES_LEFT = 8
MOVES = 9  # For each move that is left, `8 * priority + column`, with the best last.
MY_THREATS = MOVES + COLUMNS  # For each column, the mover's threats after playing it.
FRAME_SIZE = MY_THREATS + COLUMNS

# One more row holds the state of the whole search, in these columns.
SEARCH = CELLS + 1
LOW = 0  # The root's score is known to lie in [LOW, HIGH].
HIGH = 1
ROOT = 2  # The row of the root.
PLY = 3  # The row at which a paused search goes on.
NODES = 4  # How many nodes have been searched with this stack.

STACK_SHAPE = (SEARCH + 1, FRAME_SIZE)

# With more tokens than these, searching is quicker than fetching from the table.
LAST_STORED = 34
LAST_WITH_LOOK_AHEAD = 26

# The parts of a move's priority, by which moves are ordered.
_TABLE_MOVE_PRIORITY = 1 << 12
_THREAT_PRIORITY = 16
_GOOD_ROW_PRIORITY = 8
_CENTRALITY = np.array([0, 2, 4, 6, 5, 3, 1])


@inline
def win_score(tokens: int) -> int:
    """Return the score for a winning move that is made with this many tokens on the board."""
    return (CELLS + 1 - tokens) >> 1


@entry_without_game
def solve(
    table: np.ndarray,
    stack: np.ndarray,
    state: State,
    low: int,
    high: int,
    node_budget: int,
) -> int:
    """Return the score of an unfinished game, clamped to [low, high].

    If that takes more than `node_budget` nodes, return `UNSETTLED`, and `resume` can go on.
    `table` is the transposition table, and `stack` is `int64` of `STACK_SHAPE`.
    """
    mine = state[TOKENS + state[PLAYER]]
    taken = occupied(state)
    tokens = count_bits(taken)
    if winning_cells(mine, taken) & playable_cells(taken):
        return _clamp(win_score(tokens), low, high)

    search = stack[SEARCH]
    search[LOW] = _clamp(-win_score(tokens + 1), low, high)
    search[HIGH] = _clamp(win_score(tokens + 2), low, high)
    search[ROOT] = tokens
    search[PLY] = tokens

    root = stack[tokens]
    root[MINE] = mine
    root[TAKEN] = taken
    root[THEIR_THREATS] = winning_cells(taken ^ mine, taken)
    root[ALPHA] = _next_alpha(search[LOW], search[HIGH])
    return _bisect(table, stack, node_budget)


@entry_without_game
def resume(table: np.ndarray, stack: np.ndarray, node_budget: int) -> int:
    """Go on with a search that returned `UNSETTLED`, and return what `solve` would."""
    return _bisect(table, stack, node_budget)


@inline
def _clamp(score: int, low: int, high: int) -> int:
    """Return the number in [low, high] that is nearest to `score`."""
    return min(max(score, low), high)


@inline
def _next_alpha(low: int, high: int) -> int:
    """Return the next score to test, given that the root's lies in [low, high].

    It leans from the middle toward the extremes, since testing for a quick win is a shallow search.
    """
    middle = (low + high) >> 1
    half_of_low = -(-low >> 1)  # Rounded up.
    half_of_high = high >> 1
    leaning = min(middle, half_of_low) if middle <= 0 else max(middle, half_of_high)
    return _clamp(leaning, low, high - 1)


@inline
def _bisect(table: np.ndarray, stack: np.ndarray, node_budget: int) -> int:
    """Narrow [LOW, HIGH] to one score and return it, or return `UNSETTLED` if the budget ends."""
    search = stack[SEARCH]
    root = stack[search[ROOT]]
    last_node = search[NODES] + node_budget
    while search[LOW] < search[HIGH]:
        bound = _null_window_search(table, stack, last_node)
        if bound == UNSETTLED:
            return UNSETTLED
        if bound > root[ALPHA]:
            search[LOW] = min(bound, search[HIGH])
        else:
            search[HIGH] = max(bound, search[LOW])
        root[ALPHA] = _next_alpha(search[LOW], search[HIGH])
    return search[LOW]


@inline
def _null_window_search(table: np.ndarray, stack: np.ndarray, last_node: int) -> int:
    """Return a lower bound on the root's score above its `ALPHA`, or else an upper bound.

    If the count of nodes reaches `last_node` first, return `UNSETTLED`.
    """
    search = stack[SEARCH]
    root_ply = search[ROOT]
    ply = search[PLY]
    node = search[NODES]
    while node < last_node:
        node += 1
        stack[ply, FIRST_NODE] = node
        bound = _open_node(table, stack[ply], ply)

        # Pass the bound up for as long as it settles one parent after another.
        while bound != UNSETTLED:
            if ply == root_ply:
                search[PLY] = ply
                search[NODES] = node
                return bound
            ply -= 1
            bound = _back_up(table, stack[ply], -bound, node)

        _descend(stack[ply], stack[ply + 1])
        ply += 1

    search[PLY] = ply
    search[NODES] = node
    return UNSETTLED


@inline
def _current_column(frame: Frame) -> int:
    """Return the column of the move that the node is trying."""
    return frame[np.uint64(MOVES + frame[MOVES_LEFT])] & 7


@inline
def _descend(frame: Frame, child: Frame) -> None:
    """Take the node's best remaining move, and write the position after it into `child`."""
    frame[MOVES_LEFT] -= 1
    column = _current_column(frame)
    cell = playable_cells(frame[TAKEN]) & (FIRST_COLUMN << column)
    child[MINE] = frame[TAKEN] ^ frame[MINE]
    child[TAKEN] = frame[TAKEN] | cell
    child[THEIR_THREATS] = frame[MY_THREATS + column]
    child[ALPHA] = -frame[ALPHA] - 1


@inline
def _back_up(table: np.ndarray, frame: Frame, bound: int, node: int) -> int:
    """Take the bound that the current move got, and return the node's own, or `UNSETTLED`."""
    stored = frame[STORED]
    lower = lower_bound(stored)
    upper = upper_bound(stored)
    column = best_column(stored)

    if bound > frame[ALPHA]:
        lower = bound
        column = _current_column(frame)
    else:
        bound = max(frame[BEST_BOUND], bound)
        frame[BEST_BOUND] = bound
        if frame[MOVES_LEFT]:
            return UNSETTLED
        upper = bound

    if frame[KEY]:
        work = highest_bit(node - frame[FIRST_NODE])
        store(table, frame[KEY], lower, upper, column, work)
    return bound


@inline
def _safe_cells(their_threats: int, playable: int) -> int:
    """Return the playable cells after which the other player cannot win at once."""
    must_block = their_threats & playable
    if without_lowest(must_block):  # Two threats cannot both be blocked.
        return 0
    candidates = must_block or playable
    below_their_threats = their_threats >> UP
    return candidates & ~below_their_threats


@inline
def _open_node(table: np.ndarray, frame: Frame, tokens: int) -> int:
    """Return a bound that settles a new node, or else list its moves and return `UNSETTLED`.

    The mover cannot win at once, because the parent tried only safe moves.
    """
    playable = playable_cells(frame[TAKEN])
    safe = _safe_cells(frame[THEIR_THREATS], playable)
    if not safe:
        return -win_score(tokens + 1)

    bound = _bound_without_search(frame, playable, tokens)
    if bound != UNSETTLED:
        return bound

    alpha = frame[ALPHA]
    frame[BEST_BOUND] = -NO_BOUND
    frame[KEY] = 0
    frame[STORED] = 0
    if tokens <= LAST_STORED and without_lowest(safe):  # A forced move is not worth an entry.
        frame[KEY] = key_of(frame[MINE], frame[TAKEN])
        stored = look_up(table, frame[KEY])
        frame[STORED] = stored
        if lower_bound(stored) > alpha:
            return lower_bound(stored)
        if upper_bound(stored) <= alpha:
            return upper_bound(stored)

    wins_next_turn = _list_moves(table, frame, safe, playable, tokens)
    if wins_next_turn:
        return win_score(tokens + 2)
    if win_score(tokens + 4) <= alpha:
        return win_score(tokens + 4)
    return _look_ahead(table, frame, safe) if tokens <= LAST_WITH_LOOK_AHEAD else UNSETTLED


@inline
def _bound_without_search(frame: Frame, playable: int, tokens: int) -> int:
    """Return a bound that settles a node with a safe move, or `UNSETTLED` if none is at hand."""
    if tokens >= CELLS - 2:  # Neither of the last two moves wins.
        return 0

    alpha = frame[ALPHA]
    soonest_loss = -win_score(tokens + 3)
    if soonest_loss > alpha:
        return soonest_loss
    soonest_win = win_score(tokens + 2)
    if soonest_win <= alpha:
        return soonest_win

    if alpha >= -1:
        limit = pairing_bound(frame[MINE], frame[TAKEN], playable, frame[THEIR_THREATS], tokens)
        if limit != NO_LIMIT and limit <= alpha:
            return limit
    return UNSETTLED


@inline
def _list_moves(table: np.ndarray, frame: Frame, safe: int, playable: int, tokens: int) -> bool:
    """List the safe moves by priority. Stop, and return True, if one leaves no safe reply."""
    mine = frame[MINE]
    taken = frame[TAKEN]
    table_column = best_column(frame[STORED])

    # As the board fills, each player tends to get every other row. So a threat counts for more on
    # the mover's rows, and for nothing above a threat that the other player has on its own rows.
    my_rows = movers_rows(taken)
    useful = ~cells_above(frame[THEIR_THREATS] & ~my_rows)

    count = 0
    columns = columns_of(safe)
    while columns:
        column = lowest_bit(columns)
        columns = without_lowest(columns)
        cell = safe & (FIRST_COLUMN << column)
        if tokens < LAST_STORED:
            child_key = key_of(taken ^ mine, taken | cell)
            prefetch(table, bucket_of(table, child_key))

        my_threats = winning_cells(mine | cell, taken | cell)
        next_playable = (playable ^ cell) | ((cell << UP) & BOARD)
        if not _safe_cells(my_threats, next_playable):
            return True
        frame[np.uint64(MY_THREATS + column)] = my_threats

        priority = _THREAT_PRIORITY * count_bits(my_threats & useful)
        priority += _GOOD_ROW_PRIORITY * count_bits(my_threats & useful & my_rows)
        priority += _CENTRALITY[np.uint64(column)]
        priority += _TABLE_MOVE_PRIORITY if column == table_column else 0
        _insert_move(frame, count, 8 * priority + column)
        count += 1

    frame[MOVES_LEFT] = count
    return False


@inline
def _insert_move(frame: Frame, count: int, move: int) -> None:
    """Insert `move` among the node's `count` listed moves, which are in ascending order."""
    place = MOVES + count
    while place > MOVES and frame[np.uint64(place - 1)] > move:
        frame[np.uint64(place)] = frame[np.uint64(place - 1)]
        place -= 1
    frame[np.uint64(place)] = move


@inline
def _look_ahead(table: np.ndarray, frame: Frame, safe: int) -> int:
    """Return a bound above `ALPHA` that the table already has for a safe move, or `UNSETTLED`.

    This is known as an enhanced transposition cutoff.
    """
    theirs = frame[TAKEN] ^ frame[MINE]
    while safe:
        cell = safe & -safe
        stored = look_up(table, key_of(theirs, frame[TAKEN] | cell))
        bound = -upper_bound(stored)
        if bound > frame[ALPHA]:
            return bound
        safe = without_lowest(safe)
    return UNSETTLED
