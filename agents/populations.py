"""Many agents at once: a folder of networks, or agents with their odds."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.checks import check_number, normalise
from ..core.storage import MODEL_NAME
from .base import Agent
from .pretrained import NETWORK_NAMES
from .registry import BoundName, as_name, names_a_model, split_search

MOST_MEMBERS = 1000
MOST_WEIGHT = 1e6

# As in a run's checkpoints, a variant of an experiment, and a whole experiment.
_LAYOUTS = ("*.safetensors", f"*/{MODEL_NAME}", f"*/*/{MODEL_NAME}")


def members_of(agent: Any) -> list[Any]:
    """The names of the networks in a folder that is no run, with its `@N`; or else just `agent`."""
    if isinstance(agent, BoundName):
        return agent.target if isinstance(agent.target, list) else [agent]
    if not isinstance(agent, str | os.PathLike):
        return [agent]
    source, simulations = split_search(as_name(agent))
    is_path = source and names_a_model(source) and normalise(source) not in NETWORK_NAMES
    if not (is_path and (folder := Path(source)).is_dir()) or (folder / MODEL_NAME).exists():
        return [agent]
    if not (files := next(filter(None, (sorted(folder.glob(each)) for each in _LAYOUTS)), [])):
        raise ValueError(f"the folder {folder} holds no network")
    if len(files) > MOST_MEMBERS:
        raise ValueError(f"{folder} holds {len(files):,} networks, of at most {MOST_MEMBERS:,}")
    search = f"@{simulations}" * (simulations is not None)
    return [as_name(each.parent if each.name == MODEL_NAME else each) + search for each in files]


def with_weights(given: Any) -> tuple[list[Any], list[float]]:
    """The agents of a dict of odds, or of a list, or the one agent; and their weights."""
    if isinstance(given, Agent | str | bytes) or not isinstance(given, Mapping | Sequence):
        return [given], [1]
    if not given:
        raise ValueError("a list or a dict of agents must hold at least one")
    if not isinstance(given, Mapping):
        return list(given), [1] * len(given)
    weights = [check_number(f"the weight of {it}", given[it], 0, MOST_WEIGHT) for it in given]
    if not any(weights):
        raise ValueError("at least one agent must have a weight above 0")
    return list(given), weights


def expanded(agents: Sequence[Any], weights: Sequence[float]) -> tuple[list[Any], list[float]]:
    """With each folder's members in its place, who share its weight."""
    groups = zip(map(members_of, agents), weights, strict=True)
    pairs = [(member, weight / len(group)) for group, weight in groups for member in group]
    if len(pairs) > MOST_MEMBERS:
        raise ValueError(f"those are {len(pairs):,} agents, and the limit is {MOST_MEMBERS:,}")
    return [member for member, _ in pairs], [weight for _, weight in pairs]
