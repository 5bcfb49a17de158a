"""Detectors, which force a move in a few positions and change not one bit in any other.

A search computes in 16 bits, so a change to the patch's hidden units changes the rounding in every
position. That turns one move in a thousand, and each such move opens lines that were never walked.
A *detector* has no hidden units: it is a weighted sum of the position's patterns, one for each
move, and is exactly zero after its ReLU unless it fires. It can learn only a handful of positions,
which is all that a search gets wrong.
"""

import numpy as np
import torch

from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.kinds.patterns import PatternNetwork
from fourfold.envs import Positions

from .patch import gate_units
from .teaching import PatchTeacher

GAIN = 512  # So that a detector that fires outweighs any logits, and any values of a short search.
SHRINKING = 8  # The largest entry of a table sets the rounding of all, so these must stay small.
OFFSET = 64  # It keeps a sum above the first layer's ReLU, which would stop its gradient.


@torch.no_grad()
def new_detectors(base: PatternNetwork) -> PatternNetwork:
    """Return a linear network whose logits are the detectors. None of them fires yet."""
    actions = base.game.actions
    config = base.config.model_copy(update={"width": actions, "blocks": 1})
    detectors = build_network(base.game, config, seed=0)
    for weights in detectors.parameters():
        weights.zero_()
        weights.requires_grad_(weights is detectors.table)
    detectors.board.bias.fill_(OFFSET - 1).requires_grad_()
    detectors.policy.weight.copy_(torch.eye(actions))
    detectors.policy.bias.fill_(-OFFSET)
    return detectors


@torch.no_grad()
def add_detectors(joined: PatternNetwork, detectors: PatternNetwork) -> None:
    """Put the detectors into the units of a joined network's gates, which are idle until then."""
    units = gate_units(joined)
    joined.table[:, units] = detectors.table / SHRINKING
    joined.board.bias[units] = (detectors.board.bias - OFFSET) / SHRINKING
    joined.trunk[0].weight[units, units] = GAIN * SHRINKING * torch.eye(joined.game.actions)


class DetectorTeacher(PatchTeacher):
    """Trains the detectors to fire for their corrections, and in no other position of the trees."""

    MOST_SWEEPS = 12

    def _gaps(self, positions: Positions) -> np.ndarray:
        return np.zeros((len(positions), positions.game.actions), np.float32)

    def _harmless_openings(self, positions: Positions) -> np.ndarray:
        return self._gaps(positions)
