"""Steps for a table of which a batch uses only some rows, at a cost that follows those rows.

This is Adam with no momentum, and with one mean square for a whole row, so a step reads and writes
a third of the memory. A rare row gets steps as large as Adam's add up to.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.compiled.vectors import sum_of_squares
from ...agents.networks.devices import flushed_denormals
from ...agents.networks.kinds.pattern_table import RowGradients, add_row_gradient
from ...core.threads import ThreadPool
from ...envs import Game
from ...envs.contract import Rules
from ...envs.jit import entry

BETAS, EPSILON = (0.9, 0.999), 1e-8


class TableSteps:
    def __init__(self, game: Game, table: Tensor) -> None:
        self.game, self.table = game, table
        self.squares, self.count = table.new_zeros(len(table), 1), torch.zeros(())
        self._shrink = 1.0

    def step(
        self,
        pool: ThreadPool,
        rows: list[RowGradients],
        dense: Tensor | None,
        rate: float,
        decay: float,
    ) -> None:
        """Follow the sum of both gradients. The weight decay is left for `decay`."""
        self._shrink *= 1 - rate * decay
        correction = (1 - BETAS[1] ** self.count.add_(1).item()) ** 0.5
        size, epsilon, table = rate * correction, EPSILON * correction, self.table.detach()
        if dense is not None or not rows:
            dense = self.total(rows, dense)
            self.squares.lerp_(dense.square().mean(dim=1, keepdim=True), 1 - BETAS[1])
            table.addcdiv_(dense, self.squares.sqrt() + epsilon, value=-size)
            return
        arrays = table.numpy(), self.squares.numpy(), RowGradients.join(rows)
        update = partial(_update, self.game.rules, *arrays, size, epsilon)

        @flushed_denormals()
        def visit(run: int) -> None:
            first, end = len(table) * run // len(rows), len(table) * (run + 1) // len(rows)
            update(first, end, np.zeros(table.shape[1], np.float32))

        pool.map(visit, range(len(rows)))

    def total(self, rows: list[RowGradients], dense: Tensor | None) -> Tensor:
        total = torch.zeros_like(self.table) if dense is None else dense.clone()
        return RowGradients.join(rows).add_to(self.game, total) if rows else total

    def decay(self) -> None:
        """Apply the weight decay of all steps since the last call."""
        self.table.detach().mul_(self._shrink)
        self._shrink = 1.0


@entry
def _update(
    rules: Rules,
    table: np.ndarray,
    squares: np.ndarray,
    rows: RowGradients,
    size: float,
    epsilon: float,
    first: int,
    end: int,
    gradient: np.ndarray,
) -> None:
    """Step a run of `table` (rows, width). `gradient` (width,) is scratch space of zeros."""
    for row in range(max(1, first), end):
        squares[row, 0] *= BETAS[1]
        if add_row_gradient(rows, row, gradient):
            squares[row, 0] += (1 - BETAS[1]) * sum_of_squares(gradient) / len(gradient)
            factor, weights = np.float32(size / (np.sqrt(squares[row, 0]) + epsilon)), table[row]
            for column in range(len(gradient)):
                weights[column] -= factor * gradient[column]
                gradient[column] = 0
