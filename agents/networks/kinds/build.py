"""A network of any kind, from its settings."""

import torch

from ....envs import Game
from ..base import Network
from ..config import NetworkConfig
from ..devices import one_torch_thread
from .mlp import MLP
from .move_kinds import MoveKindNetwork
from .patterns import PatternNetwork
from .resnet import ResNet
from .users import UsersNetwork

_KINDS: dict[str, type[Network]] = {
    "patterns": PatternNetwork,
    "move_kinds": MoveKindNetwork,
    "mlp": MLP,
    "resnet": ResNet,
}


def build_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """A network on the CPU with fresh weights. Torch's global random state is left as it was."""
    config.check_fits(game)
    with torch.random.fork_rng(devices=[]), one_torch_thread():
        torch.default_generator.manual_seed(seed)
        return _KINDS.get(config.kind, UsersNetwork)(game, config).eval()
