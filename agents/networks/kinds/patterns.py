"""`patterns`: a `TableNetwork` for a game that offers `PatternFeatures`."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ....envs import Game, Positions
from ....envs.game import PatternFeatures
from ..config import NetworkConfig
from ..kernels.readers import Reader, features_of, features_reader
from ..parts.built_in import Body
from ..parts.table_network import TableNetwork, TableSizes

# A flag such as "wins" is worth ten logits, which Adam's small steps would be slow to reach.
FLAG_SCALE = 16


class PatternNetwork(TableNetwork):
    """A table network whose patterns are the game's, and whose numbers are each move's flags."""

    input_names = ("numbers", "codes")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        layout = cast(PatternFeatures, game.features)
        row_width, trunk_width = self._widths(game, config)
        sizes = TableSizes(
            rows=layout.table_size,
            patterns=layout.patterns,
            numbers=layout.move_flags * game.actions,
            row_width=row_width,
            trunk_width=trunk_width,
        )
        super().__init__(game, config, sizes)
        self.flag_weights = nn.Parameter(torch.zeros(layout.move_flags))
        self._record_structure()

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the numbers (positions, actions * flags) and the codes (positions, patterns)."""
        sizes = self.sizes
        numbers, codes = features_of(positions, "features", (sizes.numbers,), (sizes.patterns,))
        return numbers, codes.astype(np.int64)

    def reader(self) -> Reader:
        """Return the reader of the game's own features."""
        return features_reader(self.game, "features")

    def flag_logits(self) -> Tensor:
        """Return what each of a move's flags adds straight to its logit."""
        return FLAG_SCALE * self.flag_weights

    @staticmethod
    def _widths(game: Game, config: NetworkConfig) -> tuple[int, int]:
        """Return the width of the table's rows, and that of the trunk."""
        return config.width, config.width

    def _body(self, numbers: Tensor, codes: Tensor) -> Body:
        return self._body_of(self._hidden(numbers, codes), numbers)

    def _body_of(self, hidden: Tensor, numbers: Tensor) -> Body:
        """Return the outputs, given the last hidden layer and the flags of the moves."""
        logits = self.policy(hidden)
        values = self.value(hidden)
        flags = numbers.unflatten(1, (self.game.actions, -1))
        return Body(hidden, logits + flags @ self.flag_logits(), values)
