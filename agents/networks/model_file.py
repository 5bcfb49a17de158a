"""Model files: a network's weights, with what is needed to rebuild it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import torch

from ...core.import_paths import is_import_path
from ...core.storage import Arrays, read_arrays, write_arrays
from ...envs import get_game
from .base import Network
from .config import NetworkConfig
from .kinds.build import build_network
from .trust import require_allowed

MODEL_NAME = "model.safetensors"
MODEL_VERSION = 1


def weights_of(network: Network) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def set_weights(network: Network, weights: Arrays, assign: bool = False) -> None:
    tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
    network.load_state_dict(tensors, assign=assign)


def save_model(
    network: Network,
    path: str | os.PathLike[str],
    training: Any = None,
    extras: Arrays | None = None,
) -> None:
    """Write a model file.

    Args:
        training: Any JSON that says how the network was made.
        extras: Arrays to keep beside the weights, as a checkpoint does. Their names hold a slash.
    """
    header = {
        "game": network.game.name,
        "env": network.game.env_name,
        "network": network.config.model_dump(),
        "training": training,
    }
    arrays = weights_of(network) | (extras or {})
    write_arrays(Path(path), "model", MODEL_VERSION, header, arrays)


def read_model(path: Path) -> tuple[dict[str, Any], Arrays]:
    """A model file's header, and its weights together with any extras."""
    return read_arrays(path, "model", MODEL_VERSION)


def without_extras(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if "/" not in name}


def copy_without_extras(source: Path, target: Path) -> None:
    header, arrays = read_model(source)
    write_arrays(target, "model", MODEL_VERSION, header, without_extras(arrays))


def copy_halved(source: Path, target: Path) -> None:
    """Copy a `float32` network at half the size. It loads as `float32` again."""
    header, arrays = read_model(source)
    halves = {name: array.astype(np.float16) for name, array in without_extras(arrays).items()}
    write_arrays(target, "model", MODEL_VERSION, header | {"halved": True}, halves)


def load_model(path: str | os.PathLike[str]) -> Network:
    """The network in a model file or a run folder, on the CPU."""
    path = Path(path)
    if path.is_dir():
        path /= MODEL_NAME
    if not path.is_file():
        raise ValueError(f"there is no model at {path}")
    header, arrays = read_model(path)
    weights = without_extras(arrays)
    try:
        game, config = get_game(header["game"]), NetworkConfig.model_validate(header["network"])
        require_allowed(config.kind, path)
        # Allocate nothing until the file has shown that it holds weights of the stated shape. A
        # user's network may hold more than its weights, though.
        with torch.device("cpu" if is_import_path(config.kind) else "meta"):
            network = build_network(game, config, seed=0)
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
