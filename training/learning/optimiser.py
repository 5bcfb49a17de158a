"""AdamW or Muon on a schedule, as both algorithms use it."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ...agents.networks.base import Network
from ...agents.networks.devices import as_array, flushed_denormals
from ...agents.networks.kinds.pattern_table import RowGradients, gradients_by_row
from ...core.storage import Arrays, prefixed, section
from ...core.threads import ThreadPool
from ..config import LearnerConfig
from ..migrations.checkpoints import upgrade_optimiser_state
from .average import WeightAverage
from .hidden_layers import hidden_weights, probe_hidden_weights
from .muon import is_large_matrix, muon_step
from .table_steps import BETAS, EPSILON, TableSteps

FINAL_RATE_FRACTION = 0.02
_ADAM: dict[str, Any] = {
    "beta1": BETAS[0],
    "beta2": BETAS[1],
    "eps": EPSILON,
    "amsgrad": False,
    "maximize": False,
}


class Gradients(NamedTuple):
    dense: Sequence[Tensor | None]
    """For each trainable parameter."""
    rows: list[RowGradients]
    """What a pattern table has besides."""


class Optimiser:
    """AdamW or Muon by the `learner` settings, with a state that goes into a snapshot.

    A pattern table gets a cheaper form of Adam, with no momentum and one step size for each row.
    """

    def __init__(self, network: nn.Module, config: LearnerConfig) -> None:
        self.network, self.config = network, config
        self.parameters: dict[str, Tensor] = dict(network.named_parameters())
        self._rate, self._pool = config.learning_rate, None
        self._weight_decay = config.weight_decay
        self._tables = {
            name: TableSteps(network.game, each)
            for name, each in self.parameters.items()
            if isinstance(network, Network) and each is network.row_table
        }
        self._moments: dict[str, tuple[Tensor, ...]] = {}
        self._momenta: dict[str, Tensor] = {}
        self._average = WeightAverage(network, config.average) if config.average else None

        self._for_muon: set[str] = set()
        self._finds_layers_in_loss = False
        if config.optimiser == "muon":
            if config.muon_weights == "matrices":
                self._for_muon = {name for name, it in self.parameters.items() if it.dim() == 2}
            elif isinstance(network, Network):
                self._for_muon = probe_hidden_weights(network)
            else:
                self._finds_layers_in_loss = True

    @contextmanager
    def learning(self, spent: float, pool: ThreadPool | None = None) -> Iterator[float]:
        """A spell of steps with a fraction `spent` of the budget gone. Yields the learning rate.

        That is constant for the first half of a run, and then falls in a straight line.
        """
        self._rate = self.config.learning_rate * max(FINAL_RATE_FRACTION, min(1, 2 * (1 - spent)))
        self._pool = pool or ThreadPool()
        self.network.train()
        try:
            with flushed_denormals():
                yield self._rate
        finally:
            self._pool = None
            self.network.eval()
            for table in self._tables.values():
                table.decay()
        if not math.isfinite(sum(each.detach().sum() for each in self.trainable().values())):
            raise FloatingPointError("the loss is no longer finite")

    def trainable(self) -> dict[str, Tensor]:
        """The parameters that are not frozen just now."""
        return {name: each for name, each in self.parameters.items() if each.requires_grad}

    def minimise(self, loss: Tensor) -> None:
        """Take one step."""
        self.step(self.gradients(loss))

    def gradients(self, loss: Tensor) -> Gradients:
        """Several threads may call this at once."""
        if self._finds_layers_in_loss:
            self._for_muon |= hidden_weights(self.network, [loss])
        with gradients_by_row(next((each.table for each in self._tables.values()), None)) as rows:
            trainable = [*self.trainable().values()]
            return Gradients(torch.autograd.grad(loss, trainable, allow_unused=True), rows)

    def step(self, *gradients: Gradients) -> None:
        """Follow the sum of one or more results of `gradients`."""
        (dense, rows), rate, decay = self._sum(gradients), self._rate, self._weight_decay
        for name, table in self._tables.items():
            if table.table.requires_grad:
                table.step(self._pool or ThreadPool(), rows, dense.pop(name, None), rate, decay)
            if not self._pool:
                table.decay()
        for name in [*dense]:
            matrix = self.parameters[name]
            if name in self._for_muon and is_large_matrix(matrix):
                self._moments.pop(name, None)
                if name not in self._momenta:
                    self._momenta[name] = torch.zeros_like(matrix)
                muon_step(matrix, dense.pop(name), self._momenta[name], rate, decay)
            else:
                self._momenta.pop(name, None)
        weights = [self.parameters[name] for name in dense]
        moments = [*map(self._moments_of, dense)]
        momenta, squares, counts = ([each[field] for each in moments] for field in range(3))
        # The fused step walks through memory, so every tensor must have the usual layout.
        fused = all(each.is_contiguous() for each in weights)
        # The class around this function would hold Python's lock for longer than the step takes.
        with torch.no_grad():
            state = weights, [*dense.values()], momenta, squares, [], counts
            adamw(*state, lr=rate, weight_decay=decay, fused=fused, **_ADAM)
        if self._average:
            self._average.update()

    def total(self, *gradients: Gradients) -> list[Tensor]:
        """Their sum, as a tensor for each trainable parameter."""
        dense, rows = self._sum(gradients)
        dense |= {name: each.total(rows, dense.get(name)) for name, each in self._tables.items()}
        return [
            dense[name] if name in dense else torch.zeros_like(each)
            for name, each in self.trainable().items()
        ]

    def snapshot(self) -> Arrays:
        """Its names all start with `optimiser/`."""
        arrays = prefixed("optimiser/average", self._average.snapshot() if self._average else {})
        for name, momentum in self._momenta.items():
            arrays[f"optimiser/{name}:momentum"] = as_array(momentum)
        return arrays | {
            f"optimiser/{name}:{kind}": as_array(moment)
            for name in (*self._tables, *self._moments)
            for kind, moment in self._moments_by_kind(name).items()
        }

    def restore(self, arrays: Arrays) -> None:
        """Moments follow their parameter's name. Other arrays beside its own are ignored."""
        own = section("optimiser", arrays)
        own |= self._from_numbers(own)
        own = upgrade_optimiser_state(own)
        self._moments = {}
        self._momenta = {
            name: torch.empty_like(weights).copy_(torch.tensor(own[f"{name}:momentum"]))
            for name, weights in self.parameters.items()
            if f"{name}:momentum" in own
        }
        if self._average:
            self._average.restore(section("average", own))
        for name in (each for each in self.parameters if f"{each}:step" in own):
            for kind, moment in self._moments_by_kind(name).items():
                saved = torch.tensor(own[f"{name}:{kind}"])
                # In version 1 of checkpoints, a table has a mean square for each weight.
                is_wider = saved.numel() > moment.numel()
                moment.copy_((saved.mean(dim=1) if is_wider else saved).reshape(moment.shape))

    def _from_numbers(self, own: Arrays) -> Arrays:
        """Up to version 2, checkpoints number what was trainable. Empty if that has changed."""
        found = {}
        for number, (name, weights) in enumerate(self.trainable().items()):
            shapes = [weights.shape] + [(*weights.shape[:1], 1)] * (name in self._tables)
            if np.shape(own.get(f"{number}/exp_avg_sq", [])) not in shapes:
                return {}
            found |= {f"{name}:{kind}": it for kind, it in section(str(number), own).items()}
        return {} if f"{len(self.trainable())}/step" in own else found

    def _sum(self, gradients: Sequence[Gradients]) -> tuple[dict[str, Tensor], list[RowGradients]]:
        """As in torch, a parameter that the loss did not use has no gradient, and takes no step."""
        dense = {}
        for name, *parts in zip(self.trainable(), *(it.dense for it in gradients), strict=True):
            if given := [each.to_dense() for each in parts if each is not None]:
                dense[name] = functools.reduce(torch.add, given).contiguous()
        return dense, [part for each in gradients for part in each.rows]

    def _moments_of(self, name: str) -> tuple[Tensor, ...]:
        if name not in self._moments:
            weights = self.parameters[name]
            count = weights.new_zeros((), dtype=torch.float32)
            self._moments[name] = torch.zeros_like(weights), torch.zeros_like(weights), count
        return self._moments[name]

    def _moments_by_kind(self, name: str) -> dict[str, Tensor]:
        if table := self._tables.get(name):
            return {"exp_avg_sq": table.squares, "step": table.count}
        return dict(zip(("exp_avg", "exp_avg_sq", "step"), self._moments_of(name), strict=True))
