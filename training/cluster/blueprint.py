"""What another node needs to build the driver's network."""

from importlib import metadata
from typing import NamedTuple, Self

import torch

from ...agents.networks.base import Network
from ...agents.networks.config import NetworkConfig
from ...agents.networks.kinds.build import build_network
from ...core.import_paths import allow_code, allowed_code
from ...envs import get_game
from ...envs.registry import portable_name
from .connection import require_drivers_version


class Blueprint(NamedTuple):
    version: str
    game: str
    shape: NetworkConfig
    reward: str
    seed: int
    allowed_code: list[str]

    @classmethod
    def of(cls, network: Network) -> Self:
        version, game = metadata.version("fourfold"), portable_name(network.game)
        seed = network.provenance.seed
        return cls(version, game, network.config, network.reward, seed, allowed_code())

    def build(self) -> Network:
        """Set up this worker process, and give it a network with any weights."""
        require_drivers_version(self.version)
        torch.set_num_threads(1)
        for name in self.allowed_code:
            allow_code(name)
        return build_network(get_game(self.game), self.shape, self.seed).playing_for(self.reward)
