"""`windows`: a `TableNetwork` of small windows, for any game on a grid.

Both forms find each window's row of the table from the observation, in the same three steps:

1. Each cell gets a digit, which tells what is on it. A plane that is set all over shows no pieces.
2. Each window gets its cells' digits read as one number, modulo its count of states.
3. The count of pieces picks one part of the table for each seat. Where each move adds a piece,
   that tells who moves, which the observation leaves out. An empty window gets row 0.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....envs import Game, Positions, contract
from ....envs.contract import PLAYER, Rules
from ....envs.jit import inline, routine
from ..config import NetworkConfig
from ..grid import MAX_STATES, WindowTable
from ..kernels.readers import Reader, observation_scales
from ..parts.built_in import Body
from ..parts.table_network import TableNetwork, TableSizes


class WindowNetwork(TableNetwork):
    """A table network whose patterns are windows, and whose numbers are the scaled observation."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        windows = WindowTable(game, config.windows)
        sizes = TableSizes(
            rows=windows.size,
            patterns=len(windows.states),
            numbers=game.observation_high.size,
            row_width=config.width,
            trunk_width=config.width,
        )
        super().__init__(game, config, sizes)
        self.windows = windows

        # This matrix (cells, windows) has each cell's place value in each window.
        rows, columns, _ = game.observation_shape
        self._place_values = np.zeros((rows * columns, sizes.patterns))
        np.add.at(self._place_values, (windows.cells, np.arange(sizes.patterns)), windows.powers)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the observations as floats, without scaling them."""
        return (positions.observations().astype(np.float32),)

    def reader(self) -> Reader:
        """Return the compiled counterpart of `_codes`, which also scales the observation."""
        windows = self.windows
        tables = _Tables(
            scales=observation_scales(self.game),
            digits=windows.digits,
            states=windows.states,
            cells=windows.cells.astype(np.uint32),
            powers=windows.powers,
            starts=windows.starts,
            rows_per_turn=windows.rows_per_turn,
        )
        return Reader.of(_read, self.game, tables)

    def _body(self, observations: Tensor) -> Body:
        codes = self._codes(observations)
        scaled = observations / observations.new_tensor(self.game.observation_high.clip(1))
        hidden = self._hidden(scaled.flatten(1), codes)
        return Body(hidden, self.policy(hidden), self.value(hidden))

    def _codes(self, observations: Tensor) -> Tensor:
        """Return each window's row of the table (positions, windows)."""
        windows = self.windows
        constant = observations.new_tensor
        with torch.autocast(observations.device.type, enabled=False):  # These must be exact.
            planes = observations.flatten(1, 2).transpose(1, 2).contiguous()
            shows_pieces = planes.amin(dim=2) == 0
            plane_digits = constant(windows.digits) * shows_pieces
            digits = (planes * plane_digits[:, :, None]).sum(dim=1).clamp(max=MAX_STATES)
            encoded = (digits @ constant(self._place_values)).long()
        contents = encoded % constant(windows.states, dtype=torch.long)

        turn = (digits > 0).sum(dim=1, keepdim=True) % self.game.seats
        starts = turn * windows.rows_per_turn + constant(windows.starts, dtype=torch.long)
        return torch.where(contents > 0, starts + contents, 0)


class _Tables(NamedTuple):
    """The arrays of a `WindowTable`, and the factors that scale the observation."""

    scales: np.ndarray
    digits: np.ndarray
    states: np.ndarray
    cells: np.ndarray
    powers: np.ndarray
    starts: np.ndarray
    rows_per_turn: int


@routine
def _read(
    rules: Rules,
    tables: _Tables,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Write the scaled observation to `numbers`, and each window's row to `codes` (windows,)."""
    contract.observe(rules, state, state[PLAYER], observation)
    cells = len(observation) // len(tables.digits)
    digits = numbers[:cells]  # This is free until the numbers are written.
    pieces = _write_digits(tables, observation, digits)
    _write_codes(tables, digits, pieces % rules.seats, codes)
    for index in range(len(observation)):
        numbers[index] = observation[index] * tables.scales[index]
    return 0


@inline
def _write_digits(tables: _Tables, observation: np.ndarray, digits: np.ndarray) -> int:
    """Write `digits` (cells,) from `observation` (cells * planes,), and count the pieces."""
    planes = len(tables.digits)
    cells = len(digits)
    digits[:] = 0
    for plane in range(planes):
        cells_set = 0
        for cell in range(cells):
            cells_set += observation[np.uint64(planes * cell + plane)] != 0
        digit = np.float32(tables.digits[plane] if cells_set < cells else 0)
        for cell in range(cells):
            digits[cell] += digit * observation[np.uint64(planes * cell + plane)]

    pieces = 0
    for cell in range(cells):
        pieces += digits[cell] != 0
        digits[cell] = min(digits[cell], MAX_STATES)
    return pieces


@inline
def _write_codes(tables: _Tables, digits: np.ndarray, turn: int, codes: np.ndarray) -> None:
    """Write each window's row of the table to `codes` (windows,)."""
    codes[:] = 0
    for place in range(len(tables.cells)):
        cells = tables.cells[place]
        powers = tables.powers[place]
        for window in range(len(codes)):
            codes[window] += powers[window] * np.int64(digits[cells[window]])

    turn_start = turn * tables.rows_per_turn
    for window in range(len(codes)):
        contents = codes[window]
        if contents >= tables.states[window]:  # Most need no division.
            contents %= tables.states[window]
        row = turn_start + tables.starts[window] + contents
        codes[window] = row * (contents != 0)  # A branch here could not be predicted.
