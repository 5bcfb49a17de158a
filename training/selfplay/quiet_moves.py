"""Quiet random moves, which vary the games of self-play.

A move is quiet if it neither ends the game nor leaves the next player a win or a point to take.
A seat *wanders* while it plays such moves in place of its policy's.
"""

import numpy as np

from ...envs import contract
from ...envs.contract import OVER, Rules
from ...envs.jit import entry, inline
from ...envs.kernels.bits import copy
from ...envs.kernels.moves import NO_MOVE, has_forcing_move, random_move
from ...envs.kernels.randomness import random_below, random_fraction

ATTEMPTS = 8


@inline
def quiet_move(
    rules: Rules, state: np.ndarray, streams: np.ndarray, game: int, after: np.ndarray
) -> int:
    """Return a quiet random move, or `NO_MOVE` if a few attempts find none.

    It draws from `streams[game]`, and leaves the state that follows in `after` (state_size,).
    """
    for _ in range(ATTEMPTS):
        copy(state, after)
        move = random_move(rules, state, streams, game)
        contract.play(rules, after, move)
        if not after[OVER] and not has_forcing_move(rules, after):
            return move
    return NO_MOVE


@entry
def open_quietly(
    rules: Rules,
    states: np.ndarray,
    streams: np.ndarray,
    games: np.ndarray,
    fewest_moves: int,
    most_moves: int,
    openings: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Start some games afresh, each with a random number of quiet moves.

    Args:
        states: (all games, state_size)
        streams: (all games,)
        games: The rows to start.
        openings: (all games, max_moves). It receives the moves, padded with `NO_MOVE`.
        scratch: (state_size,)
    """
    for game in games:
        contract.start(rules, states[game], 0)
        openings[game] = NO_MOVE
        length = fewest_moves + random_below(streams, game, most_moves - fewest_moves + 1)
        played = 0
        for _ in range(length):
            move = quiet_move(rules, states[game], streams, game, scratch)
            if move != NO_MOVE:
                copy(scratch, states[game])
                openings[game, played] = move
                played += 1


@entry
def draw_wanderers(
    rules: Rules,
    wanders_until: np.ndarray,
    streams: np.ndarray,
    games: np.ndarray,
    probability: float,
    max_moves: int,
) -> None:
    """Draw which seats of some games wander, and for how many of the game's moves.

    Args:
        wanders_until: (all games, seats). It receives that number, or 0 for a seat that does not.
        streams: (all games,)
        games: The rows to draw for.
    """
    for game in games:
        for seat in range(rules.seats):
            wanders = random_fraction(streams, game) < probability
            wanders_until[game, seat] = random_below(streams, game, max_moves) if wanders else 0


@entry
def wander(
    rules: Rules,
    states: np.ndarray,
    streams: np.ndarray,
    is_wandering: np.ndarray,
    actions: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Replace the action in each wandering game with a quiet move.

    A player who can win or score, or who finds no quiet move, keeps the action and loses the flag.

    Args:
        states: (games, state_size)
        streams: (games,)
        is_wandering: (games,)
        actions: (games,)
        scratch: (state_size,)
    """
    for game in range(len(states)):
        if not is_wandering[game]:
            continue
        move = NO_MOVE
        if not has_forcing_move(rules, states[game]):
            move = quiet_move(rules, states[game], streams, game, scratch)
        if move == NO_MOVE:
            is_wandering[game] = False
        else:
            actions[game] = move
