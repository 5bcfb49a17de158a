"""Gradient steps whose batches are shared out among threads, and among the learners of a cluster.

Each share is a fixed part of its batch, so the result does not depend on which thread takes it.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import Network
from ...agents.networks.devices import flushed_denormals, to_device
from ...core.threads import ThreadPool
from ...envs import Positions
from ..config import TrainConfig
from .losses import Batch, Endings, Objective
from .optimiser import Gradients, Optimiser

Terms = dict[str, Tensor]
Fields = Sequence[np.ndarray]
"""Of some examples: their states, a `Batch`'s further fields, and with a user's loss `Endings`."""
Fetch = Callable[[np.ndarray], Fields]
"""The examples at some rows. Several threads may call it."""


class Learner:
    """It minimises `loss`, or the user's, which is first tried on the examples `trial`.

    Args:
        on_policy: Whether the network that learns must be the one that played: without dropout,
            and with batch norm's running statistics.
    """

    def __init__(
        self,
        config: TrainConfig,
        network: Network,
        kind: type[Batch],
        loss: Callable[..., Any],
        trial: Fields,
        threads: int,
        on_policy: bool = False,
    ) -> None:
        self.config, self.network, self._kind = config, network, kind
        self.optimiser = Optimiser(network, config.learner)
        self.objective = Objective(config.learner.loss, loss)
        # Statistics, kept activations and random draws would depend on the order of threads.
        is_pure = not (self.objective.try_on(self.batch(trial)) or list(network.buffers()))
        self.threads = threads if is_pure and network.device.type == "cpu" else 1
        self._train_mode, self._replicas = is_pure or not on_policy, None
        if config.learners_in_use > 1:
            from .distributed import Replicas

            alone = config.model_copy(update={"learners": 1})
            same = {"kind": kind, "loss": loss, "trial": trial, "on_policy": on_policy}
            make = partial(Learner, alone, threads=threads, **same)
            self._replicas = Replicas(config.learners, self.optimiser, make, trial)

    def batch(self, fields: Fields) -> Batch:
        end = -len(Endings._fields) if self.config.learner.loss else len(fields)
        network, (states, *others), endings = self.network, fields[:end], fields[end:]
        positions = Positions(network.game, states)
        tensors = (to_device(each, network.device) for each in others)
        return self._kind(self.config, network, positions, *tensors, _endings=endings)

    def learn(
        self, fetch: Fetch, minibatches: Sequence[np.ndarray], spent: float, pool: ThreadPool
    ) -> dict[str, float]:
        """Take a step for the rows of each minibatch, and return the mean of each loss."""
        if self._replicas:
            return self._replicas.learn(self.take_steps, fetch, minibatches, spent, pool)
        return self.take_steps(fetch, minibatches, spent, pool)

    def take_steps(
        self,
        fetch: Fetch,
        minibatches: Sequence[np.ndarray],
        spent: float,
        pool: ThreadPool,
        all_reduce: Callable[[Sequence[Gradients]], Sequence[Gradients]] = lambda own: own,
    ) -> dict[str, float]:
        taken: list[tuple[int, Terms]] = []
        with self.optimiser.learning(spent, pool) as rate:
            self.network.train(self._train_mode)
            for rows in minibatches:
                shares = np.array_split(rows, min(self.threads, len(rows)))
                parts = pool.map(partial(self._gradients, fetch, len(rows)), shares)
                self.optimiser.step(*all_reduce([gradients for gradients, _ in parts]))
                taken += [(len(it), terms) for it, (_, terms) in zip(shares, parts, strict=True)]
            if not self._train_mode and list(self.network.buffers()):
                self._update_statistics(fetch, minibatches)
        return _means(taken) | {"learning_rate": rate}

    @torch.no_grad()
    def _update_statistics(self, fetch: Fetch, minibatches: Sequence[np.ndarray]) -> None:
        """Such as batch norm's, which stand still in `eval` mode."""
        self.network.train()
        for rows in (each for each in minibatches if len(each) > 1):
            self.network.predict(self.batch(fetch(rows)).positions)

    @flushed_denormals()
    def _gradients(self, fetch: Fetch, size: int, rows: np.ndarray) -> tuple[Gradients, Terms]:
        terms = self.objective(self.batch(fetch(rows)))
        gradients = self.optimiser.gradients(terms["loss"] * (len(rows) / size))
        return gradients, {name: term.detach() for name, term in terms.items()}


def _means(taken: list[tuple[int, Terms]]) -> dict[str, float]:
    """Each term's mean over the examples of the shares that gave it."""
    means = {}
    for name in dict.fromkeys(name for _, terms in taken for name in terms):
        sizes, given = zip(*((n, terms[name]) for n, terms in taken if name in terms), strict=True)
        means[name] = float(np.average(torch.stack(given).tolist(), weights=sizes))
    if not math.isfinite(means["loss"]):
        raise FloatingPointError("the loss is no longer finite")
    return means
