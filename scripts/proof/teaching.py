"""Teaching the patch to open a gate for each correction, and to keep all other gates shut."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import softplus

from fourfold.agents.networks.base import Network
from fourfold.envs import Positions
from fourfold.training import Optimiser
from fourfold.training.config import LearnerConfig

from .corrections import Corrections, corrected_positions
from .outputs import BATCH_SIZE, ILLEGAL_GAP, logit_gaps, on_every_core

MARGIN = 1.0  # In logits: how far each gate should be on its right side.
LEARNED_MARGIN = 0.5
RANDOM_EXAMPLES = 200_000
EXAMPLES_OF_A_SWEEP = 100_000

MOST_PASSES = 40
STEPS_OF_A_PASS = 40
HARD_EXAMPLES_IN_A_BATCH = 384
CORRECTIONS_IN_A_BATCH = 128
LEARNING_RATE = 0.002
TEMPERATURE = 2  # Of the softmax by which hard examples are drawn.
SLOWING = 3  # Each round adds this to the divisor of the learning rate.


class Examples(NamedTuple):
    """Positions, and what each of their gates should do."""

    positions: Positions
    gaps: np.ndarray
    """(examples, actions): how far a gate must open to overrule the large network."""
    signs: np.ndarray
    """(examples, actions): 1 for a gate that should do that, and -1 for the others."""


class PatchTeacher:
    """Trains a patch on all corrections so far, and on positions that it must leave alone.

    Those are too many to train on. So the teacher collects the few in which a gate comes near
    to opening, which is known as hard negative mining.
    """

    MOST_SWEEPS = 3
    """How often a round searches all positions for gates that are about to open."""

    def __init__(self, base: Network, patch: Network, seed: int) -> None:
        self.corrections: Corrections = {}
        self._game = base.game
        self._evaluate_base = on_every_core(base)
        self._patch = patch
        learner = LearnerConfig(learning_rate=LEARNING_RATE)
        self._optimiser = Optimiser(patch, learner)
        self._random = np.random.default_rng(seed)
        self._negatives: list[Positions] = []
        self._rounds = 0

    def teach(self, corrections: Corrections, others: Positions) -> None:
        """Learn new corrections, and keep the large network's moves in the other positions."""
        self.corrections |= corrections
        if self._rounds == 0:
            self._add_negatives(others, RANDOM_EXAMPLES)
        self._fit()
        for _ in range(self.MOST_SWEEPS):
            self._add_negatives(self._near_to_opening(others), EXAMPLES_OF_A_SWEEP)
            if self._fit() == 0:
                break
        self._rounds += 1

    def _gaps(self, positions: Positions) -> np.ndarray:
        """Return (positions, actions): how far each gate must open to overrule the base."""
        return logit_gaps(self._evaluate_base, positions)

    def _harmless_openings(self, positions: Positions) -> np.ndarray:
        """Return (positions, actions): how far each gate may open. The best move's is free."""
        gaps = self._gaps(positions)
        return np.where(gaps == 0, ILLEGAL_GAP, gaps)

    def _add_negatives(self, positions: Positions, most: int) -> None:
        rows = self._random.permutation(len(positions))[:most]
        self._negatives.append(positions[rows])

    def _near_to_opening(self, others: Positions) -> Positions:
        """Return the positions in which some gate is within `MARGIN` of overruling the base."""
        evaluate_patch = on_every_core(self._patch)
        found = []
        for first in range(0, len(others), BATCH_SIZE):
            positions = others[first : first + BATCH_SIZE]
            gates, _ = evaluate_patch(positions)
            # The base is much slower, so it sees only the positions where its gaps could matter.
            rows = np.flatnonzero(gates.max(axis=1) > -MARGIN)
            excess = gates[rows] - self._harmless_openings(positions[rows])
            found.append(positions[rows[excess.max(axis=1) > -MARGIN]])
        return Positions.concatenate(found)

    def _examples(self) -> Examples:
        """Return the corrections and the negatives, with nothing that contradicts a correction."""
        corrected = corrected_positions(self._game, self.corrections)
        positions = Positions.concatenate([corrected, *self._negatives])
        signs = np.full((len(positions), self._game.actions), -1, np.float32)
        signs[np.arange(len(corrected)), list(self.corrections.values())] = 1

        # Boards that differ only in tokens that no longer matter have the same features, and so
        # the same logits. Keep the first of each kind, which is a correction if any of them is.
        logits, _ = self._evaluate_base(positions)
        _, rows = np.unique(logits, axis=0, return_index=True)
        is_negative = rows >= len(corrected)
        gaps = np.empty((len(rows), self._game.actions), np.float32)
        gaps[~is_negative] = self._gaps(positions[rows[~is_negative]])
        gaps[is_negative] = self._harmless_openings(positions[rows[is_negative]])
        return Examples(positions[rows], gaps, signs[rows])

    def _fit(self) -> int:
        """Train until the examples are learned, and return the number of passes that it took.

        It goes no further, since any step may open a gate in some other position.
        """
        examples = self._examples()
        corrected = np.flatnonzero(examples.signs.max(axis=1) > 0)
        for passes_done in range(MOST_PASSES):
            gates, _ = on_every_core(self._patch)(examples.positions)
            margins = (examples.signs * (gates - examples.gaps)).min(axis=1)
            if margins.min() > LEARNED_MARGIN:
                return passes_done

            hardness = np.exp(-margins.clip(min=-MARGIN) / TEMPERATURE, dtype=np.float64)
            shape = (STEPS_OF_A_PASS, HARD_EXAMPLES_IN_A_BATCH)
            batches = self._random.choice(len(margins), shape, p=hardness / hardness.sum())

            # Later rounds learn more slowly, so that they disturb less of the tree.
            remaining = (1 - passes_done / MOST_PASSES) / (1 + SLOWING * self._rounds)
            with self._optimiser.learning(spent=1 - remaining):
                for hard_rows in batches:
                    corrected_rows = self._random.choice(corrected, CORRECTIONS_IN_A_BATCH)
                    self._step(examples, np.concatenate([hard_rows, corrected_rows]))
        return MOST_PASSES

    def _step(self, examples: Examples, rows: np.ndarray) -> None:
        """Take one step against each gate's logistic loss, on some of the examples."""
        gates, _ = self._patch.predict(examples.positions[rows])
        excess = gates - torch.from_numpy(examples.gaps[rows])
        margins = torch.from_numpy(examples.signs[rows]) * excess
        self._optimiser.minimise(softplus(MARGIN - margins).sum(dim=1).mean())
