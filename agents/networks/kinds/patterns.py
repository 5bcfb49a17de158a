"""The network for a game that offers `PatternFeatures`."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ....envs import Game, Positions
from ....envs.game import PatternFeatures
from ..base import ValueHead
from ..compiled.patterns import pattern_evaluators
from ..config import NetworkConfig
from .features import features_of
from .pattern_table import sum_rows
from .twinned import TwinnedNetwork


class DenseTrunk(nn.ModuleList):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(nn.Linear(width, width) for _ in range(blocks))

    def forward(self, hidden: Tensor) -> Tensor:
        for layer in self:
            hidden = hidden + layer(hidden).relu_()
        return hidden


class PatternNetwork(TwinnedNetwork):
    """Sums a learned vector for the state of each pattern, under a few residual layers.

    The flags of each move also go straight to its logit.
    """

    # A flag such as "wins" is worth ten logits, which Adam's small steps would be slow to reach.
    FLAG_SCALE = 16
    input_names = ("numbers", "codes")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.layout = layout = cast(PatternFeatures, game.features)
        self.table = nn.Parameter(0.02 * torch.randn(layout.table_size, config.width))
        self.table.data[0] = 0
        self.board = nn.Linear(layout.move_flags * game.actions, config.width)
        self.trunk = DenseTrunk(config.width, config.blocks)
        self.policy = nn.Linear(config.width, game.actions)
        self.flag_weights = nn.Parameter(torch.zeros(layout.move_flags))
        self.value = ValueHead(config.width, game)
        self._twin_with(pattern_evaluators)

    @property
    def row_table(self) -> Tensor:
        return self.table

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return features_of(positions, (self.board.in_features,), (self.layout.patterns,))

    def forward(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.board(numbers) + sum_rows(self.game, self.table, codes)
        hidden = self.trunk(hidden.relu_())
        flags = numbers.unflatten(1, (self.game.actions, self.layout.move_flags))
        logits = self.policy(hidden) + flags @ (self.FLAG_SCALE * self.flag_weights)
        return logits, self.value(hidden)
