"""Making, saving and loading networks."""

import os
from pathlib import Path
from typing import Any

import torch

from ..core.checks import check_seed, normalise
from ..core.import_paths import is_import_path
from ..core.settings import checked, flatten, nest
from ..envs import Game, Positions, get_game
from .base import required_game
from .networks.base import Network
from .networks.config import NetworkConfig
from .networks.devices import one_torch_thread
from .networks.kinds.build import build_network
from .networks.model_file import MODEL_NAME, read_network, write_network
from .networks.trust import allow_network
from .pretrained import NETWORK_NAMES, has_pretrained, pretrained_file


def make_network(game: str | Game, *, seed: int | None = 0, **settings: Any) -> Network:
    """A network with fresh weights, on the CPU and in `eval` mode.

    Args:
        seed: Decides the weights. With None, torch's global random state does.
        settings: `kind`, `width`, `blocks` and `options`. By default, those that fit the game.
    """
    game, seed = get_game(game), check_seed(seed)
    given = nest(flatten(settings))
    config = checked(NetworkConfig, NetworkConfig.default(game).model_dump() | given)
    if is_import_path(config.kind):
        allow_network(config.kind)  # To name it is to ask for it.
    network = build_network(game, config, int(torch.randint(2**62, ())) if seed is None else seed)
    with one_torch_thread():
        network.evaluate(Positions.start(game, 2))
    return network


def save_model(network: Network, path: str | os.PathLike[str]) -> None:
    """Write a model file, whose path is then an agent's name. A folder gets `model.safetensors`."""
    if not isinstance(network, Network) or _shapes(network) != _shapes(_rebuilt(network)):
        raise ValueError(
            "a model file must say how to build its network: make it with "
            'make_network(game, kind="python:MODULE:FACTORY"), and add no layers afterwards'
        )
    path = Path(path, MODEL_NAME) if Path(path).is_dir() else Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_network(network, path)


def load_model(source: str | os.PathLike[str], game: str | Game | None = None) -> Network:
    """The network of a model file, a run folder, `pretrained` or `untrained`, on the CPU.

    Args:
        game: A file knows its own, but it must be named if it is a `python:` one.
    """
    game = None if game is None else get_game(game)
    if not isinstance(source, str) or (name := normalise(source)) not in NETWORK_NAMES:
        return read_network(source, game)
    game = required_game(game, source)
    if name == "untrained":
        return make_network(game)
    if not has_pretrained(game):
        raise ValueError(f"no pretrained model ships for {game.name}: make one with fourfold train")
    network = read_network(pretrained_file(game, name))
    network.game = game
    return network


def _rebuilt(network: Network) -> Network:
    return build_network(network.game, network.config, 0)


def _shapes(network: Network) -> tuple[type, dict[str, Any]]:
    weights = network.state_dict().items()
    return type(network), {name: (each.shape, each.dtype) for name, each in weights}
