"""The compiled passes over whole games, which are laid end to end."""

import numpy as np

from ...envs import contract
from ...envs.contract import PLAYER, Rules
from ...envs.jit import entry
from ...envs.kernels.bits import copy
from ...envs.kernels.outcomes import POINT_VALUE


@entry
def replay(
    rules: Rules,
    states: np.ndarray,  # (games, state_size): the starts, which become the final positions.
    lengths: np.ndarray,  # (games,)
    moves: np.ndarray,  # (all moves,)
    is_wanted: np.ndarray,  # (all moves,)
    wanted: np.ndarray,  # (wanted moves, state_size): gets the state before each.
) -> None:
    move = row = 0
    for game in range(len(states)):
        for _ in range(lengths[game]):
            if is_wanted[move]:
                copy(states[game], wanted[row])
                row += 1
            contract.play(rules, states[game], moves[move])
            move += 1


@entry
def write_lambda_returns(
    rules: Rules,
    states: np.ndarray,  # (positions, state_size)
    games: np.ndarray,  # (positions,)
    values: np.ndarray,  # (positions, seats), the mover's first.
    decays: np.ndarray,  # (positions,)
    for_points: bool,
    later: np.ndarray,  # (games, seats): the results, in seat order. It is overwritten.
    returns: np.ndarray,  # Like `values`.
) -> None:
    for row in range(len(states) - 1, -1, -1):
        state, game, decay = states[row], games[row], decays[row]
        for place in range(rules.seats):
            seat = (state[PLAYER] + place) % rules.seats
            made = POINT_VALUE * contract.total(rules, state, seat) if for_points else 0.0
            returns[row, place] = later[game, seat] - made
            later[game, seat] = (
                made + (1 - decay) * values[row, place] + decay * returns[row, place]
            )
