"""`afterstates` and `gated_afterstates`: `board_kinds`, with a look at its likeliest moves.

Their torch forms come first, and then the compiled form that they share.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....envs import Game, Positions
from ....envs.contract import Rules
from ....envs.jit import inline, routine
from ....envs.kernels.calls import call_at, caller
from ....envs.kernels.moves import NO_MOVE
from ..base import MASKED_LOGIT, ValueHead
from ..config import NetworkConfig
from ..devices import as_array, to_device
from ..kernels.evaluator import CompiledEvaluator, CompiledNetwork, run_network
from ..kernels.layers import (
    NO_GATES,
    Quantised,
    activate,
    add_relu,
    apply_layer,
    pack_linear,
    pack_stack,
    write_values,
)
from ..kernels.simd import TILE_ROWS
from ..kernels.vectors import add_scaled, aligned_zeros
from ..parts.built_in import Body, Outputs, gated
from ..parts.candidates import Afterstates, find_afterstates
from .move_kinds import BoardKindNetwork

# A sure win is worth some ten logits, which Adam's small steps would be slow to reach.
VALUE_SCALE = 8


class AfterstateNetwork(BoardKindNetwork):
    """A network in two stages: `board_kinds` picks candidates, and a few layers value each one.

    A candidate's value adds to its logit. The position's value is the mean of the first stage's
    and of the candidates' under their policy.
    """

    input_names = ("numbers", "codes", "candidates", "afterstates", "places")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        # These weights are drawn first, so that those of further heads come last.
        width = config.width // 2
        embed = nn.Linear(game.afterstate_numbers, 2 * width if self.is_gated else width)
        layer = nn.Linear(width, width)
        value = ValueHead(width, game)
        viewers = range(game.seats if self.is_gated else 0)
        context = nn.ModuleList(nn.Linear(config.width, 2 * width) for _ in viewers)

        super().__init__(game, config)
        self.after_embed = embed
        self.after_context = context
        self.after_layer = layer
        self.after_value = value
        self.after_weight = nn.Parameter(torch.ones(1))
        self._record_structure()

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the first stage's inputs, and the `Afterstates` of its likeliest moves."""
        numbers, codes = super().inputs(positions)
        device = self.device
        with torch.no_grad():
            first_stage = super()._body(to_device(numbers, device), to_device(codes, device))
        return numbers, codes, *self._afterstates(positions, first_stage.logits)

    def _body(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        numbers: Tensor,
        codes: Tensor,
        candidates: Tensor,
        afterstates: Tensor,
        places: Tensor,
    ) -> Body:
        first_stage = super()._body(numbers, codes)
        return self._second_stage(first_stage, candidates, afterstates, places)

    def _outputs(self, positions: Positions) -> Outputs:
        """Run the first stage once if it can, where `inputs` and `forward` would each run it."""
        if not self._is_compilable():
            return super()._outputs(positions)
        first_stage = self._fast_body(positions)
        afterstates = self._afterstates(positions, first_stage.logits)
        return self.heads(*self._second_stage(first_stage, *map(torch.from_numpy, afterstates)))

    def _afterstates(self, positions: Positions, logits: Tensor) -> Afterstates:
        """Return each position's likeliest moves by the first stage, and what they lead to."""
        game = positions.game
        afterstates = Afterstates.allocate(game, len(positions), self.config.candidates)
        arguments = (game.rules, positions.checked_states(), as_array(logits), afterstates)
        find = caller(find_afterstates.address(*arguments), *arguments)
        find(*arguments)
        return afterstates

    def _second_stage(
        self, first_stage: Body, candidates: Tensor, afterstates: Tensor, places: Tensor
    ) -> Body:
        """Value the candidates' afterstates, and blend that into the first stage's outputs."""
        hidden = self._after_hidden(first_stage.features, afterstates, places)
        viewers_first = self.after_value(hidden).unflatten(0, (-1, candidates.shape[1]))
        q_values = viewers_first.gather(2, places)  # (positions, candidates, seats), mover first.

        moves = candidates.clamp(min=0)
        is_padding = candidates == NO_MOVE
        prior = first_stage.logits.detach().gather(1, moves).masked_fill(is_padding, MASKED_LOGIT)

        # The bonuses are centred, so that on average the candidates gain nothing on other moves.
        bonuses = VALUE_SCALE * self.after_weight * q_values[:, :, 0]
        mean_bonus = (prior.softmax(dim=1) * bonuses).sum(dim=1, keepdim=True)
        bonuses = (bonuses - mean_bonus) * ~is_padding

        policy = (prior + bonuses.detach()).softmax(dim=1)
        values = (first_stage.values + (policy[:, :, None] * q_values).sum(dim=1)) / 2
        logits = first_stage.logits.scatter_add(1, moves, bonuses.to(first_stage.logits.dtype))
        return Body(first_stage.features, logits, values)

    def _after_hidden(self, features: Tensor, afterstates: Tensor, places: Tensor) -> Tensor:
        """Return the second stage's last hidden layer (positions * candidates, width / 2)."""
        hidden = self.after_embed(afterstates.flatten(0, 1)).relu_()
        return self.after_layer(hidden).relu_()

    def _compiled_form(self, quantise: bool = True) -> Callable[[], CompiledEvaluator]:
        width = self.after_layer.in_features
        embed = pack_linear(self.after_embed, quantise=quantise)
        no_layers = np.empty((0, *embed.shape), embed.dtype)
        weights = _Weights(
            embed=embed,
            gates=width if self.is_gated else NO_GATES,
            context=pack_stack(self.after_context, quantise) if self.is_gated else no_layers,
            layer=pack_linear(self.after_layer, quantise=quantise),
            value=pack_linear(self.after_value, quantise=quantise),
            value_scale=np.float32(VALUE_SCALE * self.after_weight.item()),
        )
        return partial(
            _make_evaluator,
            self.game,
            weights,
            make_first_stage=super()._compiled_form(quantise),
            config=self.config,
            width=width,
        )


