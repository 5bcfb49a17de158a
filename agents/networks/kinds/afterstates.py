"""A network that weighs what its likeliest moves lead to."""

import numpy as np
import torch
from torch import Tensor, nn

from ....envs import Game, Positions
from ..base import MASKED_LOGIT, ValueHead
from ..compiled.afterstates import NO_MOVE, Afterstates, afterstate_evaluators, afterstates_of
from ..config import NetworkConfig
from ..devices import as_array, to_device
from .heads import Outputs
from .move_kinds import BoardKindNetwork


class AfterstateNetwork(BoardKindNetwork):
    """The kinds of the moves pick candidates, and a few layers value the afterstate of each.

    That value adds to the move's logit. The position's own is the mean of the first layers' guess
    and of the candidates', by their policy.
    """

    # A sure win is worth some ten logits, which Adam's small steps would be slow to reach.
    VALUE_SCALE = 8
    input_names = ("numbers", "codes", "candidates", "afterstates", "places")

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        width = config.width // 2  # These are drawn first, so that further heads come last.
        layers = nn.Linear(game.afterstate_numbers, width), nn.Linear(width, width)
        value = ValueHead(width, game)
        super().__init__(game, config)
        self.after_embed, self.after_layer, self.after_value = *layers, value
        self.after_weight = nn.Parameter(torch.ones(1))
        self._compile_with(afterstate_evaluators)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        first = super().inputs(positions)
        with torch.no_grad():
            logits = self._by_kinds(*(to_device(each, self.device) for each in first))[1]
        return *first, *self._afterstates(positions, logits)

    def _body(
        self,
        numbers: Tensor,
        codes: Tensor,
        candidates: Tensor,
        afterstates: Tensor,
        places: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        first = self._by_kinds(numbers, codes)
        return self._with_afterstates(*first, candidates, afterstates, places)

    def _outputs(self, positions: Positions) -> Outputs:
        if not self._is_compilable():
            return super()._outputs(positions)
        features, logits, values = self._by_kinds_on_a_cpu(positions)
        afterstates = map(torch.from_numpy, self._afterstates(positions, logits))
        return self.heads(*self._with_afterstates(features, logits, values, *afterstates))

    def _afterstates(self, positions: Positions, logits: Tensor) -> Afterstates:
        return afterstates_of(positions, as_array(logits), self.config.candidates)

    def _with_afterstates(
        self, features: Tensor, logits: Tensor, values: Tensor, *afterstates: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        candidates, numbers, places = afterstates
        hidden = self.after_layer(self.after_embed(numbers.flatten(0, 1)).relu_()).relu_()
        later = self.after_value(hidden).unflatten(0, (-1, candidates.shape[1])).gather(2, places)
        moves, is_absent = candidates.clamp(min=0), candidates == NO_MOVE
        first = logits.detach().gather(1, moves).masked_fill(is_absent, MASKED_LOGIT)
        # On average, the candidates gain nothing on the other moves.
        gains = self.VALUE_SCALE * self.after_weight * later[:, :, 0]
        gains = (gains - (first.softmax(dim=1) * gains).sum(dim=1, keepdim=True)) * ~is_absent
        policy = (first + gains.detach()).softmax(dim=1)
        values = (values + (policy[:, :, None] * later).sum(dim=1)) / 2
        return features, logits.scatter_add(1, moves, gains.to(logits.dtype)), values
