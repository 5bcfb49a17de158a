"""Dense layers on the observation, for any game."""

from collections.abc import Callable

from torch import Tensor, nn

from ....envs import Game
from ..base import Evaluate, Network, ValueHead
from ..compiled.mlp import mlp_evaluators
from ..config import NetworkConfig


class MLP(Network):
    """Plain dense layers: one from the observation, then `blocks` more."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        sizes = [game.observation_high.size] + [config.width] * config.blocks
        self.layers = nn.ModuleList(nn.Linear(size, config.width) for size in sizes)
        self.policy = nn.Linear(config.width, game.actions)
        self.value = ValueHead(config.width, game)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = observations.flatten(1)
        for layer in self.layers:
            hidden = layer(hidden).relu_()
        return self.policy(hidden), self.value(hidden)

    def evaluators(self) -> Callable[[], Evaluate]:
        return mlp_evaluators(self) if self.can_be_compiled else super().evaluators()
