"""Networks for actions in like blocks, and the one for a game that offers `MoveKindFeatures`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ....envs import Game, Positions
from ....envs.game import MoveKindFeatures
from ..base import ValueHead
from ..compiled.move_kinds import move_kind_evaluators
from ..compiled.readers import Reader, features_of, features_reader
from ..config import NetworkConfig
from .compilable import CompilableNetwork
from .heads import Heads, Outputs
from .kind_sums import KindSums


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
        hidden, values = self._trunk(numbers)
        return hidden.flatten(1), self.policy(hidden).gather(2, codes), values

    def _trunk(self, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """The features (positions, blocks, width), and the values."""
        hidden = self.embed(numbers).relu_()
        share = 1 / hidden.shape[1]
        for own, shared in zip(self.own, self.shared, strict=True):
            hidden = (
                hidden + (own(hidden) + shared(hidden.sum(dim=1, keepdim=True) * share)).relu_()
            )
        return hidden, self.value(self.summary(hidden.sum(dim=1) * share).relu_())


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
        numbers, codes = features_of(positions, self.numbers_shape, self.codes_shape)
        return numbers, codes.astype(np.int64)

    def reader(self) -> Reader:
        return features_reader(self.game)

    def _body(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self._by_kinds(numbers, codes)

    def _outputs(self, positions: Positions) -> Outputs:
        if not (torch.is_grad_enabled() and self._is_compilable()):
            return super()._outputs(positions)
        return self.heads(*self._by_kinds_on_a_cpu(positions))

    def _by_kinds(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features, logits and values."""
        features, weights, values = self._weigh(numbers, codes)
        return features, weights.unflatten(2, (self.aspects, -1)).sum(dim=2).flatten(1), values

    def _by_kinds_on_a_cpu(self, positions: Positions) -> tuple[Tensor, Tensor, Tensor]:
        numbers, codes = features_of(positions, self.numbers_shape, self.codes_shape)
        hidden, values = self._trunk(torch.from_numpy(numbers))
        layer, size = (self.policy.weight, self.policy.bias), self.game.actions // codes.shape[1]
        by_row = codes.reshape(-1, codes.shape[2])
        logits: Any = KindSums.apply(hidden.flatten(0, 1), *layer, by_row, size, self.game)
        return hidden.flatten(1), logits.view(len(positions), self.game.actions), values


class BoardKindNetwork(MoveKindNetwork):
    layout_name = "board_features"
