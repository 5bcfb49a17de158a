"""Random moves that offer no win and no point, to vary the games of self-play."""

import numpy as np

from ...envs import contract
from ...envs.contract import OVER, Rules
from ...envs.jit import entry, inline
from ...envs.kernels.bits import copy
from ...envs.kernels.moves import has_forcing_move, random_move
from ...envs.kernels.randomness import random_below

ATTEMPTS = 8
NO_MOVE = -1


@inline
def quiet_move(
    rules: Rules, state: np.ndarray, streams: np.ndarray, game: int, after: np.ndarray
) -> int:
    """A quiet random move, or `NO_MOVE` if none turns up. `after` is where it leads."""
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
    trial: np.ndarray,
) -> None:
    """Start `games` with a random number of quiet moves. `trial` is scratch space for a state."""
    for game in games:
        contract.start(rules, states[game], 0)
        for _ in range(fewest_moves + random_below(streams, game, most_moves - fewest_moves + 1)):
            if quiet_move(rules, states[game], streams, game, trial) != NO_MOVE:
                copy(trial, states[game])
