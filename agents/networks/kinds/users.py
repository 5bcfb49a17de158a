"""Users' own networks."""

from typing import Any

from torch import Tensor, nn

from ....core.import_paths import call_named
from ....envs import Game
from ..base import Network
from ..config import NetworkConfig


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
