"""A table of small windows, for any game on a grid."""

import numpy as np
import torch
from torch import Tensor

from ....envs import Game, Positions
from ..compiled.readers import Reader
from ..compiled.windows import window_reader
from ..config import NetworkConfig
from ..grid import MOST_STATES, WindowTable
from .patterns import TableNetwork


class WindowNetwork(TableNetwork):
    """Its patterns are the contents of windows, and its numbers the scaled observation.

    The count of pieces picks one of a table for each seat. Where each move adds a piece, that tells
    who moves, which the observation leaves out. A plane that is set all over shows no pieces.
    """

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        windows = WindowTable(game, config.windows)
        super().__init__(
            game, config, windows.size, len(windows.states), game.observation_high.size
        )
        self.windows = windows
        self._spelling = np.zeros((game.observation_high[..., 0].size, self.patterns))
        np.add.at(self._spelling, (windows.cells, np.arange(self.patterns)), windows.powers)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return (positions.observations().astype(np.float32),)

    def reader(self) -> Reader:
        return window_reader(self.game, self.windows)

    def _body(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        windows, constant = self.windows, observations.new_tensor
        with torch.autocast(observations.device.type, enabled=False):  # These must be exact.
            planes = observations.flatten(1, 2).transpose(1, 2).contiguous()
            digits = constant(windows.digits) * (planes.amin(dim=2) == 0)
            cells = (planes * digits[:, :, None]).sum(dim=1).clamp(max=MOST_STATES)
            spelled = (cells @ constant(self._spelling)).long()
        codes = spelled % constant(windows.states, dtype=torch.long)
        turn = (cells > 0).sum(dim=1, keepdim=True) % self.game.seats
        first = turn * windows.rows_for_a_turn + constant(windows.starts, dtype=torch.long)
        rows = (first + codes) * (codes > 0)
        scaled = observations / constant(self.game.observation_high.clip(1))
        hidden = self._hidden(scaled.flatten(1), rows)
        return hidden, self.policy(hidden), self.value(hidden)
