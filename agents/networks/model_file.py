"""Model files: a network's weights, with what is needed to rebuild it."""

import json
import os
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import torch

from ...core.import_paths import is_allowed, is_import_path
from ...core.paths import typed_path
from ...core.storage import MODEL_NAME, Arrays, digest, read_arrays, write_arrays
from ...envs import Game
from ...envs.registry import known_game
from .base import Network
from .build import construct_network
from .config import NetworkConfig
from .devices import as_array
from .migrations import MODEL_VERSION, seen_before_0_2


@dataclass(frozen=True)
class Model:
    """What a model file holds. No code has been run for it."""

    header: dict[str, Any]
    """The game, the network's settings, and how it was trained."""
    arrays: Arrays
    """The weights, and any extras such as a checkpoint has. An extra's name holds a slash."""
    path: Path = Path(MODEL_NAME)

    @staticmethod
    def of(network: Network, training: Any = None) -> "Model":
        """Return a network's model. `training` is any JSON that says how the network was made."""
        header = {
            "game": network.game.name,
            "env": network.game.env_name,
            "network": network.config.model_dump(exclude_defaults=True),
            "training": training,
            "seen": sorted(network.provenance.seen),
        }
        if network.reward != "outcome":
            header["reward"] = network.reward
        if is_import_path(network.config.kind):
            header["seed"] = network.provenance.seed
        return Model(header, weights_of(network))

    @staticmethod
    def read(path: str | os.PathLike[str]) -> "Model":
        """Read a model file, or the model of a run folder."""
        path = model_path(path)
        if not path.is_file():
            raise ValueError(f"there is no model at {path}")
        header, arrays = read_arrays(path, "model", MODEL_VERSION)
        return Model(header, arrays, path)

    def write(self, path: Path, extras: Arrays | None = None) -> None:
        """Write the model to a file, with any further arrays."""
        write_arrays(path, "model", MODEL_VERSION, self.header, self.arrays | (extras or {}))

    def without_extras(self) -> "Model":
        """Return the model with only its weights."""
        weights = {name: array for name, array in self.arrays.items() if "/" not in name}
        return Model(self.header, weights, self.path)

    def halved(self) -> "Model":
        """Return a `float32` model in `float16`, at half the size. It loads as `float32` again."""
        halves = {name: array.astype(np.float16) for name, array in self.weights().items()}
        return Model(self.header | {"halved": True}, halves, self.path)

    def weights(self) -> Arrays:
        """Return copies of the weights, in `float32` if they were halved."""
        dtype = np.float32 if "halved" in self.header else None
        stored = self.without_extras().arrays
        return {name: np.array(array, dtype) for name, array in stored.items()}

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides how it plays, wherever and however it is stored."""
        description = [self.header.get("network"), self.header.get("reward")]
        return digest(json.dumps(description, sort_keys=True), self.weights())

    @property
    def seen(self) -> frozenset[str]:
        """Whom it has trained against or started from, as in `Provenance`."""
        if "seen" not in self.header:
            return seen_before_0_2(self.header)
        return frozenset(self.header["seen"])

    def network(self, game: Game | None = None) -> Network:
        """Build its network on the CPU. If a game is given, the model must be for it."""
        try:
            network = self._with_weights(self._checked_game(game), self._trusted_config())
        except (KeyError, RuntimeError, pydantic.ValidationError):
            raise ValueError(
                f"{self.path} is damaged: its weights do not fit its description"
            ) from None
        network.provenance.seen = self.seen | {self.digest}
        return network.playing_for(self.header.get("reward", "outcome"))

    def _checked_game(self, wanted: Game | None) -> Game:
        """Return the model's game, if it is the wanted one and its environment is unchanged."""
        name = self.header["game"]
        env_name = self.header["env"]
        if wanted and wanted.name != name:
            raise ValueError(f"the model {self.path} is for {name}, and cannot play {wanted.name}")
        game = wanted or known_game(name)
        if game.env_name != env_name:
            raise ValueError(
                f"the model {self.path} is for the environment {env_name}, but {game.name} here is "
                f"{game.env_name}"
            )
        return game

    def _trusted_config(self) -> NetworkConfig:
        """Return the network's settings, unless they name code that the user has not allowed."""
        config = NetworkConfig.model_validate(self.header["network"])
        if not is_allowed(config.kind):
            raise ValueError(
                f"loading {self.path} would run the code of {config.kind}. If you trust it, pass "
                f"--allow-network {config.kind}, or call "
                f"fourfold.agents.allow_network({config.kind!r})"
            )
        return config

    def _with_weights(self, game: Game, config: NetworkConfig) -> Network:
        # Allocate nothing until the file has shown that it holds weights of the stated shape. A
        # user's network may hold more than its weights, though, or share them among layers.
        is_built_in = not is_import_path(config.kind)
        with torch.device("meta") if is_built_in else nullcontext():
            network = construct_network(game, config, self.header.get("seed", 0))
        weights = self.weights()
        set_weights(network, weights, assign=is_built_in)

        are_float32 = all(array.dtype == np.float32 for array in weights.values())
        if (is_built_in and not are_float32) or not has_finite_weights(network):
            raise ValueError(f"{self.path} is damaged: its weights are not all finite float32")
        return network


def model_path(path: str | os.PathLike[str]) -> Path:
    """Return the path itself, or for a folder the path of the model file in it."""
    path = typed_path(path)
    return path / MODEL_NAME if path.is_dir() else path


def weights_of(network: Network) -> Arrays:
    """Return a network's `state_dict` as arrays. On a CPU, they share its memory."""
    return {
        _stored_name(name): _to_array(name, state) for name, state in network.state_dict().items()
    }


def set_weights(network: Network, weights: Arrays, assign: bool = False) -> None:
    """Load what `weights_of` gave into a network, or raise `RuntimeError` if it does not fit."""
    present = network.state_dict()
    names = {_stored_name(name): name for name in present}
    state_dict = {}
    for stored_name, array in weights.items():
        name = names.get(stored_name, stored_name)  # Torch reports a name that it does not know.
        state_dict[name] = _from_array(array, like=present.get(name, torch.empty(0)))
    network.load_state_dict(state_dict, assign=assign)


def has_finite_weights(network: Network) -> bool:
    """Return whether the trainable weights are finite. A frozen mask may well hold -inf."""
    trainable = (weights for weights in network.parameters() if weights.requires_grad)
    return all(np.isfinite(as_array(weights)).all() for weights in trainable)


def _stored_name(name: str) -> str:
    """Escape any slash in a weight's name, since that marks an extra."""
    return name.replace("/", "%2F")


def _to_array(name: str, state: Any) -> np.ndarray:
    """Return a tensor as a dense array, and a module's extra state as the bytes of its JSON."""
    if isinstance(state, torch.Tensor):
        return as_array(state.to_dense())
    text = json.dumps(state, default=repr)
    if json.loads(text) != state:
        raise ValueError(f"{name} cannot be stored: get_extra_state() must give a tensor or JSON")
    return np.array(list(text.encode()), np.uint8)


def _from_array(array: np.ndarray, like: Any) -> Any:
    """Undo `_to_array`, for state of the same type and layout as `like`."""
    if not isinstance(like, torch.Tensor):
        return json.loads(array.tobytes())
    tensor = torch.from_numpy(array)
    return tensor if like.layout == torch.strided else tensor.to_sparse(layout=like.layout)
