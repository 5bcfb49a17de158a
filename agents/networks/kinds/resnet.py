"""Convolutions on the observation, for any game."""

from torch import Tensor, nn

from ....envs import Game
from ..base import ValueHead
from ..config import NetworkConfig
from .heads import BuiltInNetwork, Heads


class ResNet(BuiltInNetwork):
    """Residual 3 × 3 convolutions with `width` channels.

    Each block starts as the identity, which keeps a deep stack trainable without batch norm.
    """

    HEAD_CHANNELS = 8

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        rows, columns, planes = game.observation_shape
        width, flat = config.width, self.HEAD_CHANNELS * rows * columns
        self.stem = nn.Conv2d(planes, width, 3, padding=1)
        self.blocks = nn.ModuleList()
        for _ in range(config.blocks):
            first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
            nn.init.zeros_(second.weight)
            self.blocks.append(nn.Sequential(first, nn.ReLU(), second))
        self.head = nn.Conv2d(width, self.HEAD_CHANNELS, 1)
        self.policy = nn.Linear(flat, game.actions)
        self.summary = nn.Linear(flat, width)
        self.value = ValueHead(width, game)
        self.heads = Heads(flat, config.heads)

    def _body(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden = self.stem(observations.permute(0, 3, 1, 2)).relu_()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu_()
        flat = self.head(hidden).relu_().flatten(1)
        return flat, self.policy(flat), self.value(self.summary(flat).relu_())
