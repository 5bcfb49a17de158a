"""What losses share: the batch that they are given, and the checks of what they return."""

import numbers
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import Network, copy_network, has_side_effects
from ...agents.networks.devices import to_device
from ...core.checks import unknown
from ...core.import_paths import import_named, is_import_path, users_line
from ...envs import Positions
from ...envs.contract import OVER
from ..config import TrainConfig


class Endings(NamedTuple):
    """What followed each example. They are kept only for a user's loss."""

    final_states: np.ndarray  # (examples, state_size)
    next_actions: np.ndarray  # (examples,)

    @staticmethod
    def of(games: Any) -> "Endings":
        """Of `Trajectories`."""
        return Endings(games.final_positions.states[games.game_numbers], games.next_actions)


class _AdviceError(ValueError):
    """It says all that the user needs, without a traceback."""


class _Heads(dict[str, Tensor]):
    def __missing__(self, name: str) -> Tensor:
        raise _AdviceError(f"{unknown('head', name, self)}. To add it: network.heads.{name}=SIZE")


@dataclass
class Batch:
    """What any loss is given: one thread's share of a step's batch, on the network's device."""

    config: TrainConfig
    """The run's."""
    network: Network
    """The one that learns."""
    positions: Positions
    """Those that the logits and the values are for."""
    heads: dict[str, Tensor] = field(init=False, default_factory=dict)
    """The network's further outputs for `positions`, by name."""
    _endings: Sequence[np.ndarray] = field(kw_only=True, default=())

    @property
    def options(self) -> dict[str, Any]:
        """The run's `options` table."""
        return self.config.options

    @cached_property
    def masks(self) -> Tensor:
        """`bool` (positions, actions): the legal moves."""
        return self.tensor(self.positions.masks().view(bool))

    @cached_property
    def final_positions(self) -> Positions:
        """How each example's game ended, under the same symmetry as `positions`."""
        return Positions(self.positions.game, self._known_endings().final_states)

    @cached_property
    def next_actions(self) -> Tensor:
        """`int64` (positions,): the move after the one played here, likewise; -1 at the end."""
        return self.tensor(self._known_endings().next_actions.astype(np.int64))

    def _outputs(self) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        return self.network.predict_all(self.positions)

    def _known_endings(self) -> Endings:
        if not self._endings or not Endings(*self._endings).final_states[:, OVER].all():
            raise _AdviceError(
                "this run's buffer does not say how its games ended, since it was filled without "
                "learner.loss or before 0.2: start a new run with start_from"
            )
        return Endings(*self._endings)

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array as a tensor on the network's device."""
        return to_device(array, self.network.device)


class Objective:
    """The loss that `name` stands for, or else `default`."""

    def __init__(self, name: str | None, default: Callable[..., Any]) -> None:
        self._name, self._function = name, default if name is None else import_named(name)

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        logits, values, heads = batch._outputs()
        batch.heads = _Heads(heads)
        try:
            terms = self._function(logits, values, batch)
        except _AdviceError as error:
            raise ValueError(f"{users_line(error)}: {error}") from None
        except AttributeError as error:
            if error.obj is not batch:
                raise
            raise ValueError(
                f"{users_line(error)}: a batch of {batch.config.algorithm} has no {error.name!r}. "
                'If the loss is for the other algorithm, name that, as in algorithm="alphazero"'
            ) from None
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
        names = self._name, batch.network.config.kind, batch.config.algorithm
        if not any(map(is_import_path, names)):
            return False
        trial = replace(batch, network=copy_network(batch.network).train())
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "Using a target size")  # Torch would broadcast.
                return has_side_effects(trial.network, lambda: self(trial)["loss"].backward())
        except (RuntimeError, ValueError, IndexError, UserWarning) as error:
            sizes = [
                f"network.heads.{name}={it}" for name, it in batch.network.config.heads.items()
            ]
            if not (sizes and users_line(error) and re.search("size|shape|bounds", str(error))):
                raise
            raise ValueError(
                f"{users_line(error)} does not fit {' '.join(sizes)}: {error}"
            ) from None

    def _scalar(self, name: str, term: Any, device: torch.device) -> Tensor:
        if isinstance(term, numbers.Real):
            return torch.tensor(float(term), device=device)
        if not isinstance(term, Tensor) or term.numel() != 1:
            found = f"shape {tuple(term.shape)}" if isinstance(term, Tensor) else repr(term)
            raise ValueError(f"{name!r} of {self._name} must be a scalar tensor, not {found}")
        return term.reshape(()).float()