class GatedAfterstateNetwork(AfterstateNetwork):
    """An `afterstates` network in which the first layer of each stage is `gated`.

    Its second stage also gets the first stage's features as *context*, since an afterstate's few
    numbers leave out much of the board. Those features take the mover's view, so there is a layer
    for each place that the mover can have in the afterstate's view.
    """

    is_gated = True

    def _after_hidden(self, features: Tensor, afterstates: Tensor, places: Tensor) -> Tensor:
        means = features.unflatten(1, (self.sizes.blocks, -1)).mean(dim=1)
        contexts = torch.stack([layer(means) for layer in self.after_context], dim=1)
        is_movers_place = functional.one_hot(places[:, :, 0], self.game.seats)
        sums = self.after_embed(afterstates) + is_movers_place.to(contexts.dtype) @ contexts
        hidden = gated(sums).flatten(0, 1)
        return hidden + self.after_layer(hidden).relu_()


class _Weights(NamedTuple):
    """The second stage's packed layers, and the logits that a value of 1 is worth."""

    embed: np.ndarray
    gates: int
    context: np.ndarray  # A layer for each viewer, or none without gates.
    layer: np.ndarray
    value: np.ndarray
    value_scale: np.float32


class _Workspace(NamedTuple):
    """Room for `TILE_ROWS` positions. A row is one candidate of one position."""

    first_stage: CompiledNetwork
    find_afterstates: int  # The address of that routine.
    afterstates: Afterstates
    numbers: np.ndarray  # (rows, afterstate_numbers): a view of `afterstates.numbers`.
    context: np.ndarray  # (positions, width + gates)
    sums: np.ndarray  # (rows, width + gates): the first layer, before its activation.
    hidden: np.ndarray  # (rows, width)
    from_layer: np.ndarray  # (rows, width)
    side_logits: np.ndarray  # (rows, sides)
    q_values: np.ndarray  # (rows, seats), the viewer's first.
    quantised: Quantised


