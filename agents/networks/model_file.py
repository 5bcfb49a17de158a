"""Model files: a network's weights, with what is needed to rebuild it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import torch

from ...core.import_paths import is_import_path
from ...core.storage import Arrays, read_arrays, write_arrays
from ...envs import Game
from ...envs.registry import known_game
from .base import Network, NotFiniteError
from .config import WINDOW_KINDS, NetworkConfig
from .kinds.build import build_network
from .trust import require_allowed

MODEL_NAME = "model.safetensors"
MODEL_VERSION = 2
"""It adds `reward`, more network settings and more kinds. A model with none is written as 1."""
_NEW_KINDS = ("board_kinds", *WINDOW_KINDS)


def weights_of(network: Network) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def set_weights(network: Network, weights: Arrays, assign: bool = False) -> None:
    tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
    network.load_state_dict(tensors, assign=assign)


def write_network(
    network: Network, path: Path, training: Any = None, extras: Arrays | None = None
) -> None:
    """Write a model file.

    Args:
        training: Any JSON that says how the network was made.
        extras: Arrays to keep beside the weights, as a checkpoint does. Their names hold a slash.
    """
    weights = weights_of(network)
    if not all(np.isfinite(each).all() for each in weights.values()):
        raise NotFiniteError("the network's weights are no longer finite")
    header = {
        "game": network.game.name,
        "env": network.game.env_name,
        "network": network.config.model_dump(exclude_defaults=True),
        "training": training,
    }
    if network.reward != "outcome":
        header["reward"] = network.reward
    has_more = header["network"].keys() > {"kind", "width", "blocks"} or "reward" in header
    version = MODEL_VERSION if has_more or network.config.kind in _NEW_KINDS else 1
    write_arrays(path, "model", version, header, weights | (extras or {}))


def read_model(path: Path) -> tuple[dict[str, Any], Arrays]:
    """A model file's header, and its weights together with any extras."""
    return read_arrays(path, "model", MODEL_VERSION)


def without_extras(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if "/" not in name}


def copy_without_extras(source: Path, target: Path) -> None:
    header, arrays = read_model(source)
    write_arrays(target, "model", header["version"], header, without_extras(arrays))


def copy_halved(source: Path, target: Path) -> None:
    """Copy a `float32` network at half the size. It loads as `float32` again."""
    header, arrays = read_model(source)
    halves = {name: array.astype(np.float16) for name, array in without_extras(arrays).items()}
    write_arrays(target, "model", header["version"], header | {"halved": True}, halves)


def read_network(path: str | os.PathLike[str], game: Game | None = None) -> Network:
    """The network in a model file or a run folder, on the CPU. If given, it must be for `game`."""
    path = Path(path)
    if path.is_dir():
        path /= MODEL_NAME
    if not path.is_file():
        raise ValueError(f"there is no model at {path}")
    header, arrays = read_model(path)
    weights = without_extras(arrays)
    try:
        game, config = _game_of(header, game, path), NetworkConfig.model_validate(header["network"])
        require_allowed(config.kind, path)
        # Allocate nothing until the file has shown that it holds weights of the stated shape. A
        # user's network may hold more than its weights, though.
        with torch.device("cpu" if is_import_path(config.kind) else "meta"):
            network = build_network(game, config, 0).playing_for(header.get("reward", "outcome"))
        types = {name: tensor.dtype for name, tensor in network.state_dict().items()}
        if header.get("halved"):
            weights = {name: array.astype(np.float32) for name, array in weights.items()}
        set_weights(network, weights, assign=True)
    except (KeyError, RuntimeError, pydantic.ValidationError):
        raise ValueError(f"{path} is damaged: its weights do not fit its description") from None
    for name, tensor in network.state_dict().items():
        if tensor.dtype != types[name] or not np.isfinite(weights[name]).all():
            raise ValueError(f"{path} is damaged: its weights are not all finite {types[name]}")
    return network


def _game_of(header: dict[str, Any], wanted: Game | None, path: Path) -> Game:
    if wanted and wanted.name != header["game"]:
        raise ValueError(f"the model {path} is for {header['game']}, and cannot play {wanted.name}")
    game = wanted or known_game(header["game"])
    if game.env_name != header["env"]:
        raise ValueError(
            f"the model {path} is for the environment {header['env']}, but {game.name} here is "
            f"{game.env_name}"
        )
    return game
