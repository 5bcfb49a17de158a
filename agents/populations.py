"""Many agents at once: a folder of networks, or agents with their odds."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.checks import check_number
from ..core.storage import MODEL_NAME
from .base import Agent
from .registry import BoundName, as_name, is_built_in, split_search

MOST_MEMBERS = 1000
MOST_WEIGHT = 1e6

_CONFIG_NAME = "config.toml"
_METRICS_NAME = "metrics.jsonl"
# Beside its model, a run keeps earlier forms of its network, and copies of its opponents.
_SUBFOLDERS_OF_A_RUN = ("checkpoints", "inputs")


def members_of(agent: Any) -> list[Any]:
    """Return the names of the networks in a folder, each with the folder's `@N`.

    Anything that stands for a single agent, such as a run's folder, is its own only member.
    """
    if isinstance(agent, BoundName):
        return agent.target if isinstance(agent.target, list) else [agent]
    if not isinstance(agent, str | os.PathLike):
        return [agent]

    source, simulations = split_search(as_name(agent))
    folder = Path(source)
    if not source or is_built_in(source) or not folder.is_dir():
        return [agent]

    networks = networks_in(folder)
    if networks == [folder]:
        return [agent]
    if not networks:
        raise ValueError(f"the folder {folder} holds no network")
    if len(networks) > MOST_MEMBERS:
        raise ValueError(
            f"{folder} holds {len(networks):,} networks, and the limit is {MOST_MEMBERS:,}"
        )

    search = "" if simulations is None else f"@{simulations}"
    return [as_name(network) + search for network in networks]


def networks_in(folder: Path) -> list[Path]:
    """Return a path for each network in a folder, at any depth, in sorted order.

    A run is one network, and its path is its folder. Hidden files and folders are left out.
    """
    if _is_run(folder):
        return [folder]
    return _search(folder, visited=set())


def _search(folder: Path, visited: set[Path]) -> list[Path]:
    """Return the networks in a folder, unless a link has led to that folder before."""
    if folder.resolve() in visited:
        return []
    visited.add(folder.resolve())

    is_run = _is_run(folder)
    model = folder / MODEL_NAME
    skipped = _SUBFOLDERS_OF_A_RUN if is_run or model.exists() else ()

    networks = []
    # A run that has lost its model is listed all the same, so that loading it reports the loss.
    if is_run and (model.exists() or any(folder.glob("checkpoints/*.safetensors"))):
        networks.append(folder)
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in skipped:
            continue
        if path.is_dir():
            networks += _search(path, visited)
        elif path.suffix.lower() == ".safetensors" and not is_run:
            networks.append(path)
    return [folder] if networks == [model] else networks


def _is_run(folder: Path) -> bool:
    """Return whether training wrote this folder. A file called `model.safetensors` is no proof."""
    has_output = any((folder / name).exists() for name in (_METRICS_NAME, *_SUBFOLDERS_OF_A_RUN))
    return has_output and (folder / _CONFIG_NAME).is_file()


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
