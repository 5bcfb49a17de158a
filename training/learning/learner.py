"""Gradient steps whose batches are shared out among threads, and among the learners of a cluster.

Each share is a fixed part of its batch, so the result does not depend on which thread takes it.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import Network
from ...agents.networks.devices import flushed_denormals
from ...core.threads import Crew
from ..config import TrainConfig
from .losses import Batch, Objective
from .optimiser import Gradients, Optimiser
from .sharing import Sharing

Terms = dict[str, Tensor]


class Lesson(NamedTuple):
    """What an iteration learns from."""

    fetch: Callable[[np.ndarray], Sequence[np.ndarray]]
    """The fields of the examples at some rows. Several threads may call it."""
    steps: Sequence[np.ndarray]
    """The rows of each batch."""

    @staticmethod
    def of(fields: Sequence[np.ndarray], steps: Sequence[np.ndarray]) -> "Lesson":
        return Lesson(lambda rows: [field.take(rows, axis=0) for field in fields], steps)


class Learner:
    """An algorithm subclasses it, to say what its loss is given."""

    def __init__(
        self, network: Network, config: TrainConfig, loss: Callable[..., Any], sharing: Sharing
    ) -> None:
        self.sharing = sharing
        self.network, self.config = network, config
        self.optimiser = Optimiser(network, config.learner)
        self.objective = Objective(config.learner.loss, loss)
        has_side_effects = self.objective.try_on(self.batch(*self.made_up()))
        self.is_pure = not (has_side_effects or list(network.buffers()))
        """Whether it keeps no statistics or activations, and draws no random numbers."""
        self.shares = sharing.learning if self.is_pure and network.device.type == "cpu" else 1
        self.train_mode = True

    def batch(self, *fields: np.ndarray) -> Batch:
        raise NotImplementedError

    def made_up(self) -> Sequence[np.ndarray]:
        """The fields of `TRIAL_POSITIONS` examples, to try a user's code on."""
        raise NotImplementedError

    def learn(
        self,
        lesson: Lesson,
        spent: float,
        crew: Crew,
        pool: Callable[[Sequence[Gradients]], Sequence[Gradients]] = lambda own: own,
    ) -> dict[str, float]:
        """Take the steps, with a fraction `spent` of the budget gone, and return mean losses.

        `pool` turns a step's gradients into those of all of a cluster's learners.
        """
        taken: list[tuple[int, Terms]] = []
        with self.optimiser.learning(spent, crew) as rate:
            self.network.train(self.train_mode)
            for rows in lesson.steps:
                shares = np.array_split(rows, min(self.shares, len(rows)))
                parts = crew.map(partial(self._gradients, lesson, len(rows)), shares)
                self.optimiser.step(*pool([gradients for gradients, _ in parts]))
                taken += [(len(it), terms) for it, (_, terms) in zip(shares, parts, strict=True)]
            if not self.train_mode and list(self.network.buffers()):
                self._update_statistics(lesson)
        return _means(taken) | {"learning_rate": rate}

    @torch.no_grad()
    def _update_statistics(self, lesson: Lesson) -> None:
        """Such as batch norm's, which stand still in `eval` mode."""
        self.network.train()
        for rows in (each for each in lesson.steps if len(each) > 1):
            self.network.predict(self.batch(*lesson.fetch(rows)).positions)

    @flushed_denormals()
    def _gradients(self, lesson: Lesson, size: int, rows: np.ndarray) -> tuple[Gradients, Terms]:
        terms = self.objective(self.batch(*lesson.fetch(rows)))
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
