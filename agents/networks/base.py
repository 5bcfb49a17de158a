"""What all policy-and-value networks share."""

import copy
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ...core.import_paths import is_import_path
from ...envs import Game, Positions
from ...envs.interfaces.conventions import pays_points
from ...envs.kernels.outcomes import reward_for
from .config import NetworkConfig
from .devices import as_array, on_own_stream, padded_size, random_state, seeded_torch, to_device
from .outputs import checked_values

MASKED_LOGIT = -1e9  # Finite, so that a probability of 0 times its logarithm stays 0.

Evaluate = Callable[[Positions], tuple[np.ndarray, np.ndarray]]
"""Gives `float32` logits (positions, actions) and values (positions, seats), the mover's first."""


class NotFiniteError(FloatingPointError, ValueError):
    def __init__(self, message: str = "the network's outputs are not finite: NaN or inf") -> None:
        super().__init__(message)


@dataclass
class Provenance:
    """Where a network comes from."""

    seed: int = 0
    """That it was built with, which also decides any random constants that are not weights."""
    seen: frozenset[str] = frozenset()
    """Whom it has trained against or started from: baselines by name, and models by digest."""
    rebuild: "Callable[[], Network] | None" = None
    """For a user's network, its factory."""


class Network(nn.Module):
    """A torch module that knows its game. Subclass it to choose your own inputs.

    `forward` takes the tensors that `inputs` makes. It returns logits (positions, actions) and
    values from -1 to 1 (positions, seats), the mover's first, and may add a dict of further heads.
    Callers mask illegal moves.
    """

    input_names: tuple[str, ...] = ("observations",)
    """What an ONNX file calls each of `inputs`."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__()
        self.game = game
        self.config = config
        self.mixed_precision = False
        self.reward = "outcome"
        self.provenance = Provenance()

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """What `forward` is given. By default, the observations, scaled to [0, 1]."""
        high = np.maximum(self.game.observation_high, 1)
        return (np.divide(positions.observations(), high, dtype=np.float32),)

    def predict(self, positions: Positions) -> tuple[Tensor, Tensor]:
        """Logits and values, with gradients."""
        return self.predict_all(positions)[:2]

    def predict_all(self, positions: Positions) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """`predict`, and any further heads by name."""
        check_positions(positions, self.game)
        if not self.mixed_precision:
            return self._checked(self._outputs(positions), len(positions))
        with self._autocast():
            logits, values, heads = self._checked(self._outputs(positions), len(positions))
        return logits.float(), values.float(), {name: each.float() for name, each in heads.items()}

    @torch.no_grad()  # A constant that a network first makes in inference mode could not train.
    def evaluate(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """`predict` as arrays, with no gradients."""
        check_positions(positions, self.game)
        if (size := padded_size(self.device, count := len(positions))) > count:
            positions = positions[np.arange(size) % count]
        logits, values = (each[:count].float() for each in self.predict(positions))
        if logits.is_cpu:
            return as_array(logits), as_array(values)
        outputs = torch.cat([logits, values], dim=1).cpu().numpy()  # One transfer, and one wait.
        return outputs[:, : self.game.actions], outputs[:, self.game.actions :]

    def evaluators(self) -> Callable[[], Evaluate]:
        """Makes the fastest form of `evaluate`, for one thread. Ask again after weights change."""
        return partial(on_own_stream, self.evaluate, self.device)

    def frozen_evaluators(self) -> Callable[[], Evaluate]:
        """`evaluators` that keep the present weights while this network goes on learning."""
        return copy_network(self).requires_grad_(False).evaluators()

    def playing_for(self, reward: str) -> Self:
        """With "points", a value is no outcome, but a quarter of the points still to come."""
        self.reward = "points" if pays_points(self.game, reward) else "outcome"
        for module in self.modules():
            if isinstance(module, ValueHead):
                module.gives_points = self.reward == "points"
        return self

    def placed(self, device: str, precision: str = "float32") -> Self:
        """Move to a device. With `bfloat16`, the layers compute in it; weights stay `float32`."""
        self.mixed_precision = precision == "bfloat16"
        return self.to(device)

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next((each.device for each in self.parameters()), torch.device("cpu"))

    @property
    def row_table(self) -> Tensor | None:
        """A parameter of which each position reads a few rows, which `Optimiser` makes use of."""
        return None

    @cached_property
    def _is_thread_safe(self) -> bool:
        if not is_import_path(self.config.kind):
            return True
        with not_training(self):
            return not has_side_effects(self, partial(self.evaluate, Positions.start(self.game, 2)))

    def _autocast(self) -> AbstractContextManager[Any]:
        if not self.mixed_precision:
            return nullcontext()
        # Autocast's cache of cast weights is shared among threads, and so among CUDA streams.
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)

    def _input_tensors(self, positions: Positions) -> list[Tensor]:
        device = self.device
        return [to_device(array, device) for array in self.inputs(positions)]

    def _outputs(self, positions: Positions) -> Any:
        return self(*self._input_tensors(positions))

    def _checked(self, outputs: Any, count: int) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        kind, parts = self.config.kind, outputs if isinstance(outputs, tuple | list) else [outputs]
        padded: list[Any] = [*parts, {}, {}, {}]
        logits, values, heads = padded[:3]
        tensors = isinstance(logits, Tensor) and isinstance(values, Tensor)
        if not (tensors and isinstance(heads, Mapping)) or len(parts) > 3:
            found = ", ".join(type(part).__name__ for part in parts)
            raise ValueError(
                f"{kind} must give logits and values, and then at most a dict of further heads, "
                f"not {found}"
            )
        values = checked_values(logits, values, count, self.game, self.reward, kind)
        for name, size in self.config.heads.items():
            if getattr(heads.get(name), "shape", None) != (count, size):
                raise ValueError(f"{kind} must give the head {name!r}, of shape {count, size}")
        return logits, values, dict(heads)


class ValueHead(nn.Linear):
    """Predicts each side's share of the win, so partners agree and the sides sum to zero."""

    def __init__(self, width: int, game: Game) -> None:
        super().__init__(width, game.sides)
        self.seats, self.gives_points = game.seats, False

    def forward(self, input: Tensor) -> Tensor:
        sides = self.out_features
        # Softmax is many times faster across a long axis than along a short one.
        by_side = torch.addmm(self.bias[:, None], self.weight, input.T).float()
        values = by_side.T if self.gives_points else reward_for(by_side.softmax(dim=0).T, sides)
        return values if sides == self.seats else values.repeat(1, self.seats // sides)


def usable_threads(network: Network, threads: int) -> int:
    """How many may call a network at once. Torch crashes if several use MPS."""
    return (
        threads if threads > 1 and network.device.type != "mps" and network._is_thread_safe else 1
    )


def has_side_effects(network: Network, call: Callable[[], object]) -> bool:
    """Whether `call` draws torch's random numbers, or keeps anything in the network each time."""

    def kept() -> list[Any]:
        values = [each for module in network.modules() for each in vars(module).values()]
        in_dicts = [each for it in values if isinstance(it, dict) for each in it.values()]
        return values + in_dicts + [each for it in values if isinstance(it, list) for each in it]

    with seeded_torch(0, network.device):
        call()  # The first may build constants.
        before, states = kept(), random_state(network.device)
        call()
        draws = not all(map(torch.equal, states, random_state(network.device)))
    return draws or [*map(id, before)] != [*map(id, kept())]


def copy_network(network: Network, into: Network | None = None) -> Network:
    """A copy in `eval` mode. To save building it, an earlier one can be brought up to date.

    A user's is built anew, since a deep copy fails on `weight_norm`, and shares what closures hold.
    """
    if network.provenance.rebuild is None:
        return copy.deepcopy(network).eval()
    if into is None:
        into = network.provenance.rebuild().playing_for(network.reward).to(network.device)
    into.load_state_dict(network.state_dict())
    for own, other in zip(into.modules(), network.modules(), strict=True):
        plain = {name: it for name, it in vars(other).items() if isinstance(it, int | float | str)}
        vars(own).update(plain)
    return into.eval()


def check_positions(positions: Positions, game: Game) -> None:
    if not isinstance(positions, Positions) or positions.game.name != game.name:
        found = (
            positions.game.name if isinstance(positions, Positions) else type(positions).__name__
        )
        raise ValueError(f"expected Positions of {game.name}, not {found}")


def require_finite(logits: np.ndarray, values: np.ndarray, masks: np.ndarray) -> None:
    """The logit of an illegal move may be anything."""
    if not ((np.isfinite(logits) | (masks == 0)).all() and np.isfinite(values).all()):
        raise NotFiniteError


_mode_lock = threading.Lock()
_mode_holders: Counter[nn.Module] = Counter()


@contextmanager
def not_training(network: nn.Module) -> Iterator[None]:
    """Without dropout or updates of running statistics, whatever mode the user has left it in."""
    with _mode_lock:
        held = [
            module for module in network.modules() if module.training or module in _mode_holders
        ]
        for module in held:
            _mode_holders[module] += 1
            module.training = False
    try:
        yield
    finally:
        with _mode_lock:
            for module in held:
                _mode_holders[module] -= 1
                if not _mode_holders[module]:
                    del _mode_holders[module]
                    module.training = True
