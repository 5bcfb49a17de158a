"""A network of any kind, from its settings."""

import pkgutil
from dataclasses import replace
from functools import partial

from ....envs import Game, Positions
from ..base import Network
from ..config import KINDS, NetworkConfig
from ..devices import one_torch_thread, seeded_torch
from .users import check_users_network, users_network


def build_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """A network on the CPU with fresh weights. Torch's global random state is left as it was."""
    network = construct_network(game, config, seed)
    check_users_network(network)
    return network


def construct_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """Build a network whose weights are about to be replaced, and so say nothing about it."""
    config.check_fits(game)
    with seeded_torch(seed), one_torch_thread():
        if kind := KINDS.get(config.kind):
            return pkgutil.resolve_name(f"{__package__}.{kind.path}")(game, config).eval()
        network = users_network(game, config).eval()
        network.evaluate(Positions.start(game, 2))  # Checks it, and makes any lazy layers.
    rebuild = partial(construct_network, game, config, seed)
    network.provenance = replace(network.provenance, seed=seed, rebuild=rebuild)
    return network
