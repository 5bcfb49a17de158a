"""AdamW on a schedule, as both algorithms use it."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ...agents.networks.base import Network
from ...agents.networks.devices import as_array, flushed_denormals
from ...agents.networks.kinds.pattern_table import RowGradients, gradients_by_row
from ...core.storage import Arrays
from ...core.threads import Crew
from ..config import LearnerConfig
from .table_steps import BETAS, EPSILON, TableSteps

FINAL_RATE_FRACTION = 0.02
_ADAM: dict[str, Any] = {
    "beta1": BETAS[0],
    "beta2": BETAS[1],
    "eps": EPSILON,
    "fused": True,
    "amsgrad": False,
    "maximize": False,
}


class Gradients(NamedTuple):
    dense: Sequence[Tensor | None]
    """For each of the optimiser's parameters."""
    rows: list[RowGradients]
    """What a pattern table has besides."""


class Optimiser:
    """AdamW by the `learner` settings, with a state that goes into a snapshot.

    A pattern table gets a cheaper form of it, with no momentum and one step size for each row.
    """

    def __init__(self, network: nn.Module, config: LearnerConfig) -> None:
        self.network, self.config = network, config
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        self._rate, self._crew = config.learning_rate, None
        self._tables: dict[int, TableSteps] = {}
        self._moments: dict[int, tuple[Tensor, ...]] = {}
        for index, each in enumerate(self.parameters):
            if isinstance(network, Network) and each is network.row_table:
                self._tables[index] = TableSteps(network.game, each)
            else:
                count = each.new_zeros((), dtype=torch.float32)
                self._moments[index] = torch.zeros_like(each), torch.zeros_like(each), count

    @contextmanager
    def learning(self, spent: float, crew: Crew | None = None) -> Iterator[float]:
        """A spell of steps with a fraction `spent` of the budget gone. Yields the learning rate.

        That is constant for the first half of a run, and then falls in a straight line.
        """
        self._rate = self.config.learning_rate * max(FINAL_RATE_FRACTION, min(1, 2 * (1 - spent)))
        self._crew = crew or Crew()
        self.network.train()
        try:
            with flushed_denormals():
                yield self._rate
        finally:
            self._crew = None
            self.network.eval()
            for table in self._tables.values():
                table.decay()
        if not math.isfinite(sum(each.detach().sum() for each in self.parameters)):
            raise FloatingPointError("the loss is no longer finite")

    def minimise(self, loss: Tensor) -> None:
        """Take one step."""
        self.step(self.gradients(loss))

    def gradients(self, loss: Tensor) -> Gradients:
        """Several threads may call this at once."""
        with gradients_by_row(next((each.table for each in self._tables.values()), None)) as rows:
            return Gradients(torch.autograd.grad(loss, self.parameters, allow_unused=True), rows)

    def step(self, *gradients: Gradients) -> None:
        """Follow the sum of one or more results of `gradients`."""
        (dense, rows), rate, decay = self._sum(gradients), self._rate, self.config.weight_decay
        for index, table in self._tables.items():
            table.step(self._crew or Crew(), rows, dense[index], rate, decay)
            if not self._crew:
                table.decay()
        others: list[Any] = [
            (self.parameters[i], dense[i], *each) for i, each in self._moments.items()
        ]
        weights, slopes, momenta, squares, counts = (
            [each[field] for each in others] for field in range(5)
        )
        # The class around this function would hold Python's lock for longer than the step takes.
        with torch.no_grad():
            adamw(
                weights, slopes, momenta, squares, [], counts, lr=rate, weight_decay=decay, **_ADAM
            )

    def total(self, *gradients: Gradients) -> list[Tensor]:
        """Their sum, as a tensor for each parameter."""
        dense, rows = self._sum(gradients)
        tables = {index: each.total(rows, dense[index]) for index, each in self._tables.items()}
        return [cast(Tensor, tables.get(index, each)) for index, each in enumerate(dense)]

    def snapshot(self) -> Arrays:
        """Its names all start with `optimiser/`."""
        return {name: as_array(moment) for name, moment in self._named_moments().items()}

    def restore(self, arrays: Arrays) -> None:
        """Other arrays beside its own are ignored."""
        for name, moment in self._named_moments().items():
            if name in arrays:
                saved = torch.tensor(arrays[name])
                # In version 1 of checkpoints, a table has a mean square for each weight.
                is_wider = saved.numel() > moment.numel()
                moment.copy_((saved.mean(dim=1) if is_wider else saved).reshape(moment.shape))

    def _sum(self, gradients: Sequence[Gradients]) -> Gradients:
        dense: list[Tensor | None] = []
        for index, parameter in enumerate(self.parameters):
            if given := [it for each in gradients if (it := each.dense[index]) is not None]:
                # The fused step takes a gradient to be laid out like its parameter.
                dense.append(functools.reduce(torch.add, given).contiguous())
            else:
                dense.append(None if index in self._tables else torch.zeros_like(parameter))
        return Gradients(dense, [part for each in gradients for part in each.rows])

    def _named_moments(self) -> dict[str, Tensor]:
        tables = {index: (None, each.squares, each.count) for index, each in self._tables.items()}
        return {
            f"optimiser/{index}/{name}": moment
            for index, moments in (self._moments | tables).items()
            for name, moment in zip(("exp_avg", "exp_avg_sq", "step"), moments, strict=True)
            if moment is not None
        }
