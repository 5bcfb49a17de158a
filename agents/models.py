"""Making, saving and loading networks."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..core.checks import check_seed, normalise
from ..core.settings import checked, flatten, nest
from ..core.storage import MODEL_NAME
from ..envs import Game, get_game
from .base import required_game
from .networks.base import Network, NotFiniteError
from .networks.config import NetworkConfig
from .networks.kinds.build import build_network
from .networks.model_file import Model, has_finite_weights
from .pretrained import SHIPPED_NAMES, has_pretrained, pretrained_file


def make_network(game: str | Game, *, seed: int | None = 0, **settings: Any) -> Network:
    """A network with fresh weights, on the CPU and in `eval` mode.

    Args:
        seed: Decides the weights. With None, torch's global random state does.
        settings: The `network` settings, such as `kind`, `width` and `heads`. By default, those
            that fit the game.
    """
    game, seed = get_game(game), check_seed(seed)
    given = nest(flatten(settings))
    config = checked(NetworkConfig, NetworkConfig.default(game).model_dump() | given)
    return build_network(game, config, int(torch.randint(2**62, ())) if seed is None else seed)


def save_model(network: Network, path: str | os.PathLike[str]) -> None:
    """Write a model file, whose path is then an agent's name. A folder gets `model.safetensors`."""
    if not isinstance(network, Network) or _shapes(network) != _shapes(_rebuilt(network)):
        raise ValueError(
            "a model file must say how to build its network: make it with "
            'make_network(game, kind="python:MODULE:FACTORY"), and add no layers afterwards'
        )
    if not has_finite_weights(network):
        raise NotFiniteError("the network's weights are no longer finite")
    path = Path(path, MODEL_NAME) if Path(path).is_dir() else Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Model.of(network).write(path)


def load_model(source: str | os.PathLike[str], game: str | Game | None = None) -> Network:
    """The network of a model file, a run folder, `pretrained` or `untrained`, on the CPU.

    Args:
        game: A file knows its own, but it must be named if it is a `python:` one.
    """
    game = None if game is None else get_game(game)
    if isinstance(source, str) and normalise(source) == "untrained":
        return make_network(required_game(game, source))
    return find_model(source, game).network(game)


def find_model(source: str | os.PathLike[str], game: Game | None) -> Model:
    """What is stored at a path, or under the name of a shipped network."""
    if isinstance(bound := getattr(source, "target", None), Model):  # A `BoundName`.
        return bound
    if not isinstance(source, str) or (name := normalise(source)) not in SHIPPED_NAMES:
        return Model.read(source)
    game = required_game(game, source)
    if not has_pretrained(game, name):
        raise ValueError(f"no {name} model ships for {game.name}: make one with fourfold train")
    model = Model.read(pretrained_file(game, name))
    return replace(model, header=model.header | {"game": game.name})  # It may have options.


def _rebuilt(network: Network) -> Network:
    return build_network(network.game, network.config, 0)


def _shapes(network: Network) -> tuple[type, dict[str, Any]]:
    tensors = {name: it for name, it in network.state_dict().items() if torch.is_tensor(it)}
    return type(network), {name: (each.shape, each.dtype) for name, each in tensors.items()}
