"""Masked PPO (Schulman et al., 2017): self-play without search, against a mix of opponents."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..agents.networks.base import Network, usable_threads
from ..core.storage import Arrays, prefixed, section
from ..core.threads import ThreadPool
from .config import TrainConfig
from .learning import losses
from .learning.learner import Learner
from .learning.replay import take_rows
from .learning.softmax import log_probabilities_and_entropies
from .parallelism import larger_sizes, learning_threads, playing_threads
from .selfplay.collector import Collector
from .selfplay.policy import Turn
from .selfplay.trajectories import Trajectories

__all__ = ["PPO", "Batch", "loss"]

# Ye et al. (2020). Without it, one bad move that has grown far likelier can swamp its batch.
DUAL_CLIP = 3
ERROR_FLOOR = 0.5  # Of the mean error. It bounds the weight of a position that was foreseen.


def policy(turn: Turn) -> tuple[np.ndarray, Arrays]:
    logits, values = turn.evaluate(turn.positions)
    actions, log_probabilities = turn.sample(logits)
    return actions, {"log_probabilities": log_probabilities, "values": values}


class Targets(NamedTuple):
    fields: list[np.ndarray]  # A `Batch`'s.
    chances: np.ndarray  # (positions,): of being learned from.
    explained_variance: float  # Of the returns, by the values.


def targets(games: Trajectories, config: TrainConfig) -> Targets:
    """Generalised advantage estimation (Schulman et al., 2016), undiscounted, for every seat."""
    values = games.kept["values"]
    returns = games.lambda_returns(values, config.ppo.gae_lambda).astype(np.float32)
    advantages = returns[:, 0] - values[:, 0]
    explained = 1 - advantages.var() / max(returns[:, 0].var(), 1e-8)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    if favours_large_errors(config):
        chances = sampling_chances(np.linalg.norm(returns - values, axis=1), config.ppo.sampled)
    else:
        chances = np.full_like(advantages, config.ppo.sampled)
    played = games.positions.states, games.actions, games.kept["log_probabilities"]
    endings = losses.Endings.of(games) if config.learner.loss else ()
    return Targets([*played, returns, advantages, chances, *endings], chances, float(explained))


def favours_large_errors(config: TrainConfig) -> bool:
    """Return whether positions with large errors are likelier to be sampled than the others.

    Weights make up for that only in a plain mean over the outputs, as the built-in loss is. A
    user's loss may be anything, so it gets a uniform sample, which needs no weights.
    """
    return config.ppo.sampled < 1 and config.learner.loss is None


def sampling_chances(errors: np.ndarray, share: float) -> np.ndarray:
    """Their mean is `share`. A gradient grows with the error, and most errors are tiny."""
    if share == 1:
        return np.ones_like(errors)
    chances = errors + ERROR_FLOOR * errors.mean() + 1e-8
    for _ in range(20):
        chances = np.minimum(1, chances * (share / chances.mean()))
    return chances


def sample(chances: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Rows in random order, and at least one. Systematic sampling takes each by its own chance."""
    order = random.permutation(len(chances))
    counts = np.ceil(np.cumsum(chances[order], dtype=float) - random.random())
    taken = np.diff(counts, prepend=0) > 0
    return order[taken] if taken.any() else order[:1]


@dataclass
class Batch(losses.Batch):
    """The learner's own moves."""

    actions: Tensor
    """`int64` (positions,): the move that was played."""
    log_probabilities: Tensor
    """(positions,): of that move, when it was played."""
    returns: Tensor
    """(positions, seats): the target for the values, the mover's first."""
    advantages: Tensor
    """(positions,): normalised over the iteration."""
    chances: Tensor = field(default_factory=Tensor)
    """(positions,): each had of being sampled. The outputs' gradients already make up for them."""

    def _outputs(self) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        logits, values, heads = super()._outputs()
        if not favours_large_errors(self.config):
            return logits, values, heads
        return self._weighted(logits), self._weighted(values), heads

    def _weighted(self, output: Tensor) -> Tensor:
        """So a plain mean, in any loss, has on average the gradient that all positions give."""
        if output.requires_grad:
            weights = (self.config.ppo.sampled / self.chances)[:, None]
            (output := output.view_as(output)).register_hook(weights.mul)
        return output

    def evaluate_actions(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """By the softmax over the legal moves: each action's log-probability, and the entropy."""
        return log_probabilities_and_entropies(
            self.positions.game, logits, self.masks, self.actions
        )


def loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The clipped objective over the legal moves, the values' squared error, and entropy."""
    ppo, advantages = batch.config.ppo, batch.advantages
    log_probabilities, entropies = batch.evaluate_actions(logits)
    log_ratio, entropy = log_probabilities - batch.log_probabilities, entropies.mean()
    ratio = log_ratio.exp()
    capped, clipped = ratio.clamp(max=DUAL_CLIP), ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
    gain = torch.minimum(capped * advantages, clipped * advantages)
    policy_loss, value_loss = -gain.mean(), (values - batch.returns).square().mean()
    total = policy_loss + batch.config.learner.value_weight * value_loss
    return {
        "loss": total - ppo.entropy_weight * entropy,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": (ratio - 1 - log_ratio).mean(),
        "clip_fraction": ((ratio - 1).abs() > ppo.clip).float().mean(),
    }


class PPO:
    """The `Algorithm` called `ppo`. It plays a batch of whole games, and then learns from them."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.collector = Collector(config, network, policy)
        trial = targets(self.collector.trial, config).fields
        threads = learning_threads(config, config.threads)
        self.learner = Learner(config, network, Batch, loss, trial, threads, on_policy=True)
        self.advice = larger_sizes(config, max(threads, playing_threads(config, 0)))

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        """Play and learn once, as `Algorithm` describes."""
        config, random = self.config, np.random.default_rng([self.config.seed, iteration])
        games = self.collector.collect(iteration)
        if not len(games.positions):
            return games.metrics
        (fields, chances, explained), minibatches = targets(games, config), []
        for _ in range(config.ppo.epochs):
            rows = sample(chances, random)
            steps = max(1, round(len(rows) / config.learner.batch_size))
            minibatches += np.array_split(rows, steps)
        with ThreadPool(usable_threads(self.network, config.threads)) as pool:
            learned = self.learner.learn(partial(take_rows, fields), minibatches, spent, pool)
        return learned | {"explained_variance": explained} | games.metrics

    def snapshot(self) -> Arrays:
        """All that it needs to go on, besides the network."""
        return prefixed("learner", self.learner.optimiser.snapshot()) | self.collector.snapshot()

    volatile_snapshot = snapshot

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot."""
        self.learner.optimiser.restore(section("learner", arrays))
        self.collector.restore(arrays)
