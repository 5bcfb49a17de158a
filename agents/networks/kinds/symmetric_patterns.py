"""`symmetric_patterns`: a `patterns` network that reads a position under each of its symmetries.

It differs from `patterns` in its first layer, in two ways:

- All the images of a position are looked up in one table. So each example teaches a pattern and its
  mirror image at once, and the table learns from half as many.
- An image's sum is `gated`, so each product has a term for every pair of patterns, such as two
  threats that share a column.

The products of all the images, side by side, go through the trunk. Its torch form comes first, and
then its compiled form.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ....envs import Game, Positions, contract
from ....envs.contract import Rules
from ....envs.jit import routine
from ..config import NetworkConfig
from ..kernels.cache import with_cache
from ..kernels.evaluator import CompiledEvaluator
from ..kernels.layers import CHUNK_ROWS, multiply_halves
from ..parts.built_in import Body, gated
from ..parts.table_network import (
    TableSizes,
    TableWeights,
    TableWorkspace,
    write_outputs,
    write_sums,
)
from .patterns import PatternNetwork


class SymmetricPatternNetwork(PatternNetwork):
    """A pattern network whose first layer has an equal part for each image of a position."""

    # Products grow large in training. Unscaled, one step of the value head could saturate it, and
    # a saturated head has no gradient to recover by.
    HEAD_SCALE = 1 / 16

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the inputs of `patterns`, with an axis for the symmetries after the first."""
        count = len(positions)
        symmetries = self.game.symmetries
        repeated = positions[np.arange(count).repeat(symmetries)]
        images = repeated.transformed(np.tile(np.arange(symmetries), count))
        numbers, codes = super().inputs(images)
        return (
            numbers.reshape(count, symmetries, self.sizes.numbers),
            codes.reshape(count, symmetries, self.sizes.patterns),
        )

    @staticmethod
    def _widths(game: Game, config: NetworkConfig) -> tuple[int, int]:
        products = math.ceil(config.width / game.symmetries)
        return 2 * products, game.symmetries * products

    def _body(self, numbers: Tensor, codes: Tensor) -> Body:
        sums = self._sums(numbers.flatten(0, 1), codes.flatten(0, 1))
        hidden = self.trunk(gated(sums).reshape(-1, self.sizes.trunk_width))
        return self._body_of(self.HEAD_SCALE * hidden, numbers[:, 0])

    def _compiled_form(self, quantise: bool = True) -> Callable[[], CompiledEvaluator]:
        return partial(_make_evaluator, self.game, self._packed_weights(quantise), self.sizes)


class _Workspace(NamedTuple):
    """Room for a chunk of positions."""

    table: TableWorkspace
    images: np.ndarray  # (CHUNK_ROWS, state_size): the positions under one symmetry.
    symmetries: int
    products: int  # How many each image has.


def _make_evaluator(game: Game, weights: TableWeights, sizes: TableSizes) -> CompiledEvaluator:
    workspace = _Workspace(
        table=TableWorkspace.allocate(game, sizes, weights),
        images=np.zeros((CHUNK_ROWS, game.state_size), np.int64),
        symmetries=game.symmetries,
        products=sizes.row_width // 2,
    )
    return with_cache(game, CompiledEvaluator(_evaluate, game.rules, weights, workspace))


@routine
def _evaluate(
    rules: Rules,
    weights: TableWeights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    """Write the logits and values of the states, a chunk of them at a time."""
    for first in range(0, len(states), CHUNK_ROWS):
        end = min(first + CHUNK_ROWS, len(states))
        images = space.images[: end - first]

        # The identity comes last, so that its flags are the ones left for the logits.
        for symmetry in range(space.symmetries - 1, -1, -1):
            for row in range(len(images)):
                contract.transform(rules, states[first + row], symmetry, images[row])
            write_sums(rules, weights, space.table, images)
            for row in range(len(images)):
                products = space.table.hidden[row, symmetry * space.products :]
                multiply_halves(space.table.sums[row], space.products, products)
        write_outputs(rules, weights, space.table, logits[first:end], values[first:end])
    return len(states)
