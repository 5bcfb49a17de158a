"""Compiled passes over whole games, whose moves are laid end to end."""

import numpy as np

from ...envs import contract
from ...envs.contract import PLAYER, Rules
from ...envs.jit import entry
from ...envs.kernels.bits import copy
from ...envs.kernels.outcomes import POINT_VALUE


@entry
def replay(
    rules: Rules,
    states: np.ndarray,
    lengths: np.ndarray,
    moves: np.ndarray,
    is_wanted: np.ndarray,
    wanted_states: np.ndarray,
) -> None:
    """Play games through from their starts, and copy out the state before each wanted move.

    Args:
        states: (games, state_size). It holds the starts, and ends with the final states.
        lengths: (games,): the number of moves in each game.
        moves: (all moves,)
        is_wanted: (all moves,)
        wanted_states: (wanted moves, state_size). It receives the copies.
    """
    move = 0
    copied = 0
    for game in range(len(states)):
        for _ in range(lengths[game]):
            if is_wanted[move]:
                copy(states[game], wanted_states[copied])
                copied += 1
            contract.play(rules, states[game], moves[move])
            move += 1


@entry
def write_lambda_returns(
    rules: Rules,
    states: np.ndarray,
    game_numbers: np.ndarray,
    values: np.ndarray,
    decays: np.ndarray,
    for_points: bool,
    later_returns: np.ndarray,
    returns: np.ndarray,
) -> None:
    """Compute every seat's λ-return for each position, working back from the end of its game.

    Args:
        states: (positions, state_size), in the order in which each game met them.
        game_numbers: (positions,): the game that each position is from.
        values: (positions, seats), the mover's first.
        decays: (positions,): the λ of each position.
        for_points: Whether values and returns are the points still to come, not the outcome.
        later_returns: (games, seats), in seat order. It starts as the results, and carries each
            game's returns back from one position to the one before, with all points counted.
        returns: (positions, seats), the mover's first. It receives the returns.
    """
    for row in range(len(states) - 1, -1, -1):
        state = states[row]
        game = game_numbers[row]
        decay = decays[row]
        for place in range(rules.seats):
            seat = (state[PLAYER] + place) % rules.seats
            scored = POINT_VALUE * contract.total(rules, state, seat) if for_points else 0.0
            returns[row, place] = later_returns[game, seat] - scored
            later_returns[game, seat] = (
                scored + (1 - decay) * values[row, place] + decay * returns[row, place]
            )
