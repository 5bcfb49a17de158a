"""Making, saving and loading networks."""

import os
from dataclasses import replace
from typing import Any

import torch

from ..core.checks import check_seed, normalise
from ..core.paths import typed_path
from ..core.settings import checked, flatten, nest
from ..envs import Game, get_game
from .base import required_game
from .model_folders import networks_in
from .networks.base import Network, NotFiniteError
from .networks.build import build_network, construct_network
from .networks.config import NetworkConfig
from .networks.model_file import Model, has_finite_weights, model_path
from .pretrained import SHIPPED_NAMES, has_pretrained, pretrained_file


def make_network(game: str | Game, *, seed: int | None = 0, **settings: Any) -> Network:
    """Return a network with fresh weights, on the CPU and in `eval` mode.

    Args:
        seed: Decides the weights. With None, torch's global random state does.
        settings: The `network` settings, such as `kind`, `width` and `heads`. By default, those
            that fit the game.
    """
    game = get_game(game)
    seed = check_seed(seed)
    defaults = NetworkConfig.default(game).model_dump()
    config = checked(NetworkConfig, defaults | nest(flatten(settings)))
    if seed is None:
        seed = int(torch.randint(2**62, ()))
    return build_network(game, config, seed)


def save_model(network: Network, path: str | os.PathLike[str]) -> None:
    """Write a model file, whose path is then an agent's name. A folder gets `model.safetensors`."""
    if not isinstance(network, Network) or not _can_be_rebuilt(network):
        raise ValueError(
            "a model file must say how to build its network: make it with "
            'make_network(game, kind="python:MODULE:FACTORY"), and add no layers afterwards'
        )
    if not has_finite_weights(network):
        raise NotFiniteError("the network's weights are no longer finite")
    path = model_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Model.of(network).write(path)


def load_model(source: str | os.PathLike[str], game: str | Game | None = None) -> Network:
    """Load the network of a model file, a run folder, `pretrained` or `untrained`, on the CPU.

    Args:
        game: A file knows its own game, but one of the form `python:` must be named here.
    """
    game = None if game is None else get_game(game)
    if isinstance(source, str) and normalise(source) == "untrained":
        return make_network(required_game(game, source))
    return find_model(source, game).network(game)


def find_model(source: str | os.PathLike[str], game: Game | None) -> Model:
    """Return the model that is stored at a path, or under the name of a shipped network."""
    if not isinstance(source, str) or normalise(source) not in SHIPPED_NAMES:
        path = typed_path(source)
        if path.is_dir() and len(networks_in(path)) > 1:
            raise ValueError(f"{source} is a folder of networks: name one of them")
        return Model.read(path)

    name = normalise(source)
    game = required_game(game, source)
    if not has_pretrained(game, name):
        raise ValueError(f"no {name} model ships for {game.name}: make one with fourfold train")
    model = Model.read(pretrained_file(game, name))
    # One file serves a game under all of its options, which are part of its name.
    return replace(model, header=model.header | {"game": game.name})


def _can_be_rebuilt(network: Network) -> bool:
    """Return whether a network's settings give another of the same class and shapes."""
    rebuilt = construct_network(network.game, network.config, 0)
    return type(rebuilt) is type(network) and _shapes(rebuilt) == _shapes(network)


def _shapes(network: Network) -> dict[str, Any]:
    return {
        name: (state.shape, state.dtype)
        for name, state in network.state_dict().items()
        if torch.is_tensor(state)
    }
