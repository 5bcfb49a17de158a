"""The network for a game that offers `MoveKindFeatures`."""

from typing import cast

import numpy as np
from torch import Tensor, nn

from ....envs import Game, Positions
from ....envs.game import MoveKindFeatures
from ..base import ValueHead
from ..compiled.move_kinds import move_kind_evaluators
from ..config import NetworkConfig
from .features import features_of
from .twinned import TwinnedNetwork


class MoveKindNetwork(TwinnedNetwork):
    """Treats all blocks of actions alike, and gives each a logit for every kind of move.

    A move's logit is the sum over its kinds, so a lesson about one move holds for all like it.
    """

    input_names = ("numbers", "codes")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.layout = layout = cast(MoveKindFeatures, game.features)
        width = config.width
        self.embed = nn.Linear(layout.block_numbers, width)
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.shared = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.policy = nn.Linear(width, layout.kinds)
        self.summary = nn.Linear(width, width)
        self.value = ValueHead(width, game)
        self._twin_with(move_kind_evaluators)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        layout = self.layout
        codes = layout.aspects * self.game.actions // layout.blocks
        return features_of(positions, (layout.blocks, layout.block_numbers), (layout.blocks, codes))

    def forward(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.embed(numbers).relu_()
        for own, shared in zip(self.own, self.shared, strict=True):
            hidden = hidden + (own(hidden) + shared(hidden.mean(dim=1, keepdim=True))).relu_()
        by_kind: Tensor = self.policy(hidden)
        first, *others = by_kind.gather(2, codes).chunk(self.layout.aspects, dim=2)
        values = self.value(self.summary(hidden.mean(dim=1)).relu_())
        return sum(others, start=first).flatten(1), values
