"""`colour_sets`: a `BlockNetwork` of the colours in small windows, for games with `colour_planes`.

A block is a colour, which sees itself as colour 0, and the others by how far they come after it.
A window's kind has these bits, from high to low:

    the index of its shape | whether a colour is there twice | one bit for each colour that it shows

A block's codes are the kinds of all windows. Its numbers are the square root of the count of each
kind, over 4, and then the mean of each plane at each of `LEVELS`.
"""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from ....envs import Game, Positions, contract
from ....envs.contract import PLAYER, Rules
from ....envs.jit import inline, routine
from ..config import NetworkConfig
from ..grid import windows_of
from ..kernels.readers import Reader
from ..parts.block_network import BlockNetwork, BlockSizes
from ..parts.built_in import Body

MAX_COLOURS = 7  # A set of them fits an `int8`.

# Each row caps a plane's mean and then divides it, so that none and one stand out from more.
LEVELS = np.array([[127, 3], [1, 1], [2, 2]], np.float32)


class _Tables(NamedTuple):
    plane_orders: np.ndarray  # (colours, planes): the planes as each colour sees them.
    piece_plane: int  # Where in that order a colour's own pieces are.
    kinds_seen: np.ndarray  # (colours, kinds): how each colour sees each of colour 0's kinds.
    cells: np.ndarray  # (places, windows): past a window's end, the cell after the board's last.
    first_kinds: np.ndarray  # (windows,): the first kind of each window's shape.


class ColourSetNetwork(BlockNetwork):
    """A block network in which a move's logit is a sum over the windows through its cell."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        tables = _make_tables(game, config.windows)
        colours, kinds = tables.kinds_seen.shape
        sizes = BlockSizes(
            blocks=colours,
            numbers=kinds + len(LEVELS) * game.observation_shape[2],
            codes=len(tables.first_kinds),
            kinds=kinds,
        )
        super().__init__(game, config, sizes)
        self.tables = tables
        has_cell = (tables.cells[..., None] == np.arange(game.actions // colours)).any(axis=0)
        self.code_to_moves = has_cell.astype(np.float32)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the observations as floats, without scaling them."""
        return (positions.observations().astype(np.float32),)

    def reader(self) -> Reader:
        """Return the kernel that computes the numbers and the codes as `_body` does."""
        return Reader.of(_read, self.game, self.tables)

    def _body(self, observations: Tensor) -> Body:
        planes = observations.flatten(1, 2).transpose(1, 2)  # (positions, planes, cells)
        window_cells = planes.new_tensor(self.code_to_moves)  # (windows, cells)
        kinds = self._window_kinds(planes, window_cells)

        kinds_seen = kinds.new_tensor(self.tables.kinds_seen).expand(kinds.shape[0], -1, -1)
        codes = kinds_seen.gather(2, kinds[:, None].expand(-1, self.sizes.blocks, -1))
        features, window_weights, values = self._weigh(self._numbers(planes, kinds), codes)
        return Body(features, (window_weights @ window_cells).flatten(1), values)

    def _window_kinds(self, planes: Tensor, window_cells: Tensor) -> Tensor:
        """Return each window's kind (positions, windows), as colour 0 sees it."""
        tables = self.tables
        colours = self.sizes.blocks
        piece_planes = tables.plane_orders[:, tables.piece_plane]
        has_piece = planes[:, planes.new_tensor(piece_planes, dtype=torch.long)].sign()
        with torch.autocast(planes.device.type, enabled=False):  # These must be exact.
            pieces = has_piece @ window_cells.T  # (positions, colours, windows)
            colour_bits = planes.new_tensor(2 ** np.arange(colours))[:, None]
            colour_set = (pieces.sign() * colour_bits).sum(dim=1)
            twice = (pieces.amax(dim=1) > 1).to(pieces.dtype)
        return (planes.new_tensor(tables.first_kinds) + 2**colours * twice + colour_set).long()

    def _numbers(self, planes: Tensor, kinds: Tensor) -> Tensor:
        """Return each colour's numbers (positions, colours, numbers)."""
        counts = planes.new_zeros(kinds.shape[0], self.sizes.kinds)
        counts = counts.scatter_add(1, kinds, torch.ones_like(kinds, dtype=planes.dtype))
        kind_orders = kinds.new_tensor(self.tables.kinds_seen.argsort(axis=1))

        means = planes.mean(dim=2)[:, kinds.new_tensor(self.tables.plane_orders)]
        levels = [means.clamp(max=cap) / divisor for cap, divisor in LEVELS.tolist()]
        return torch.cat([counts.sqrt()[:, kind_orders] / 4, *levels], dim=2)


def _make_tables(game: Game, shapes: list[str]) -> _Tables:
    colour_planes = _checked_colour_planes(game)
    colours = colour_planes.shape[1]
    rows, columns, planes = game.observation_shape
    kinds_per_shape = 2 << colours

    plane_orders = np.tile(np.arange(planes), (colours, 1))
    kinds = np.arange(len(shapes) * kinds_per_shape)
    kinds_seen = np.empty((colours, len(kinds)), np.int64)
    for colour in range(colours):
        plane_orders[colour, colour_planes] = np.roll(colour_planes, -colour, axis=1)
        kinds_seen[colour] = _rotate_low_bits(kinds, colours, colour)

    windows = []
    first_kinds = []
    for index, shape in enumerate(shapes):
        for window in windows_of(game, shape):
            windows.append(window)
            first_kinds.append(index * kinds_per_shape)
    cells = np.full((max(map(len, windows)), len(windows)), rows * columns, np.uint32)
    for index, window in enumerate(windows):
        cells[: len(window), index] = window

    return _Tables(
        plane_orders=plane_orders,
        piece_plane=int(colour_planes[0, 0]),
        kinds_seen=kinds_seen,
        cells=cells,
        first_kinds=np.array(first_kinds),
    )


