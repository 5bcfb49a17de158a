"""`resnet`: convolutions on the observation, for any game. It has no compiled form."""

from torch import Tensor, nn

from ....envs import Game
from ..base import ValueHead
from ..config import NetworkConfig
from ..parts.built_in import Body, BuiltInNetwork, Heads

HEAD_CHANNELS = 8


class ResNet(BuiltInNetwork):
    """Residual blocks of 3 × 3 convolutions with `width` channels."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        rows, columns, planes = game.observation_shape
        width = config.width
        features = HEAD_CHANNELS * rows * columns
        self.stem = nn.Conv2d(planes, width, 3, padding=1)
        self.blocks = nn.ModuleList(_residual_branch(width) for _ in range(config.blocks))
        self.head = nn.Conv2d(width, HEAD_CHANNELS, 1)
        self.policy = nn.Linear(features, game.actions)
        self.summary = nn.Linear(features, width)
        self.value = ValueHead(width, game)
        self.heads = Heads(features, config.heads)

    def _body(self, observations: Tensor) -> Body:
        channels_first = observations.permute(0, 3, 1, 2)
        hidden = self.stem(channels_first).relu_()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu_()

        features = self.head(hidden).relu_().flatten(1)
        logits = self.policy(features)
        values = self.value(self.summary(features).relu_())
        return Body(features, logits, values)


def _residual_branch(width: int) -> nn.Sequential:
    """Return two convolutions that start by adding little, so a deep stack needs no batch norm."""
    first = nn.Conv2d(width, width, 3, padding=1)
    second = nn.Conv2d(width, width, 3, padding=1)
    nn.init.zeros_(second.weight)
    return nn.Sequential(first, nn.ReLU(), second)
