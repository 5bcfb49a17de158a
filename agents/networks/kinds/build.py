"""A network of any kind, from its settings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ....envs import Game, Positions
from ..base import Network
from ..config import NetworkConfig
from ..devices import one_torch_thread, seeded_torch
from .colour_sets import ColourSetNetwork
from .mlp import MLP
from .move_kinds import MoveKindNetwork
from .patterns import PatternNetwork
from .resnet import ResNet
from .users import users_network
from .windows import WindowNetwork

_KINDS: dict[str, Callable[[Game, NetworkConfig], Network]] = {
    "patterns": PatternNetwork,
    "move_kinds": MoveKindNetwork,
    "board_kinds": MoveKindNetwork,
    "windows": WindowNetwork,
    "colour_sets": ColourSetNetwork,
    "mlp": MLP,
    "resnet": ResNet,
}


def build_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """A network on the CPU with fresh weights. Torch's global random state is left as it was."""
    config.check_fits(game)
    with seeded_torch(seed), one_torch_thread():
        if config.kind in _KINDS:
            return _KINDS[config.kind](game, config).eval()
        network = users_network(game, config).eval()
        network.evaluate(Positions.start(game, 2))  # Checks it, and makes any lazy layers.
    rebuild = partial(build_network, game, config, seed)
    network.provenance = replace(network.provenance, seed=seed, rebuild=rebuild)
    return network
