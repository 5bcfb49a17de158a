"""A policy: an algorithm's way to move."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ...agents.networks.base import Evaluate, Network, has_side_effects, not_training
from ...agents.networks.devices import as_array
from ...agents.search.sampling import draw_moves
from ...core.checks import check_indices
from ...envs import Positions
from ...envs.kernels.randomness import make_streams
from .opponents import CURRENT
from .trajectories import Trajectories

TRIAL_POSITIONS = 11  # Unlike any other size, so that a wrong shape shows.


@dataclass
class Turn:
    """What a policy is given: one thread's games in which the learner is to move."""

    positions: Positions
    """In each, the learner is to move."""
    network: Network
    """The one that learns."""
    evaluate: Evaluate
    """`network.evaluate` in its fastest form, which `Search.run` takes too."""
    streams: np.ndarray
    """`uint64` (positions,): each game's random state, as for `Search.run`."""
    wandering: np.ndarray
    """`bool` (positions,): with a collector's `wandering`, which should make a random move."""
    counts: Counter[str] = field(default_factory=Counter)
    """What is added here goes into the games' `metrics`."""

    def sample(self, logits: Any) -> tuple[np.ndarray, np.ndarray]:
        """A move from the softmax over the legal ones of each row, and its log-probability."""
        positions = self.positions
        return draw_moves(positions.game, as_array(logits), positions.masks(), self.streams)


Policy = Callable[[Turn], tuple[Any, Mapping[str, Any]]]
"""Gives an action for each position, and by name any arrays to keep, with a row for each."""


@torch.no_grad()
def try_policy(policy: Policy, network: Network) -> tuple[Trajectories, bool]:
    """Random games after one move by the policy, and whether that has side effects."""
    game, count = network.game, TRIAL_POSITIONS
    starts, answers = Positions.start(game, count), []

    def ask() -> None:
        evaluate, streams = network.evaluators()(), make_streams(0, count)
        answers.append(policy(Turn(starts[:], network, evaluate, streams, np.zeros(count, bool))))

    with not_training(network):
        is_impure = has_side_effects(network, ask)
    match answers[0]:
        case (_, Mapping() as given) if any(isinstance(it, Positions) for it in given.values()):
            raise ValueError("a policy keeps only arrays: its games will have their positions")
        case (actions, Mapping() as given):
            kept = {name: as_array(each) for name, each in given.items()}
        case _:
            raise ValueError("a policy must return actions, and a dict of arrays to keep")
    for name, array in kept.items():
        if array.shape[:1] != (count,) or array.dtype.kind not in "biuf":
            raise ValueError(
                f"a policy's {name!r} must be numbers with a row for each of {count} positions, "
                f"not {array.dtype} of shape {array.shape}"
            )
    moves = np.full((count, game.max_moves), -1, np.int16)
    going, positions = np.arange(count), starts[:]
    actions = check_indices("action", as_array(actions), count, game.actions)
    for ply in range(game.max_moves):
        positions.play(actions)
        moves[going, ply], is_on = actions, ~positions.over
        going, positions = going[is_on], positions[is_on]
        actions = positions.random_moves(ply)
    setups = np.full_like(moves, -1), starts.states, np.full((count, game.seats), CURRENT)
    played = (moves >= 0).sum(axis=1), moves[moves >= 0], np.nonzero(moves >= 0)[1] == 0
    return Trajectories(game, network.reward, *setups, *played, kept), is_impure
