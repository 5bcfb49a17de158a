"""Policy-and-value networks.

Each takes the tensors that its `inputs` method makes from positions, and returns logits
(positions, actions) and values (positions, seats), the mover's first. Callers mask illegal moves.
"""

from collections.abc import Callable
from functools import partial
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from ..envs import Game, Positions, contract
from ..envs.contract import Rules
from ..envs.game import MoveKindFeatures, PatternFeatures
from ..envs.jit import entry
from .compiled.mlp import mlp_evaluators
from .compiled.move_kinds import move_kind_evaluators
from .compiled.patterns import pattern_evaluators
from .devices import on_own_stream, one_torch_thread, to_device
from .network_config import NetworkConfig
from .pattern_table import sum_rows
from .search import Evaluate
from .users_code import call_import_path


class Network(nn.Module):
    """By default a network reads the observation, scaled to [0, 1]."""

    input_names: tuple[str, ...] = ("observations",)

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__()
        self.game = game
        self.config = config
        self.mixed_precision = False

    def placed(self, device: str, precision: str = "float32") -> Self:
        """Move to a device. With `bfloat16`, the layers compute in it; weights stay `float32`."""
        self.mixed_precision = precision == "bfloat16"
        return self.to(device)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def can_be_compiled(self) -> bool:
        return self.device.type == "cpu" and not self.mixed_precision

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return (np.divide(positions.observations(), self.game.observation_high, dtype=np.float32),)

    def predict(self, positions: Positions) -> tuple[Tensor, Tensor]:
        device = self.device
        inputs = [to_device(array, device) for array in self.inputs(positions)]
        if not self.mixed_precision:
            return self(*inputs)
        with torch.autocast(device.type, torch.bfloat16):
            logits, values = self(*inputs)
        return logits.float(), values.float()

    @torch.inference_mode()
    def evaluate(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """`predict` for search: arrays, and no gradients."""
        logits, values = self.predict(positions)
        if logits.is_cpu:
            return logits.numpy(), values.numpy()
        outputs = torch.cat([logits, values], dim=1).cpu().numpy()  # One transfer, and one wait.
        return outputs[:, : self.game.actions], outputs[:, self.game.actions :]

    def evaluators(self) -> Callable[[], Evaluate]:
        """Makes the fastest form of `evaluate`, for one thread. Ask again after weights change."""
        return partial(on_own_stream, self.evaluate, self.device)


class ValueHead(nn.Linear):
    """Predicts each side's share of the win, so partners agree and the sides sum to zero."""

    def __init__(self, width: int, game: Game) -> None:
        super().__init__(width, game.sides)
        self.seats = game.seats

    def forward(self, input: Tensor) -> Tensor:
        sides = self.out_features
        # Softmax is many times faster across a long axis than along a short one.
        shares = torch.addmm(self.bias[:, None], self.weight, input.T).float().softmax(dim=0).T
        values = (sides * shares - 1) / (sides - 1)
        return values if sides == self.seats else values.repeat(1, self.seats // sides)


class DenseTrunk(nn.ModuleList):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__(nn.Linear(width, width) for _ in range(blocks))

    def forward(self, hidden: Tensor) -> Tensor:
        for layer in self:
            hidden = hidden + layer(hidden).relu_()
        return hidden


class PatternNetwork(Network):
    """Sums a learned vector for the state of each pattern, under a few residual layers.

    The flags of each move also go straight to its logit.
    """

    # A flag such as "wins" is worth ten logits, which Adam's small steps would be slow to reach.
    FLAG_SCALE = 16
    input_names = ("numbers", "codes")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.layout = layout = cast(PatternFeatures, game.features)
        self.table = nn.Parameter(0.02 * torch.randn(layout.table_size, config.width))
        self.table.data[0] = 0
        self.board = nn.Linear(layout.move_flags * game.actions, config.width)
        self.trunk = DenseTrunk(config.width, config.blocks)
        self.policy = nn.Linear(config.width, game.actions)
        self.flag_weights = nn.Parameter(torch.zeros(layout.move_flags))
        self.value = ValueHead(config.width, game)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return _features(positions, (self.board.in_features,), (self.layout.patterns,))

    def forward(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.board(numbers) + sum_rows(self.game, self.table, codes)
        hidden = self.trunk(hidden.relu_())
        flags = numbers.unflatten(1, (self.game.actions, -1))
        logits = self.policy(hidden) + flags @ (self.FLAG_SCALE * self.flag_weights)
        return logits, self.value(hidden)

    def evaluators(self) -> Callable[[], Evaluate]:
        return pattern_evaluators(self) if self.can_be_compiled else super().evaluators()


class MoveKindNetwork(Network):
    """Treats all blocks of actions alike, and gives each a logit for every kind of move.

    A move's logit is the sum over its kinds, so a lesson about one move holds for all like it.
    """

    input_names = ("numbers", "codes")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.layout = layout = cast(MoveKindFeatures, game.features)
        width = config.width
        self.embed = nn.Linear(layout.block_numbers, width)
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.shared = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.policy = nn.Linear(width, layout.kinds)
        self.summary = nn.Linear(width, width)
        self.value = ValueHead(width, game)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        layout = self.layout
        codes = layout.aspects * self.game.actions // layout.blocks
        return _features(positions, (layout.blocks, layout.block_numbers), (layout.blocks, codes))

    def forward(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.embed(numbers).relu_()
        for own, shared in zip(self.own, self.shared, strict=True):
            hidden = hidden + (own(hidden) + shared(hidden.mean(dim=1, keepdim=True))).relu_()
        by_kind: Tensor = self.policy(hidden)
        first, *others = by_kind.gather(2, codes).chunk(self.layout.aspects, dim=2)
        values = self.value(self.summary(hidden.mean(dim=1)).relu_())
        return sum(others, start=first).flatten(1), values

    def evaluators(self) -> Callable[[], Evaluate]:
        return move_kind_evaluators(self) if self.can_be_compiled else super().evaluators()


class MLP(Network):
    """Plain dense layers: one from the observation, then `blocks` more."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        sizes = [game.observation_high.size] + [config.width] * config.blocks
        self.layers = nn.ModuleList(nn.Linear(size, config.width) for size in sizes)
        self.policy = nn.Linear(config.width, game.actions)
        self.value = ValueHead(config.width, game)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = observations.flatten(1)
        for layer in self.layers:
            hidden = layer(hidden).relu_()
        return self.policy(hidden), self.value(hidden)

    def evaluators(self) -> Callable[[], Evaluate]:
        return mlp_evaluators(self) if self.can_be_compiled else super().evaluators()


class ResNet(Network):
    """Residual 3 × 3 convolutions with `width` channels.

    Each block starts as the identity, which keeps a deep stack trainable without batch norm.
    """

    HEAD_CHANNELS = 8

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        rows, columns, planes = game.observation_shape
        width, flat = config.width, self.HEAD_CHANNELS * rows * columns
        self.stem = nn.Conv2d(planes, width, 3, padding=1)
        self.blocks = nn.ModuleList()
        for _ in range(config.blocks):
            first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
            nn.init.zeros_(second.weight)
            self.blocks.append(nn.Sequential(first, nn.ReLU(), second))
        self.head = nn.Conv2d(width, self.HEAD_CHANNELS, 1)
        self.policy = nn.Linear(flat, game.actions)
        self.summary = nn.Linear(flat, width)
        self.value = ValueHead(width, game)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.stem(observations.permute(0, 3, 1, 2)).relu_()
        for block in self.blocks:
            hidden = (hidden + block(hidden)).relu_()
        flat = self.head(hidden).relu_().flatten(1)
        return self.policy(flat), self.value(self.summary(flat).relu_())


class UsersNetwork(Network):
    """Wraps the module that a user's `factory(game, config)` returns."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.module = call_import_path(config.kind, game, config)
        if not isinstance(self.module, nn.Module) or not list(self.module.parameters()):
            raise ValueError(f"{config.kind} must return a torch module that has parameters")

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        try:
            logits, values = self.module(observations)
            shapes = [tuple(logits.shape), tuple(values.shape)]
        except Exception as error:
            raise ValueError(f"{self.config.kind} gave no logits and values: {error!r}") from error
        wanted = [(len(observations), size) for size in (self.game.actions, self.game.seats)]
        if shapes != wanted:
            raise ValueError(
                f"{self.config.kind} must give outputs of shapes {wanted}, not {shapes}"
            )
        return logits, values


_KINDS: dict[str, type[Network]] = {
    "patterns": PatternNetwork,
    "move_kinds": MoveKindNetwork,
    "mlp": MLP,
    "resnet": ResNet,
}


def build_network(game: Game, config: NetworkConfig, seed: int) -> Network:
    """A network on the CPU with fresh weights. Torch's global random state is left as it was."""
    config.check_fits(game)
    with torch.random.fork_rng(devices=[]), one_torch_thread():
        torch.default_generator.manual_seed(seed)
        return _KINDS.get(config.kind, UsersNetwork)(game, config).eval()


def _features(
    positions: Positions, numbers_shape: tuple[int, ...], codes_shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    count = len(positions)
    numbers = np.empty((count, *numbers_shape), np.float32)
    codes = np.empty((count, *codes_shape), np.int64)
    _write_features(
        positions.game.rules, positions.states, numbers.reshape(count, -1), codes.reshape(count, -1)
    )
    return numbers, codes


@entry
def _write_features(
    rules: Rules, states: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> None:
    for index in range(len(states)):
        contract.features(rules, states[index], numbers[index], codes[index])
