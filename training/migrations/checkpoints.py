"""Checkpoints as earlier releases stored them.

    version  differs from the next one in that
    1        a pattern table has all of Adam's state, and unfinished games have no moves
    2        parameters go by number, and unfinished games have a state for each move
    3        Muon keeps its momentum in Adam's state, the pool does not hold its settings, and
             there is no total of simulations

A run applies `upgrade_snapshot` once, as it takes a checkpoint up. `Optimiser` and `SelfPlay` call
for their own parts too, since a user's loop may have stored their snapshots with no version, and
since only an optimiser knows which parameters its numbers stood for.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ...core.settings import Flat, nest
from ...core.storage import Arrays, prefixed, section
from ...envs import Game, Positions

UNKNOWN_OPENING = -2  # In place of each opening move of a game from version 1 or 2.

Shapes = Mapping[str, tuple[int, ...]]


def upgrade_snapshot(snapshot: Arrays, version: int, settings: Flat, game: Game) -> Arrays:
    """Return the snapshot from a checkpoint of any version, in the form that algorithms restore.

    Args:
        settings: Those that the checkpoint was trained under.
    """
    if version <= 2:
        snapshot = upgrade_games(snapshot, game)
    if version <= 3:
        snapshot = _upgrade_pool(snapshot, settings)
        if settings.get("learner.optimiser") == "muon":
            snapshot = _separate_muon_state(snapshot, _learners_matrices(snapshot))
    return snapshot


def upgrade_games(snapshot: Arrays, game: Game) -> Arrays:
    """Return a snapshot with its unfinished games as a start and moves, not a state for each."""
    old = section("games", snapshot)
    if "history_states" not in old:
        return snapshot

    history = old["history_states"].copy()  # (games, max_moves, state_size)
    lengths = old["lengths"]
    history[np.arange(len(lengths)), lengths] = old["states"]
    positions = Positions(game, history.reshape(-1, game.state_size))
    values = positions.mover_first(old["history_values"].reshape(-1, game.seats))
    moves = _moves_between(positions, lengths)

    kept = {
        "candidates": old["history_candidates"],
        "policy": old["history_policy"],
        "values": values.reshape(*moves.shape, game.seats),
        "wandered": old["wandered"],
    }
    new = {
        "openings": np.full_like(moves, UNKNOWN_OPENING),
        "starts": history[:, 0],
        "moves": moves,
        "is_learners": kept["candidates"][..., 0] >= 0,
    }
    return snapshot | prefixed("games", new | prefixed("kept", kept))


def upgrade_optimiser_state(state: Arrays, shapes: Shapes, tables: Collection[str]) -> Arrays:
    """Return the state of an optimiser from any release in today's form.

    Args:
        state: Its snapshot, without the prefix `optimiser/`.
        shapes: Those of its trainable parameters, by name and in order.
        tables: The names of any pattern tables among them.
    """
    state = state | _name_numbered_state(state, shapes, tables)

    # Adam counts its steps, so a first moment with a count of 0 was Muon's momentum.
    with_first_moment = [key.removesuffix(":exp_avg") for key in state if key.endswith(":exp_avg")]
    muon_weights = [name for name in with_first_moment if state[f"{name}:step"] == 0]
    return _separate_muon_state(state, muon_weights)


def count_simulations(metrics: Iterable[dict[str, Any]]) -> int | None:
    """Return a run's total of simulations from the rates that it logged, or None if it has none."""
    counts = []
    previous = {"positions": 0, "seconds": 0}
    for line in metrics:
        if "simulations_per_second" in line:
            seconds = line["seconds"] - previous["seconds"]
            if line.get("positions_per_second"):  # This time leaves out matches and saving.
                seconds = (line["positions"] - previous["positions"]) / line["positions_per_second"]
            counts.append(round(line["simulations_per_second"] * seconds))
        previous = line
    return sum(counts) if counts else None


def _moves_between(history: Positions, lengths: np.ndarray) -> np.ndarray:
    """Return the moves (games, max_moves) that lead from each of some games' states to the next."""
    game = history.game
    moves = np.zeros((len(lengths), game.max_moves), np.int16)
    played = np.flatnonzero(np.arange(game.max_moves) < lengths[:, None])
    masks = history[played].masks()
    for action in range(game.actions):
        rows = played[masks[:, action] != 0]
        after = history[rows]
        after.play(action)
        leads_to_next = (after.states == history.states[rows + 1]).all(axis=1)
        moves.flat[rows[leads_to_next]] = action
    return moves


def _upgrade_pool(snapshot: Arrays, settings: Flat) -> Arrays:
    """Give the pool the `opponents` settings, and its networks numbers if they have none."""
    if "pool/scores" not in snapshot:
        return snapshot
    text = json.dumps(nest(settings).get("opponents", {}))
    added = {
        "pool/settings": np.frombuffer(text.encode(), np.uint8),
        "pool/numbers": np.arange(len(snapshot["pool/scores"])),
    }
    return added | snapshot


def _name_numbered_state(state: Arrays, shapes: Shapes, tables: Collection[str]) -> Arrays:
    """Return Adam's numbered state by name, or nothing if other parameters are trainable now."""
    if f"{len(shapes)}/step" in state:
        return {}
    named = {}
    for number, (name, shape) in enumerate(shapes.items()):
        moments = section(str(number), state)
        if "exp_avg_sq" not in moments:
            return {}
        squares = moments["exp_avg_sq"]
        if name in tables and squares.shape in (shape, (shape[0], 1)):
            moments = {"exp_avg_sq": squares.mean(axis=1, keepdims=True), "step": moments["step"]}
        elif squares.shape != shape:
            return {}
        named |= {f"{name}:{kind}": moment for kind, moment in moments.items()}
    return named


def _learners_matrices(snapshot: Arrays) -> list[str]:
    """Return the parameters that Muon took in a built-in algorithm, though Adam may have before."""
    return [
        key.removesuffix(":exp_avg")
        for key, moment in snapshot.items()
        if key.startswith("learner/optimiser/")
        and key.endswith(":exp_avg")
        and moment.ndim == 2
        and min(moment.shape) >= 16
    ]


def _separate_muon_state(arrays: Arrays, parameters: list[str]) -> Arrays:
    """Turn the first moment of these parameters into Muon's momentum, and drop Adam's state."""
    arrays = dict(arrays)
    for name in parameters:
        arrays[f"{name}:momentum"] = arrays.pop(f"{name}:exp_avg")
        del arrays[f"{name}:exp_avg_sq"]
        del arrays[f"{name}:step"]
    return arrays
