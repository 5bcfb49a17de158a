"""Users' own networks."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....core.import_paths import call_named
from ....envs import Game
from ..base import Network, not_training
from ..config import NetworkConfig
from ..devices import one_torch_thread, seeded_torch
from ..outputs import check_meaning, probabilities_error, probe_positions
from .heads import BuiltInNetwork


class PlainModule(Network):
    """Wraps a torch module that takes scaled observations."""

    def __init__(self, game: Game, config: NetworkConfig, module: nn.Module) -> None:
        super().__init__(game, config)
        self.module = module

    def forward(self, observations: Tensor) -> Any:
        try:
            return self.module(observations)
        except Exception as error:
            raise ValueError(f"{self.config.kind} gave no logits and values: {error!r}") from error


def users_network(game: Game, config: NetworkConfig) -> Network:
    """What a user's `factory(game, config)` returns, as a network."""
    made = call_named(config.kind, game, config)
    if not isinstance(made, nn.Module) or not list(made.parameters()):
        raise ValueError(f"{config.kind} must return a torch module that has parameters")
    if not isinstance(made, Network):
        return PlainModule(game, config, made)
    if made.game.name != game.name:
        raise ValueError(f"{config.kind} gave a network for {made.game.name}, not {game.name}")
    made.config = config  # Whatever it was built from, this is how to build it again.
    return made


def as_network(module: nn.Module, game: Game) -> Network:
    """`module` itself if it is a network for `game`, or else a wrapper that shares its weights."""
    if not isinstance(module, Network):
        kind = f"python:{type(module).__module__}:{type(module).__name__}"
        return PlainModule(
            game, NetworkConfig.default(game).model_copy(update={"kind": kind}), module
        )
    if module.game.name != game.name:
        raise ValueError(f"this network is for {module.game.name}, and cannot play {game.name}")
    return module


def check_users_network(network: Network) -> None:
    """Refuse a user's network whose outputs are not logits, and values from -1 to 1."""
    if isinstance(network, BuiltInNetwork):
        return
    with not_training(network), one_torch_thread(), seeded_torch(0, network.device):
        check_meaning(network.evaluate, network.game, network.reward, network.config.kind)
        if _ends_in_softmax(network):
            raise probabilities_error(network.config.kind)


def _ends_in_softmax(network: Network) -> bool:
    """Tell a softmax of zeros from constant logits, which give the same numbers until it learns."""
    positions = probe_positions(network.game)[:2]
    logits, _ = network.evaluate(positions)
    if not np.allclose(logits, 1 / network.game.actions):
        return False
    with torch.enable_grad():
        last_operation = network.predict(positions)[0].grad_fn
    return last_operation is not None and last_operation.name().startswith("SoftmaxBackward")
