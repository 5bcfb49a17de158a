"""What `ColourSetNetwork` reads, compiled."""

from typing import NamedTuple

import numpy as np

from ....envs import Game, contract
from ....envs.contract import PLAYER, Rules
from ....envs.jit import routine
from .readers import Reader

# A plane's mean is given up to each of these tops, in each of these units: none and one stand out.
LEVELS = np.array([[127, 3], [1, 1], [2, 2]], np.float32)


class SetTables(NamedTuple):
    views: np.ndarray  # (colours, planes): the planes in the order in which each colour sees them.
    piece_plane: int  # The place there of a colour's own pieces.
    kinds: np.ndarray  # (colours, kinds): each colour's name for each kind.
    cells: np.ndarray  # (places, windows): past a window's end, the cell after the board's last.
    first_kinds: np.ndarray  # (windows,): where the kinds of each one's shape start.


def set_reader(game: Game, tables: SetTables) -> Reader:
    return Reader.of(_read, game, tables)


@routine
def _read(
    rules: Rules,
    tables: SetTables,
    state: np.ndarray,
    observation: np.ndarray,
    numbers: np.ndarray,
    codes: np.ndarray,
) -> int:
    contract.observe(rules, state, state[PLAYER], observation)
    (colours, planes), kinds = tables.views.shape, tables.kinds.shape[1]
    cells, windows = len(observation) // planes, len(tables.first_kinds)
    size = len(numbers) // colours

    counts, means, own = numbers[:kinds], numbers[kinds : kinds + planes], codes[:windows]
    numbers[: kinds + planes] = 0
    for cell in range(cells):
        here, shown = observation[planes * cell :], 0
        for plane in range(planes):
            means[plane] += here[plane]
        for colour in range(colours):
            shown |= int(here[np.uint64(tables.views[colour, tables.piece_plane])] != 0) << colour
        observation[cell] = shown  # Its front has been read, and becomes a set for each cell.
    observation[cells] = 0

    for window in range(windows):
        seen = twice = 0
        for place in range(len(tables.cells)):
            piece = observation[tables.cells[place, window]]
            twice |= seen & piece
            seen |= piece
        own[window] = tables.first_kinds[window] + (seen | int(twice != 0) << colours)
        counts[np.uint64(own[window])] += 1
    for kind in range(kinds):
        counts[kind] = np.sqrt(counts[kind]) / 4

    for colour in range(colours - 1, -1, -1):  # The first block is the source, so it goes last.
        names = tables.kinds[colour]
        block = numbers[size * colour :]
        named = codes[windows * colour :]
        for window in range(windows):
            named[window] = names[np.uint64(own[window])]
        for kind in range(kinds):
            block[np.uint64(names[kind])] = counts[kind]
        for level in range(len(LEVELS) - 1, -1, -1):
            part = block[kinds + planes * level :]
            for plane in range(planes):
                mean = means[np.uint64(tables.views[colour, plane])] / np.float32(cells)
                part[plane] = min(mean, LEVELS[level, 0]) / LEVELS[level, 1]
    return 0
