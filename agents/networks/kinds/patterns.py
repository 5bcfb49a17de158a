"""Networks around a table of patterns, and the one for a game that offers `PatternFeatures`."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ....envs import Game, Positions
from ....envs.game import PatternFeatures
from ..base import ValueHead
from ..compiled.patterns import pattern_evaluators
from ..compiled.readers import Reader, features_of, features_reader
from ..config import NetworkConfig
from .compilable import CompilableNetwork
from .heads import Heads
from .pattern_table import sum_rows


class DenseTrunk(nn.ModuleList):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(nn.Linear(width, width) for _ in range(blocks))

    def forward(self, hidden: Tensor) -> Tensor:
        for layer in self:
            hidden = hidden + layer(hidden).relu_()
        return hidden


class TableNetwork(CompilableNetwork):
    """Sums a learned vector for the state of each pattern, under a few residual layers."""

    def __init__(
        self, game: Game, config: NetworkConfig, rows: int, patterns: int, numbers: int
    ) -> None:
        super().__init__(game, config)
        self.patterns = patterns
        self.table = nn.Parameter(torch.empty(rows, config.width))
        if not self.table.is_meta:  # There, any arithmetic takes a second to import.
            self.table.data.normal_().mul_(0.02)[0] = 0
        self.board = nn.Linear(numbers, config.width)
        self.trunk = DenseTrunk(config.width, config.blocks)
        self.policy = nn.Linear(config.width, game.actions)
        self.value = ValueHead(config.width, game)
        self.heads = Heads(config.width, config.heads)
        self._compile_with(pattern_evaluators)

    @property
    def row_table(self) -> Tensor:
        return self.table

    def flag_logits(self) -> Tensor:
        """(move_flags,): what each of a move's numbers adds straight to its logit."""
        return torch.empty(0)

    def _hidden(self, numbers: Tensor, codes: Tensor) -> Tensor:
        hidden = self.board(numbers) + sum_rows(self.game, self.table, codes)
        return self.trunk(hidden.relu_())


class PatternNetwork(TableNetwork):
    """Its patterns are the game's, and its numbers the flags of each move."""

    # A flag such as "wins" is worth ten logits, which Adam's small steps would be slow to reach.
    FLAG_SCALE = 16
    input_names = ("numbers", "codes")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        layout = cast(PatternFeatures, game.features)
        numbers = layout.move_flags * game.actions
        super().__init__(game, config, layout.table_size, layout.patterns, numbers)
        self.flag_weights = nn.Parameter(torch.zeros(layout.move_flags))
        self._compile_with(pattern_evaluators)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        numbers, codes = features_of(positions, (self.board.in_features,), (self.patterns,))
        return numbers, codes.astype(np.int64)

    def reader(self) -> Reader:
        return features_reader(self.game)

    def flag_logits(self) -> Tensor:
        return self.FLAG_SCALE * self.flag_weights

    def _body(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden = self._hidden(numbers, codes)
        logits, values = self.policy(hidden), self.value(hidden)
        flags = numbers.unflatten(1, (self.game.actions, -1)) @ self.flag_logits()
        return hidden, logits + flags, values
