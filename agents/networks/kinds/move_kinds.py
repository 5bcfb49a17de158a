"""Networks for actions in like blocks, and the one for a game that offers `MoveKindFeatures`."""

import numpy as np
from torch import Tensor, nn

from ....envs import Game, Positions
from ....envs.game import MoveKindFeatures
from ..base import ValueHead
from ..compiled.move_kinds import move_kind_evaluators
from ..compiled.readers import Reader, read_features
from ..config import NetworkConfig
from .compilable import CompilableNetwork
from .features import features_of
from .heads import Heads, Outputs


class BlockNetwork(CompilableNetwork):
    """Treats all blocks of actions alike: from a block's numbers, it weighs every kind of code.

    A move's logit is a sum of such weights, so a lesson about one move holds for all like it.
    """

    spread: np.ndarray | None = None
    """(codes, actions) of a block: 1 where a code counts for a move. By default, by aspects."""

    def __init__(
        self, game: Game, config: NetworkConfig, blocks: int, numbers: int, codes: int, kinds: int
    ) -> None:
        super().__init__(game, config)
        self.numbers_shape, self.codes_shape = (blocks, numbers), (blocks, codes)
        width = config.width
        self.embed = nn.Linear(numbers, width)
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.shared = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.policy = nn.Linear(width, kinds)
        self.summary = nn.Linear(width, width)
        self.value = ValueHead(width, game)
        self.heads = Heads(blocks * width, config.heads)
        self._compile_with(move_kind_evaluators)

    def _weigh(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features of all blocks, the weight of each of `codes`, and the values."""
        hidden = self.embed(numbers).relu_()
        for own, shared in zip(self.own, self.shared, strict=True):
            hidden = hidden + (own(hidden) + shared(hidden.mean(dim=1, keepdim=True))).relu_()
        by_kind: Tensor = self.policy(hidden)
        weights = by_kind.gather(2, codes)
        return hidden.flatten(1), weights, self.value(self.summary(hidden.mean(dim=1)).relu_())


class MoveKindNetwork(BlockNetwork):
    """Its numbers and codes are the game's `features`."""

    input_names = ("numbers", "codes")
    layout_name = "features"

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        layout: MoveKindFeatures = getattr(game, self.layout_name)
        codes = layout.aspects * game.actions // layout.blocks
        super().__init__(game, config, layout.blocks, layout.block_numbers, codes, layout.kinds)
        self.aspects = layout.aspects

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return features_of(positions, self.numbers_shape, self.codes_shape)

    def reader(self) -> Reader:
        return Reader.of(read_features, self.game)

    def forward(self, numbers: Tensor, codes: Tensor) -> Outputs:
        features, weights, values = self._weigh(numbers, codes)
        logits = weights.unflatten(2, (self.aspects, -1)).sum(dim=2).flatten(1)
        return self.heads(features, logits, values)


class BoardKindNetwork(MoveKindNetwork):
    layout_name = "board_features"
