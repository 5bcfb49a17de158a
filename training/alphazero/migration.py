"""Unfinished games as checkpoints held them up to version 2: with a state for each move."""

import numpy as np

from ...core.storage import Arrays, prefixed, section
from ...envs import Game, Positions


def with_present_games(game: Game, arrays: Arrays) -> Arrays:
    if "history_states" not in (old := section("games", arrays)):
        return arrays
    history, lengths = old["history_states"].copy(), old["lengths"]
    history[np.arange(len(lengths)), lengths] = old["states"]
    states = Positions(game, history.reshape(-1, game.state_size))
    values = states.mover_first(old["history_values"].reshape(-1, game.seats))

    # Version 1 has no moves, but each is the one that leads to the next state.
    cells = np.flatnonzero(np.arange(game.max_moves) < lengths[:, None])
    moves, masks = np.zeros(history.shape[:2], np.int16), states[cells].masks()
    for action in range(game.actions):
        (after := states[tried := cells[masks[:, action] != 0]]).play(action)
        moves.flat[tried[(after.states == states.states[tried + 1]).all(axis=1)]] = action

    kept = {name: old[f"history_{name}"] for name in ("candidates", "policy")}
    kept |= {"values": values.reshape(*moves.shape, -1), "wandered": old["wandered"]}
    new = {"starts": history[:, 0], "moves": moves, "is_learners": kept["candidates"][..., 0] >= 0}
    return arrays | prefixed("games", new | prefixed("kept", kept))
