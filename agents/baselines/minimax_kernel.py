"""Depth-first search of a game tree: alpha-beta, paranoid and max-n in one loop.

A value is a vector with an entry for each seat, so nothing depends on who moves after whom.
Under max-n (Luckhardt and Irani, 1986) each mover maximises its own entry. A paranoid search
(Sturtevant and Korf, 2000) has every other side minimise the root's entry, which allows alpha-beta
pruning. With two sides that is plain minimax.

The stack is explicit, so that a search can pause and let Python look at the clock and at Ctrl-C.
"""

from typing import NamedTuple

import numpy as np

from ...envs import Game, contract
from ...envs.contract import HEURISTIC_LIMIT, OVER, PLAYER, Rules
from ...envs.jit import entry, inline
from ...envs.kernels.bits import copy
from ...envs.kernels.moves import list_moves
from ...envs.kernels.outcomes import write_outcome
from ...envs.kernels.randomness import hash_state, random_below

WIN = 1_200_000  # The value of a reward of 1. It dwarfs any heuristic, even when shared.
INFINITY = 2 * WIN

# How many forcing moves in a row are followed past the depth. Nothing prunes max-n, so it follows
# fewer, and after the first of them only the most promising few in each position.
PRUNED_EXTENSION = 8
MAX_N_EXTENSION = 4
MAX_N_WIDTH = 2

# Columns of `Stack.frames`.
COUNT = 0  # How many moves there are to try,
TRIED = 1  # and how many have been started.
ALPHA = 2
BETA = 3
FIRST_ALPHA = 4  # The window when the node was opened.
FIRST_BETA = 5
BEST_MOVE = 6
BEST = 7  # What the mover maximises, for the best move so far.
KEY = 8  # The position's hash, or 0 if the result is not to be stored.
FRAME_SIZE = 9

# Columns of the transposition table, followed by a value for each seat.
ENTRY_KEY = 0
ENTRY_DEPTH = 1
ENTRY_BOUND = 2
ENTRY_MOVE = 3
ENTRY_VALUE = 4
EXACT, AT_LEAST, AT_MOST = 0, 1, 2

MAX_DEPTH = 64
SPARE_PLIES = 16  # For the forcing moves that are followed past the depth.


class Stack(NamedTuple):
    """The path from the root to the node in hand, with a row for each ply."""

    states: np.ndarray  # (plies, state_size)
    frames: np.ndarray  # (plies, FRAME_SIZE)
    moves: np.ndarray  # (plies, actions)
    values: np.ndarray  # (plies, seats)
    priorities: np.ndarray  # (actions,): scratch space.
    outcome: np.ndarray  # (seats,): scratch space.
    ply: np.ndarray  # (1,): where a paused search goes on.

    @staticmethod
    def allocate(game: Game) -> "Stack":
        # Room for the deepest search, even if a user's game goes on past its `max_moves`.
        plies = max(game.max_moves, MAX_DEPTH) + SPARE_PLIES
        widths = (game.state_size, FRAME_SIZE, game.actions, game.seats)
        states, frames, moves, values = (np.zeros((plies, width), np.int64) for width in widths)
        priorities, ply = np.zeros(game.actions, np.int64), np.zeros(1, np.int64)
        return Stack(states, frames, moves, values, priorities, np.zeros(game.seats), ply)


def allocate_table(game: Game, bits: int) -> np.ndarray:
    return np.zeros((1 << bits, ENTRY_VALUE + game.seats), np.int64)


@entry
def set_root(
    rules: Rules, stack: Stack, state: np.ndarray, mask: np.ndarray, streams: np.ndarray, index: int
) -> None:
    """Take the allowed moves in random order, so that the first of the best is a random one."""
    copy(state, stack.states[0])
    moves, count = stack.moves[0], 0
    for action in range(rules.actions):
        if mask[action]:
            place = random_below(streams, index, count + 1)
            moves[count] = moves[place]
            moves[place] = action
            count += 1
    stack.frames[0, COUNT] = count


@entry
def rewind(rules: Rules, stack: Stack, first_move: int) -> None:
    """Get ready to search the root, trying `first_move` first."""
    frame, moves = stack.frames[0], stack.moves[0]
    for place in range(frame[COUNT]):
        if moves[place] == first_move:
            moves[0], moves[place] = first_move, moves[0]
    frame[TRIED] = frame[KEY] = stack.ply[0] = 0
    frame[ALPHA] = frame[BEST] = -INFINITY
    frame[BETA] = INFINITY
    frame[BEST_MOVE] = moves[0]


@entry
def search(
    rules: Rules, stack: Stack, table: np.ndarray, depth: int, paranoid: bool, steps: int
) -> bool:
    """Go on with the search for at most `steps` steps, and return whether it is finished."""
    ply = stack.ply[0]
    for _ in range(steps):
        frame = stack.frames[ply]
        if frame[TRIED] < frame[COUNT] and frame[ALPHA] < frame[BETA]:
            copy(stack.states[ply], stack.states[ply + 1])
            contract.play(rules, stack.states[ply + 1], int(stack.moves[ply, frame[TRIED]]))
            frame[TRIED] += 1
            ply += 1
            _open(rules, stack, table, ply, depth - ply, paranoid)
        elif ply == 0:
            return True
        else:
            if frame[KEY]:
                _store(stack, table, ply, depth - ply)
            ply -= 1
            if _improves(rules, stack, ply, stack.values[ply + 1], paranoid):
                copy(stack.values[ply + 1], stack.values[ply])
                stack.frames[ply, BEST_MOVE] = stack.moves[ply, stack.frames[ply, TRIED] - 1]
    stack.ply[0] = ply
    return False