def _make_evaluator(
    game: Game,
    weights: _Weights,
    make_first_stage: Callable[[], CompiledEvaluator],
    config: NetworkConfig,
    width: int,
) -> CompiledEvaluator:
    rows = TILE_ROWS * config.candidates
    afterstates = Afterstates.allocate(game, TILE_ROWS, config.candidates)
    example_states = np.empty((1, 1), np.int64)
    example_logits = np.empty((1, 1), np.float32)
    address = find_afterstates.address(game.rules, example_states, example_logits, afterstates)
    workspace = _Workspace(
        first_stage=make_first_stage().network,
        find_afterstates=address,
        afterstates=afterstates,
        numbers=afterstates.numbers.reshape(rows, -1),
        context=aligned_zeros(TILE_ROWS, width + weights.gates),
        sums=aligned_zeros(rows, width + weights.gates),
        hidden=aligned_zeros(rows, width),
        from_layer=aligned_zeros(rows, width),
        side_logits=aligned_zeros(rows, game.sides),
        q_values=np.zeros((rows, game.seats), np.float32),
        quantised=Quantised.allocate(rows, max(config.width, game.afterstate_numbers)),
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
    """Write the first stage's outputs for the states, and then blend in the second stage's."""
    candidates = space.afterstates.candidates.shape[1]
    for first in range(0, len(states), TILE_ROWS):
        end = min(first + TILE_ROWS, len(states))
        tile_states = states[first:end]
        tile_logits = logits[first:end]
        run_network(rules, space.first_stage, tile_states, tile_logits, values[first:end])
        call_at(space.find_afterstates, (rules, tile_states, tile_logits, space.afterstates))
        _value_afterstates(rules, weights, space, end - first)

        for position in range(end - first):
            padded_moves = space.afterstates.candidates[position]
            moves = padded_moves[: _count_moves(padded_moves)]
            places = space.afterstates.places[position]
            q_values = space.q_values[candidates * position :]
            row = first + position
            _add_bonuses(moves, q_values, places, weights.value_scale, logits[row])
            _blend_values(moves, q_values, places, logits[row], values[row])
    return len(states)


@inline
def _value_afterstates(rules: Rules, weights: _Weights, space: _Workspace, count: int) -> None:
    """Take the candidates of `count` positions from `space.numbers` to `space.q_values`."""
    rows = count * space.afterstates.candidates.shape[1]
    apply_layer(weights.embed, space.numbers, space.sums, rows, space.quantised)
    _add_context(weights, space, count)
    activate(space.sums, weights.gates, space.hidden, rows)

    apply_layer(weights.layer, space.hidden, space.from_layer, rows, space.quantised)
    if weights.gates:
        add_relu(space.from_layer, space.hidden, rows)
    else:
        activate(space.from_layer, NO_GATES, space.hidden, rows)

    apply_layer(weights.value, space.hidden, space.side_logits, rows, space.quantised)
    for row in range(rows):
        write_values(rules, space.side_logits[row], space.q_values[row])


@inline
def _add_context(weights: _Weights, space: _Workspace, count: int) -> None:
    """Add to each candidate's `space.sums` what the first stage has to tell its viewer."""
    means = space.first_stage.workspace.means  # They are still those of these positions.
    candidates = space.afterstates.candidates.shape[1]
    for movers_place in range(len(weights.context)):
        apply_layer(weights.context[movers_place], means, space.context, count, space.quantised)
        for position in range(count):
            for slot in range(candidates):
                if space.afterstates.places[position, slot, 0] == movers_place:
                    sums = space.sums[candidates * position + slot]
                    add_scaled(np.float32(1), space.context[position], sums)


@inline
def _count_moves(candidates: np.ndarray) -> int:
    """Return how many candidates come before the padding."""
    count = 0
    while count < len(candidates) and candidates[count] != NO_MOVE:
        count += 1
    return count


@inline
def _add_bonuses(
    moves: np.ndarray,
    q_values: np.ndarray,
    places: np.ndarray,
    scale: np.float32,
    logits: np.ndarray,
) -> None:
    """Add to each candidate's logit its value for the mover, less their mean under the prior."""
    total = np.float32(0)
    weighted_sum = np.float32(0)
    for slot in range(len(moves)):
        weight = math.exp(logits[moves[slot]] - logits[moves[0]])
        total += weight
        weighted_sum += weight * q_values[slot, places[slot, 0]]
    for slot in range(len(moves)):
        logits[moves[slot]] += scale * (q_values[slot, places[slot, 0]] - weighted_sum / total)


@inline
def _blend_values(
    moves: np.ndarray,
    q_values: np.ndarray,
    places: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
) -> None:
    """Average `values` (seats,) with the mean of the candidates' under their softmax."""
    highest = np.float32(-np.inf)
    for move in moves:
        highest = max(highest, logits[move])
    total = np.float32(0)
    for move in moves:
        total += math.exp(logits[move] - highest)

    for seat in range(len(values)):
        values[seat] /= 2
    for slot in range(len(moves)):
        weight = math.exp(logits[moves[slot]] - highest) / total / 2
        for seat in range(len(values)):
            values[seat] += weight * q_values[slot, places[slot, seat]]
