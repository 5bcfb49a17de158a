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

from ...core.checks import normalise
from ...core.import_paths import is_allowed, is_import_path
from ...core.storage import MODEL_NAME, Arrays, digest, read_arrays, write_arrays
from ...envs import Game
from ...envs.registry import known_game
from .base import Network
from .config import NetworkConfig
from .devices import as_array
from .kinds.build import construct_network

MODEL_VERSION = 3


@dataclass(frozen=True)
class Model:
    """What a model file holds. No code has been run for it."""

    header: dict[str, Any]
    arrays: Arrays
    """The weights, and any extras, as a checkpoint has. The names of those hold a slash."""
    path: Path = Path(MODEL_NAME)

    @staticmethod
    def of(network: Network, training: Any = None) -> "Model":
        """`training` is any JSON that says how the network was made."""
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
        """From a file, or from a run folder."""
        path = Path(path, MODEL_NAME) if Path(path).is_dir() else Path(path)
        if not path.is_file():
            raise ValueError(f"there is no model at {path}")
        return Model(*read_arrays(path, "model", MODEL_VERSION), path)

    def write(self, path: Path, extras: Arrays | None = None) -> None:
        write_arrays(path, "model", MODEL_VERSION, self.header, self.arrays | (extras or {}))

    def without_extras(self) -> "Model":
        weights = {name: array for name, array in self.arrays.items() if "/" not in name}
        return Model(self.header, weights, self.path)

    def halved(self) -> "Model":
        """A `float32` network at half the size. It loads as `float32` again."""
        halves = {name: array.astype(np.float16) for name, array in self.weights().items()}
        return Model(self.header | {"halved": True}, halves, self.path)

    def weights(self) -> Arrays:
        """Copies, at their full size."""
        weights = self.without_extras().arrays
        kind = np.float32 if "halved" in self.header else None
        return {name: np.array(array, kind) for name, array in weights.items()}

    @cached_property
    def digest(self) -> str:
        """Of all that decides how it plays, wherever and however it is stored."""
        described = [self.header.get("network"), self.header.get("reward")]
        return digest(json.dumps(described, sort_keys=True), self.weights())

    @property
    def seen(self) -> frozenset[str]:
        """As in `Provenance`. A model from before 0.2 has only the names in its config."""
        if "seen" in self.header:
            return frozenset(self.header["seen"])
        config = (self.header.get("training") or {}).get("config", {})
        others = config.get("opponents", {})
        names = [config.get("start_from"), others.get("partner"), *others.get("agents", [])]
        names = [normalise(name).partition("@")[0] for name in names if name]
        return frozenset("pretrained:2" if name == "pretrained" else name for name in names)

    def network(self, game: Game | None = None) -> Network:
        """On the CPU. If a game is given, the model must be for it."""
        header, path, weights = self.header, self.path, self.weights()
        try:
            game, config = self._game(game), NetworkConfig.model_validate(header["network"])
            if not is_allowed(config.kind):
                raise ValueError(
                    f"loading {path} would run the code of {config.kind}. If you trust it, pass "
                    f"--allow-network {config.kind}, or call fourfold.agents.allow_network"
                )
            # Allocate nothing until the file has shown that it holds weights of the stated shape. A
            # user's network may hold more than its weights, though, or share them among layers.
            is_built_in = not is_import_path(config.kind)
            with torch.device("meta") if is_built_in else nullcontext():
                network = construct_network(game, config, header.get("seed", 0))
            set_weights(network, weights, assign=is_built_in)
        except (KeyError, RuntimeError, pydantic.ValidationError):
            raise ValueError(f"{path} is damaged: its weights do not fit its description") from None
        is_plain = not is_built_in or all(each.dtype == np.float32 for each in weights.values())
        if not (is_plain and has_finite_weights(network)):
            raise ValueError(f"{path} is damaged: its weights are not all finite float32")
        network.provenance.seen = self.seen | {self.digest}
        return network.playing_for(header.get("reward", "outcome"))

    def _game(self, wanted: Game | None) -> Game:
        name, env = self.header["game"], self.header["env"]
        if wanted and wanted.name != name:
            raise ValueError(f"the model {self.path} is for {name}, and cannot play {wanted.name}")
        if (game := wanted or known_game(name)).env_name != env:
            raise ValueError(
                f"the model {self.path} is for the environment {env}, but {game.name} here is "
                f"{game.env_name}"
            )
        return game


def weights_of(network: Network) -> Arrays:
    """Its `state_dict`. On a CPU, the arrays share its memory."""
    return {_stored_name(name): _stored(name, it) for name, it in network.state_dict().items()}


def set_weights(network: Network, weights: Arrays, assign: bool = False) -> None:
    """The inverse of `weights_of`. Raises `RuntimeError` if they do not fit."""
    own = {_stored_name(name): (name, value) for name, value in network.state_dict().items()}
    state = {}
    for stored_name, array in weights.items():
        name, present = own.get(stored_name, (stored_name, torch.empty(0)))
        if not isinstance(present, torch.Tensor):
            state[name] = json.loads(array.tobytes())
        elif present.layout != torch.strided:
            state[name] = torch.from_numpy(array).to_sparse(layout=present.layout)
        else:
            state[name] = torch.from_numpy(array)
    network.load_state_dict(state, assign=assign)


def has_finite_weights(network: Network) -> bool:
    """Only those that learn: a mask may well hold -inf."""
    return all(np.isfinite(as_array(it)).all() for it in network.parameters() if it.requires_grad)


def _stored_name(name: str) -> str:
    return name.replace("/", "%2F")


def _stored(name: str, value: Any) -> np.ndarray:
    if isinstance(value, torch.Tensor):
        return as_array(value.to_dense())
    if json.loads(text := json.dumps(value, default=repr)) != value:
        raise ValueError(f"{name} cannot be stored: get_extra_state() must give a tensor or JSON")
    return np.array([*text.encode()], np.uint8)