@inline
def _open(
    rules: Rules, stack: Stack, table: np.ndarray, ply: int, depth: int, paranoid: bool
) -> None:
    """Set up a new node: give it either its value, or moves to try."""
    state, frame, value = stack.states[ply], stack.frames[ply], stack.values[ply]
    frame[ALPHA] = frame[FIRST_ALPHA] = stack.frames[ply - 1, ALPHA]
    frame[BETA] = frame[FIRST_BETA] = stack.frames[ply - 1, BETA]
    frame[COUNT] = frame[TRIED] = frame[KEY] = 0
    frame[BEST] = -INFINITY
    hint = -1

    if state[OVER] or depth <= 0:
        for seat in range(rules.seats):
            value[seat] = contract.heuristic(rules, state, seat)
        if state[OVER]:
            write_outcome(rules, state, stack.outcome)
            for seat in range(rules.seats):
                value[seat] += round(WIN * stack.outcome[seat])
            return
        # Past the depth, the mover either settles for this value or makes a forcing move.
        _improves(rules, stack, ply, value, paranoid)
        extension = PRUNED_EXTENSION if paranoid else MAX_N_EXTENSION
        if depth <= -extension or frame[ALPHA] >= frame[BETA]:
            return
    else:
        root = stack.states[0, PLAYER]
        key = hash_state(state, root + 1) | 1 << 62  # Never 0. Bounds are on the root's value.
        known = table[key & len(table) - 1]
        if known[ENTRY_KEY] == key:
            hint = known[ENTRY_MOVE]
            # Only an equal depth counts, so the table never changes a result.
            if known[ENTRY_DEPTH] == depth and _settles(known, root, frame):
                copy(known[ENTRY_VALUE:], value)
                return
        frame[KEY] = key

    moves = stack.moves[ply]
    frame[COUNT] = list_moves(rules, state, depth <= 0, moves)
    # Under max-n the order decides ties, so there it must depend on the position alone.
    killer = frame[BEST_MOVE] if paranoid else -1
    _order(rules, state, moves[: frame[COUNT]], stack.priorities, hint if paranoid else -1, killer)
    if depth < 0 and not paranoid:
        frame[COUNT] = min(frame[COUNT], MAX_N_WIDTH)


@inline
def _order(
    rules: Rules,
    state: np.ndarray,
    moves: np.ndarray,
    priorities: np.ndarray,
    hint: int,
    killer: int,
) -> None:
    """Sort: the table's move, then by the game's priority, then the last best move at this ply."""
    for count in range(len(moves)):
        move, place = moves[count], count
        priority = (
            HEURISTIC_LIMIT + 1 if move == hint else contract.move_priority(rules, state, move)
        )
        priority = 2 * priority + (move == killer)
        while place > 0 and priorities[place - 1] < priority:
            moves[place], priorities[place] = moves[place - 1], priorities[place - 1]
            place -= 1
        moves[place], priorities[place] = move, priority


@inline
def _improves(rules: Rules, stack: Stack, ply: int, value: np.ndarray, paranoid: bool) -> bool:
    """Whether the mover prefers `value` to all before it. If so, narrow the window."""
    frame, mover, root = stack.frames[ply], stack.states[ply, PLAYER], stack.states[0, PLAYER]
    friendly = (mover - root) % rules.sides == 0
    merit = value[mover] if friendly or not paranoid else -value[root]
    if merit <= frame[BEST]:
        return False
    frame[BEST] = merit
    if paranoid and friendly:
        frame[ALPHA] = max(frame[ALPHA], merit)
    elif paranoid:
        frame[BETA] = min(frame[BETA], -merit)
    return True


@inline
def _settles(known: np.ndarray, root: int, frame: np.ndarray) -> bool:
    if known[ENTRY_BOUND] == AT_LEAST:
        return known[ENTRY_VALUE + root] >= frame[BETA]
    return known[ENTRY_BOUND] == EXACT or known[ENTRY_VALUE + root] <= frame[ALPHA]


@inline
def _store(stack: Stack, table: np.ndarray, ply: int, depth: int) -> None:
    frame, value = stack.frames[ply], stack.values[ply, stack.states[0, PLAYER]]
    known = table[frame[KEY] & len(table) - 1]
    known[ENTRY_KEY], known[ENTRY_DEPTH], known[ENTRY_MOVE] = frame[KEY], depth, frame[BEST_MOVE]
    if value >= frame[FIRST_BETA]:
        known[ENTRY_BOUND] = AT_LEAST
    else:
        known[ENTRY_BOUND] = AT_MOST if value <= frame[FIRST_ALPHA] else EXACT
    copy(stack.values[ply], known[ENTRY_VALUE:])