def _checked_colour_planes(game: Game) -> np.ndarray:
    """Return the game's `colour_planes` as an array (groups, colours), if they make sense."""
    colour_planes = np.array(cast(tuple[tuple[int, ...], ...], game.colour_planes))
    colours = colour_planes.shape[1]
    rows, columns, planes = game.observation_shape
    if not (
        2 <= colours <= min(planes, MAX_COLOURS)
        and 0 <= colour_planes.min() <= colour_planes.max() < planes
        and game.actions == colours * rows * columns
    ):
        raise ValueError(
            f"colour_planes must list planes for 2 to {MAX_COLOURS} colours, "
            "each of which has an action for every cell"
        )
    return colour_planes


def _rotate_low_bits(numbers: np.ndarray, bits: int, places: int) -> np.ndarray:
    """Rotate the lowest `bits` of each number down by `places`, and keep its higher bits."""
    mask = (1 << bits) - 1
    low = numbers & mask
    rotated = ((low >> places) | (low << (bits - places))) & mask
    return (numbers & ~mask) | rotated


@routine
def _read(
    rules: Rules,
    tables: _Tables,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Write every colour's block of `numbers` and of `codes`.

    Kernels cannot allocate, so colour 0's blocks serve as scratch space, and are written last.
    """
    contract.observe(rules, state, state[PLAYER], observation)
    colours, planes = tables.plane_orders.shape
    kind_count = tables.kinds_seen.shape[1]
    windows = len(tables.first_kinds)
    cells = len(observation) // planes

    counts = numbers[:kind_count]
    plane_sums = numbers[kind_count : kind_count + planes]
    kinds = codes[:windows]
    _reduce_to_colour_sets(tables, observation, plane_sums)
    _find_kinds(tables, observation, kinds, counts)

    block_size = len(numbers) // colours
    for colour in range(colours - 1, -1, -1):
        kinds_seen = tables.kinds_seen[colour]
        block_codes = codes[windows * colour :]
        for window in range(windows):
            block_codes[window] = kinds_seen[np.uint64(kinds[window])]

        block_numbers = numbers[block_size * colour :]
        for kind in range(kind_count):
            block_numbers[np.uint64(kinds_seen[kind])] = counts[kind]
        _write_levels(plane_sums, cells, tables.plane_orders[colour], block_numbers[kind_count:])
    return 0


@inline
def _reduce_to_colour_sets(
    tables: _Tables, observation: np.ndarray, plane_sums: np.ndarray
) -> None:
    """Sum each plane, and overwrite the front of the observation with each cell's set of colours.

    An empty set follows the last cell's, for the places past the end of a short window.
    """
    colours, planes = tables.plane_orders.shape
    cells = len(observation) // planes
    plane_sums[:] = 0
    for cell in range(cells):
        cell_planes = observation[planes * cell :]
        for plane in range(planes):
            plane_sums[plane] += cell_planes[plane]

        colour_set = 0
        for colour in range(colours):
            piece_plane = np.uint64(tables.plane_orders[colour, tables.piece_plane])
            colour_set |= int(cell_planes[piece_plane] != 0) << colour
        observation[cell] = colour_set
    observation[cells] = 0


@inline
def _find_kinds(
    tables: _Tables, colour_sets: np.ndarray, kinds: np.ndarray, counts: np.ndarray
) -> None:
    """Write each window's kind to `kinds`, and √(its count) / 4 for each kind to `counts`."""
    colours = len(tables.plane_orders)
    counts[:] = 0
    for window in range(len(kinds)):
        once = 0
        twice = 0
        for place in range(len(tables.cells)):
            colour_set = colour_sets[tables.cells[place, window]]
            twice |= once & colour_set
            once |= colour_set
        kinds[window] = tables.first_kinds[window] + ((int(twice != 0) << colours) | once)
        counts[np.uint64(kinds[window])] += 1
    for kind in range(len(counts)):
        counts[kind] = np.sqrt(counts[kind]) / 4


@inline
def _write_levels(
    plane_sums: np.ndarray, cells: int, plane_order: np.ndarray, levels: np.ndarray
) -> None:
    """Write the planes' means at each of `LEVELS`, in one colour's order, to `levels`.

    The first level goes last, since for colour 0 it overwrites `plane_sums`.
    """
    planes = len(plane_order)
    for level in range(len(LEVELS) - 1, -1, -1):
        cap = LEVELS[level, 0]
        divisor = LEVELS[level, 1]
        level_means = levels[planes * level :]
        for plane in range(planes):
            mean = plane_sums[np.uint64(plane_order[plane])] / np.float32(cells)
            level_means[plane] = min(mean, cap) / divisor
