"""Building a network of any kind from its settings."""

import pkgutil
from dataclasses import replace
from functools import partial

from ...envs import Game, Positions
from .base import Network
from .config import KINDS, NetworkConfig
from .devices import one_torch_thread, seeded_torch
from .users import check_users_network, users_network


def build_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """Return a network on the CPU with fresh weights, and refuse a user's if its outputs are wrong.

    Torch's global random state is left as it was.
    """
    network = construct_network(game, config, seed)
    check_users_network(network)
    return network


def construct_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """Return what `build_network` does without judging its outputs, to load other weights into."""
    config.check_fits(game)
    with seeded_torch(seed), one_torch_thread():
        if config.kind in KINDS:
            network_class = pkgutil.resolve_name(f"{__package__}.kinds.{KINDS[config.kind].path}")
            return network_class(game, config).eval()
        network = users_network(game, config).eval()
        network.evaluate(Positions.start(game, 2))  # This checks shapes, and makes any lazy layers.

    rebuild = partial(construct_network, game, config, seed)
    network.provenance = replace(network.provenance, seed=seed, rebuild=rebuild)
    return network
