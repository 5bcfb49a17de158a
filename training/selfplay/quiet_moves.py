"""Random moves that offer no win and no point, to vary the games of self-play."""

import numpy as np

from ...envs import contract
from ...envs.contract import OVER, Rules
from ...envs.jit import entry, inline
from ...envs.kernels.bits import copy
from ...envs.kernels.moves import has_forcing_move, random_move
from ...envs.kernels.randomness import random_below, random_fraction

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
    openings: np.ndarray,
    trial: np.ndarray,
) -> None:
    """Start `games` with a random number of quiet moves. `trial` is scratch space for a state.

    The moves go to `openings` (all games, max_moves), padded with `NO_MOVE`.
    """
    for game in games:
        contract.start(rules, states[game], 0)
        openings[game] = NO_MOVE
        made = 0
        for _ in range(fewest_moves + random_below(streams, game, most_moves - fewest_moves + 1)):
            move = quiet_move(rules, states[game], streams, game, trial)
            if move != NO_MOVE:
                copy(trial, states[game])
                openings[game, made] = move
                made += 1


@entry
def draw_wanderers(
    rules: Rules,
    until: np.ndarray,
    streams: np.ndarray,
    games: np.ndarray,
    chance: float,
    most: int,
) -> None:
    """Write to `until` (games, seats) for how many moves each seat of `games` plays quietly."""
    for game in games:
        for seat in range(rules.seats):
            wanders = random_fraction(streams, game) < chance
            until[game, seat] = random_below(streams, game, most) if wanders else 0


@entry
def wander(
    rules: Rules,
    states: np.ndarray,
    streams: np.ndarray,
    wandering: np.ndarray,
    actions: np.ndarray,
    trial: np.ndarray,
) -> None:
    """Replace the actions of `wandering` games by quiet moves, or else clear their flag."""
    for game in range(len(states)):
        if wandering[game]:
            move = NO_MOVE
            if not has_forcing_move(rules, states[game]):
                move = quiet_move(rules, states[game], streams, game, trial)
            wandering[game] = move != NO_MOVE
            if wandering[game]:
                actions[game] = move
