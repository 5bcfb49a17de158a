"""Checkpoints as earlier releases stored them."""

from collections.abc import Iterable
from typing import Any

from ...core.settings import Flat
from ...core.storage import Arrays


def upgrade_snapshot(snapshot: Arrays, version: int, settings: Flat) -> Arrays:
    """Return the snapshot in a checkpoint of any version, as today's algorithms restore it."""
    if version <= 3 and settings.get("learner.optimiser") == "muon":
        snapshot = _separate_muon_state(snapshot, _matrices_of_the_learner(snapshot))
    return snapshot


def upgrade_optimiser_state(state: Arrays) -> Arrays:
    """Return an optimiser's state from any release in today's form."""
    never_stepped_by_adam = [
        key.removesuffix(":step")
        for key, steps in state.items()
        if key.endswith(":step") and steps == 0 and key.replace(":step", ":exp_avg") in state
    ]
    return _separate_muon_state(state, never_stepped_by_adam)


def count_simulations(metrics: Iterable[dict[str, Any]]) -> int | None:
    """Return a run's total of simulations from its lines of metrics, or None if it logged none.

    Checkpoints lack the total up to version 3, but each iteration has logged its rate.
    """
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


def _matrices_of_the_learner(snapshot: Arrays) -> list[str]:
    """Return the parameters that a built-in algorithm gave to Muon, as of version 3."""
    return [
        key.removesuffix(":exp_avg")
        for key, moment in snapshot.items()
        if key.startswith("learner/optimiser/")
        and key.endswith(":exp_avg")
        and moment.ndim == 2
        and min(moment.shape) >= 16
    ]


def _separate_muon_state(arrays: Arrays, parameters: list[str]) -> Arrays:
    """Give Muon's momentum its own name. Version 3 kept it in place of Adam's first moment."""
    arrays = dict(arrays)
    for name in parameters:
        arrays[f"{name}:momentum"] = arrays.pop(f"{name}:exp_avg")
        del arrays[f"{name}:exp_avg_sq"], arrays[f"{name}:step"]
    return arrays
