"""Dense layers on the observation, for any game."""

from torch import Tensor, nn

from ....envs import Game
from ..base import ValueHead
from ..compiled.mlp import mlp_evaluators
from ..config import NetworkConfig
from .compilable import CompilableNetwork
from .heads import Heads


class MLP(CompilableNetwork):
    """Plain dense layers: one from the observation, then `blocks` more."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        sizes = [game.observation_high.size] + [config.width] * config.blocks
        self.layers = nn.ModuleList(nn.Linear(size, config.width) for size in sizes)
        self.policy = nn.Linear(config.width, game.actions)
        self.value = ValueHead(config.width, game)
        self.heads = Heads(config.width, config.heads)
        self._compile_with(mlp_evaluators)

    def _body(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden = observations.flatten(1)
        for layer in self.layers:
            hidden = layer(hidden).relu_()
        return hidden, self.policy(hidden), self.value(hidden)
