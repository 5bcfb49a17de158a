"""The base of the networks whose actions come in equal blocks, such as one for each colour.

Its torch form comes first, and then its compiled form, in which a row is one block of one position.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from ....envs import Game
from ....envs.contract import CODE, Rules
from ....envs.jit import inline, routine
from ....envs.kernels.bits import copy
from ..base import ValueHead
from ..config import NetworkConfig
from ..kernels.evaluator import CompiledEvaluator
from ..kernels.layers import (
    NO_GATES,
    Quantised,
    activate,
    apply_layer,
    apply_relu,
    pack_linear,
    pack_stack,
    pack_weights,
    relu,
    write_values,
)
from ..kernels.readers import Reader, read
from ..kernels.simd import TILE_ROWS
from ..kernels.vectors import aligned_zeros
from .built_in import CompilableNetwork, Heads, gated
from .kind_sums import sum_aspects


class BlockSizes(NamedTuple):
    """The sizes of a `BlockNetwork`'s inputs."""

    blocks: int
    numbers: int  # In each block.
    codes: int  # In each block. A code is the index of a kind.
    kinds: int


class BlockNetwork(CompilableNetwork):
    """A network whose layers are shared among all blocks of actions.

    From a block's numbers, it computes a weight for every kind of move. A move's logit is the sum
    of its kinds' weights, so what is learned about one move holds for all moves of those kinds.
    """

    code_to_moves: np.ndarray | None = None
    """(codes, moves) of a block: 1 where a code counts for a move.

    With None, the codes are in the order of `kind_sums`.
    """

    is_gated = False
    """Whether its first layer is `gated`, in place of a ReLU."""

    def __init__(self, game: Game, config: NetworkConfig, sizes: BlockSizes) -> None:
        super().__init__(game, config)
        self.sizes = sizes
        width = config.width
        self.embed = nn.Linear(sizes.numbers, 2 * width if self.is_gated else width)
        self.embed.bias.data[width:] = 1  # Any gates start open.
        # Each residual layer reads the block's own features, and the mean of all the blocks'.
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.shared = nn.ModuleList(nn.Linear(width, width) for _ in range(config.blocks))
        self.policy = nn.Linear(width, sizes.kinds)
        self.summary = nn.Linear(width, width)
        self.value = ValueHead(width, game)
        self.heads = Heads(sizes.blocks * width, config.heads)
        self._record_structure()

    def reader(self) -> Reader:
        """Return the kernel that gives the compiled form its numbers and codes."""
        raise NotImplementedError

    def _weigh(self, numbers: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the features, each code's weight (positions, blocks, codes), and the values."""
        hidden, values = self._trunk(numbers)
        features = hidden.flatten(1)
        return features, self.policy(hidden).gather(2, codes), values

    def _trunk(self, numbers: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last hidden layer (positions, blocks, width), and the values."""
        sums = self.embed(numbers)
        hidden = gated(sums) if self.is_gated else sums.relu_()
        per_block = 1 / self.sizes.blocks
        for own_layer, shared_layer in zip(self.own, self.shared, strict=True):
            from_own = own_layer(hidden)
            from_mean = shared_layer(hidden.sum(dim=1, keepdim=True) * per_block)
            hidden = hidden + (from_own + from_mean).relu_()
        summary = self.summary(hidden.sum(dim=1) * per_block).relu_()
        return hidden, self.value(summary)

    def _compiled_form(self, quantise: bool = True) -> Callable[[], CompiledEvaluator]:
        if self.code_to_moves is None:
            code_to_moves = np.empty((0, 0, 0), np.int32)
        else:
            no_bias = np.zeros(self.code_to_moves.shape[1], np.float32)
            code_to_moves = pack_weights(self.code_to_moves.T, no_bias, quantise)
        weights = _Weights(
            reader=self.reader(),
            embed=pack_linear(self.embed, quantise=quantise),
            gates=self.config.width if self.is_gated else NO_GATES,
            own_layers=pack_stack(self.own, quantise),
            shared_layers=pack_stack(self.shared, quantise),
            policy=pack_linear(self.policy, quantise=quantise),
            summary=pack_linear(self.summary, quantise=quantise),
            value=pack_linear(self.value, quantise=quantise),
            code_to_moves=code_to_moves,
        )
        return partial(_make_evaluator, self.game, weights, self.sizes, self.policy.in_features)


class _Weights(NamedTuple):
    """The network's layers, packed for `apply_layer`."""

    reader: Reader
    embed: np.ndarray
    gates: int
    own_layers: np.ndarray
    shared_layers: np.ndarray
    policy: np.ndarray
    summary: np.ndarray
    value: np.ndarray
    code_to_moves: np.ndarray  # A layer, or an empty array if the network has none.


class _Workspace(NamedTuple):
    """Room for `TILE_ROWS` positions."""

    observation: np.ndarray  # (observation size,)
    position_numbers: np.ndarray  # (positions, blocks * numbers)
    numbers: np.ndarray  # (rows, numbers): a view of the same memory.
    codes: np.ndarray  # (positions, blocks * codes)
    sums: np.ndarray  # (rows, width + gates): the first layer, before its activation.
    hidden: np.ndarray  # (rows, width)
    from_own: np.ndarray  # (rows, width)
    means: np.ndarray  # (positions, width): the mean of `hidden` over the blocks.
    from_mean: np.ndarray  # (positions, width)
    by_kind: np.ndarray  # (rows, kinds)
    by_code: np.ndarray  # (rows, codes)
    by_move: np.ndarray  # (rows, moves in a block)
    side_logits: np.ndarray  # (positions, sides)
    quantised: Quantised


def _make_evaluator(
    game: Game, weights: _Weights, sizes: BlockSizes, width: int
) -> CompiledEvaluator:
    positions = TILE_ROWS
    rows = positions * sizes.blocks
    numbers = np.zeros((rows, sizes.numbers), np.float32)
    workspace = _Workspace(
        observation=np.zeros(game.observation_high.size, np.int8),
        position_numbers=numbers.reshape(positions, -1),
        numbers=numbers,
        codes=np.zeros((positions, sizes.blocks * sizes.codes), CODE),
        sums=aligned_zeros(rows, width + weights.gates),
        hidden=aligned_zeros(rows, width),
        from_own=aligned_zeros(rows, width),
        means=aligned_zeros(positions, width),
        from_mean=aligned_zeros(positions, width),
        by_kind=aligned_zeros(rows, sizes.kinds),
        by_code=np.zeros((rows, sizes.codes), np.float32),
        by_move=aligned_zeros(rows, game.actions // sizes.blocks),
        side_logits=aligned_zeros(positions, game.sides),
        quantised=Quantised.allocate(rows, max(width, sizes.numbers, sizes.codes)),
    )
    return CompiledEvaluator(_evaluate, game.rules, weights, workspace)


@routine
def _evaluate(
    rules: Rules,
    weights: _Weights,
    space: _Workspace,
    states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> int:
    """Write the logits and values of the states, `TILE_ROWS` of them at a time."""
    blocks = len(space.hidden) // TILE_ROWS
    moves = rules.actions // blocks
    for first in range(0, len(states), TILE_ROWS):
        count = min(TILE_ROWS, len(states) - first)
        for position in range(count):
            numbers = space.position_numbers[position]
            codes = space.codes[position]
            read(rules, weights.reader, states[first + position], space.observation, numbers, codes)

        _apply_trunk(weights, space, count, blocks)
        _apply_policy(weights, space, count * blocks, blocks, moves)
        _apply_to_means(weights.summary, space, count, blocks)
        apply_relu(space.from_mean, count)
        apply_layer(weights.value, space.from_mean, space.side_logits, count, space.quantised)

        for position in range(count):
            for block in range(blocks):
                block_logits = space.by_move[blocks * position + block, :moves]
                copy(block_logits, logits[first + position, moves * block :])
            write_values(rules, space.side_logits[position], values[first + position])
    return len(states)


@inline
def _apply_trunk(weights: _Weights, space: _Workspace, count: int, blocks: int) -> None:
    """Take `count` positions from `space.numbers` to `space.hidden`."""
    rows = count * blocks
    apply_layer(weights.embed, space.numbers, space.sums, rows, space.quantised)
    activate(space.sums, weights.gates, space.hidden, rows)
    for layer in range(len(weights.own_layers)):
        apply_layer(weights.own_layers[layer], space.hidden, space.from_own, rows, space.quantised)
        _apply_to_means(weights.shared_layers[layer], space, count, blocks)
        for row in range(rows):
            hidden = space.hidden[row]
            from_own = space.from_own[row]
            from_mean = space.from_mean[row // blocks]
            for column in range(len(hidden)):
                hidden[column] += relu(from_own[column] + from_mean[column])


@inline
def _apply_to_means(layer: np.ndarray, space: _Workspace, count: int, blocks: int) -> None:
    """Apply a layer to the mean of each position's hidden rows, and write `space.from_mean`."""
    per_block = np.float32(1 / blocks)
    for position in range(count):
        mean = space.means[position]
        for column in range(len(mean)):
            mean[column] = 0
        for block in range(blocks):
            hidden = space.hidden[blocks * position + block]
            for column in range(len(mean)):
                mean[column] += per_block * hidden[column]
    apply_layer(layer, space.means, space.from_mean, count, space.quantised)


@inline
def _apply_policy(weights: _Weights, space: _Workspace, rows: int, blocks: int, moves: int) -> None:
    """Weigh every kind from `space.hidden`, and sum each move's weights into `space.by_move`."""
    apply_layer(weights.policy, space.hidden, space.by_kind, rows, space.quantised)
    has_matrix = len(weights.code_to_moves) > 0
    code_count = space.by_code.shape[1]
    for row in range(rows):
        codes = space.codes[row // blocks, (row % blocks) * code_count :]
        by_kind = space.by_kind[row]
        if has_matrix:
            by_code = space.by_code[row]
            for index in range(code_count):
                by_code[index] = by_kind[np.uint32(codes[index])]  # Unsigned skips a test of sign.
        else:
            sum_aspects(by_kind, codes[:code_count], space.by_move[row, :moves])
    if has_matrix:
        apply_layer(weights.code_to_moves, space.by_code, space.by_move, rows, space.quantised)
