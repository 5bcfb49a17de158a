"""`move_kinds` and `board_kinds`: `BlockNetwork`s for a game that offers `MoveKindFeatures`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ....envs import Game, Positions
from ....envs.game import MoveKindFeatures
from ..config import NetworkConfig
from ..kernels.readers import Reader, features_of, features_reader
from ..parts.block_network import BlockNetwork, BlockSizes
from ..parts.built_in import Body, Outputs
from ..parts.kind_sums import KindSums


class MoveKindNetwork(BlockNetwork):
    """A block network whose numbers and codes are the game's `features`."""

    input_names = ("numbers", "codes")
    layout_name = "features"
    """The attribute of the game that describes them."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        layout: MoveKindFeatures = getattr(game, self.layout_name)
        sizes = BlockSizes(
            blocks=layout.blocks,
            numbers=layout.block_numbers,
            codes=layout.aspects * game.actions // layout.blocks,
            kinds=layout.kinds,
        )
        super().__init__(game, config, sizes)
        self.aspects = layout.aspects

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the numbers (positions, blocks, numbers) and codes (positions, blocks, codes)."""
        numbers, codes = self._numbers_and_codes(positions)
        return numbers, codes.astype(np.int64)

    def reader(self) -> Reader:
        """Return the reader of the game's own features."""
        return features_reader(self.game, self.layout_name)

    def _numbers_and_codes(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        sizes = self.sizes
        return features_of(
            positions, self.layout_name, (sizes.blocks, sizes.numbers), (sizes.blocks, sizes.codes)
        )

    def _body(self, numbers: Tensor, codes: Tensor) -> Body:
        features, code_weights, values = self._weigh(numbers, codes)
        by_aspect = code_weights.unflatten(2, (self.aspects, -1))
        return Body(features, by_aspect.sum(dim=2).flatten(1), values)

    def _outputs(self, positions: Positions) -> Outputs:
        if torch.is_grad_enabled() and self._is_compilable():
            return self.heads(*self._fast_body(positions))
        return super()._outputs(positions)

    def _fast_body(self, positions: Positions) -> Body:
        """Compute `_body` through `KindSums`, whose backward pass is faster on a CPU."""
        numbers, codes = self._numbers_and_codes(positions)
        hidden, values = self._trunk(torch.from_numpy(numbers))
        block_logits: Any = KindSums.apply(
            hidden.flatten(0, 1),
            self.policy.weight,
            self.policy.bias,
            codes.reshape(-1, self.sizes.codes),
            self.game.actions // self.sizes.blocks,
        )
        return Body(hidden.flatten(1), block_logits.view(len(positions), self.game.actions), values)


class BoardKindNetwork(MoveKindNetwork):
    """A block network whose numbers and codes are the game's larger `board_features`."""

    layout_name = "board_features"
