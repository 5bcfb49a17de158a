"""Taking a user's own torch module as a network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.import_paths import call_named
from ...envs import Game
from .base import Network, not_training
from .config import NetworkConfig
from .devices import one_torch_thread, seeded_torch
from .outputs import check_meaning, probabilities_error, probe_positions
from .parts.built_in import BuiltInNetwork


class PlainModule(Network):
    """A network around a torch module that takes scaled observations."""

    def __init__(self, game: Game, config: NetworkConfig, module: nn.Module) -> None:
        super().__init__(game, config)
        self.module = module

    def forward(self, observations: Tensor) -> Any:
        """Call the module, and name it in any error."""
        try:
            return self.module(observations)
        except Exception as error:
            raise ValueError(f"{self.config.kind} gave no logits and values: {error!r}") from error


def users_network(game: Game, config: NetworkConfig) -> Network:
    """Call the user's `factory(game, config)`, and return its module as a network."""
    module = call_named(config.kind, game, config)
    if not isinstance(module, nn.Module) or not list(module.parameters()):
        raise ValueError(f"{config.kind} must return a torch module that has parameters")
    if not isinstance(module, Network):
        return PlainModule(game, config, module)
    if module.game.name != game.name:
        raise ValueError(f"{config.kind} gave a network for {module.game.name}, not {game.name}")
    module.config = config  # Whatever it was built from, this is how to build it again.
    return module


def as_network(module: nn.Module, game: Game) -> Network:
    """Return the module if it is a network for the game, or a wrapper that shares its weights."""
    if not isinstance(module, Network):
        kind = f"python:{type(module).__module__}:{type(module).__name__}"
        config = NetworkConfig.default(game).model_copy(update={"kind": kind})
        return PlainModule(game, config, module)
    if module.game.name != game.name:
        raise ValueError(f"this network is for {module.game.name}, and cannot play {game.name}")
    return module


def check_users_network(network: Network) -> None:
    """Refuse a user's network unless it gives logits, and values from -1 to 1."""
    if isinstance(network, BuiltInNetwork):
        return
    with not_training(network), one_torch_thread(), seeded_torch(0, network.device):
        check_meaning(network.evaluate, network.game, network.reward, network.config.kind)
        if _is_softmax_of_zeros(network):
            raise probabilities_error(network.config.kind)


def _is_softmax_of_zeros(network: Network) -> bool:
    """Tell such a policy from constant logits, whose numbers are the same until it learns."""
    positions = probe_positions(network.game)[:2]
    logits, _ = network.evaluate(positions)
    if not np.allclose(logits, 1 / network.game.actions):
        return False
    with torch.enable_grad():
        logits, _ = network.predict(positions)
    return logits.grad_fn is not None and logits.grad_fn.name().startswith("SoftmaxBackward")
