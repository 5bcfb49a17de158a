"""Sets of colours in small windows, for a game that names its `colour_planes`."""

from typing import cast

import numpy as np
import torch
from torch import Tensor

from ....envs import Game, Positions
from ..compiled.colour_sets import LEVELS, SetTables, set_reader
from ..compiled.readers import Reader
from ..config import NetworkConfig
from ..grid import windows_of
from .move_kinds import BlockNetwork

MOST_COLOURS = 7  # A set of them fits an `int8`.


class ColourSetNetwork(BlockNetwork):
    """A block is a colour, which names the others by how far they come after it.

    A window's kind is its shape, the set of colours that it shows, and whether one is there twice.
    A block's numbers count the windows of each kind, and give the mean of each plane. A move's
    logit is the sum over the windows through its cell.
    """

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        tables = set_tables(game, config.windows)
        (colours, kinds), windows = tables.kinds.shape, len(tables.first_kinds)
        numbers = kinds + len(LEVELS) * game.observation_shape[2]
        super().__init__(game, config, colours, numbers, windows, kinds)
        self.tables = tables
        is_in = tables.cells[..., None] == np.arange(game.actions // colours)
        self.spread = is_in.any(axis=0).astype(np.float32)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return (positions.observations().astype(np.float32),)

    def reader(self) -> Reader:
        return set_reader(self.game, self.tables)

    def _body(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        tables, device = self.tables, observations.device
        colours, kinds = tables.kinds.shape
        arrays = self.spread, tables.kinds, tables.kinds.argsort(axis=1), tables.views
        spread, names, named_by, views = (torch.tensor(each, device=device) for each in arrays)
        planes = observations.flatten(1, 2).transpose(1, 2)
        with torch.autocast(device.type, enabled=False):  # These must be exact.
            pieces = planes[:, views[:, tables.piece_plane]].sign() @ spread.T
            bits = observations.new_tensor(2 ** np.arange(colours))[:, None]
            twice = (pieces.amax(dim=1) > 1).to(pieces.dtype)
            codes = (pieces.sign() * bits).sum(dim=1) + 2**colours * twice
        codes = (codes + observations.new_tensor(tables.first_kinds)).long()
        counts = observations.new_zeros(codes.shape[0], kinds)
        counts = counts.scatter_add(1, codes, torch.ones_like(pieces[:, 0]))
        means = planes.mean(dim=2)[:, views]
        levels = [means.clamp(max=top) / unit for top, unit in LEVELS.tolist()]
        numbers = torch.cat([counts.sqrt()[:, named_by] / 4, *levels], dim=2)
        named = names.expand(codes.shape[0], -1, -1).gather(
            2, codes[:, None].expand(-1, colours, -1)
        )
        features, weights, values = self._weigh(numbers, named)
        return features, (weights @ spread).flatten(1), values


def set_tables(game: Game, shapes: list[str]) -> SetTables:
    coloured = np.array(cast(tuple[tuple[int, ...], ...], game.colour_planes))
    (rows, columns, planes), colours = game.observation_shape, coloured.shape[1]
    fits = (
        game.actions == colours * rows * columns and 0 <= coloured.min() <= coloured.max() < planes
    )
    if not (fits and 2 <= colours <= min(planes, MOST_COLOURS)):
        raise ValueError(
            f"colour_planes must list planes for 2 to {MOST_COLOURS} colours, "
            "each of which has an action for every cell"
        )
    views = np.tile(np.arange(planes), (colours, 1))
    twice, sets = np.divmod(np.arange(2 * len(shapes) << colours), 1 << colours)
    kinds = np.empty((colours, len(sets)), np.int64)
    for colour in range(colours):
        views[colour, coloured] = np.roll(coloured, -colour, axis=1)
        kinds[colour] = twice << colours | (sets | sets << colours) >> colour & (1 << colours) - 1
    windows = [(index, it) for index, shape in enumerate(shapes) for it in windows_of(game, shape)]
    cells = np.full((max(len(it) for _, it in windows), len(windows)), rows * columns, np.uint32)
    for number, (_, window) in enumerate(windows):
        cells[: len(window), number] = window
    first_kinds = np.array([2 * index << colours for index, _ in windows])
    return SetTables(views, int(coloured[0, 0]), kinds, cells, first_kinds)
