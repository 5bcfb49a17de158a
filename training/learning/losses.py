"""What losses share: the batch that they are given, and the checks of what they return."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import Network, copy_network, has_side_effects
from ...agents.networks.devices import to_device
from ...core.import_paths import import_named, is_import_path
from ...envs import Positions
from ..config import TrainConfig


@dataclass
class Batch:
    """What any loss is given: one thread's share of a step's batch, on the network's device."""

    config: TrainConfig
    network: Network
    positions: Positions
    heads: dict[str, Tensor] = field(init=False, default_factory=dict)
    """The network's further outputs for `positions`, by name."""

    @property
    def options(self) -> dict[str, Any]:
        """The run's `options` table."""
        return self.config.options

    @cached_property
    def masks(self) -> Tensor:
        """`bool` (positions, actions): the legal moves."""
        return self.tensor(self.positions.masks() != 0)

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array as a tensor on the network's device."""
        return to_device(array, self.network.device)


class Objective:
    """The loss that `name` stands for, or else `default`."""

    def __init__(self, name: str | None, default: Callable[..., Any]) -> None:
        self._name, self._function = name, default if name is None else import_named(name)

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        logits, values, batch.heads = batch.network.predict_all(batch.positions)
        terms = self._function(logits, values, batch)
        if not isinstance(terms, Mapping) or "loss" not in terms:
            found = list(terms) if isinstance(terms, Mapping) else type(terms).__name__
            raise ValueError(f'{self._name} must return a dict with the key "loss", not {found}')
        scalars = {name: self._scalar(name, term, logits.device) for name, term in terms.items()}
        if not scalars["loss"].requires_grad:
            raise ValueError(f'the "loss" of {self._name} has no gradient: it is detached')
        return scalars

    def try_on(self, batch: Batch) -> bool:
        """Find a user's mistakes now, and return whether their code has side effects in training.

        The network is left as it is.
        """
        if self._name is None and not is_import_path(batch.network.config.kind):
            return False
        trial = replace(batch, network=copy_network(batch.network).train())
        return has_side_effects(trial.network, lambda: self(trial)["loss"].backward())

    def _scalar(self, name: str, term: Any, device: torch.device) -> Tensor:
        if isinstance(term, numbers.Real):
            return torch.tensor(float(term), device=device)
        if not isinstance(term, Tensor) or term.numel() != 1:
            found = f"shape {tuple(term.shape)}" if isinstance(term, Tensor) else repr(term)
            raise ValueError(f"{name!r} of {self._name} must be a scalar tensor, not {found}")
        return term.reshape(()).float()
