"""Masked PPO (Schulman et al., 2017): self-play without search, against a mix of opponents."""

from dataclasses import dataclass
from functools import partial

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
from .parallelism import larger_sizes, learning_threads
from .selfplay.collector import Collector
from .selfplay.policy import Turn
from .selfplay.trajectories import Trajectories

__all__ = ["PPO", "Batch", "loss"]

# Ye et al. (2020). Without it, one bad move that has grown far likelier can swamp its batch.
DUAL_CLIP = 3


def policy(turn: Turn) -> tuple[np.ndarray, Arrays]:
    logits, values = turn.evaluate(turn.positions)
    actions, log_probabilities = turn.sample(logits)
    return actions, {"log_probabilities": log_probabilities, "values": values}


def targets(games: Trajectories, config: TrainConfig) -> tuple[list[np.ndarray], float]:
    """A `Batch`'s fields, and the variance of the returns that the values explain.

    This is generalised advantage estimation (Schulman et al., 2016), undiscounted, for every seat.
    """
    values = games.kept["values"]
    returns = games.lambda_returns(values, config.ppo.gae_lambda).astype(np.float32)
    advantages = returns[:, 0] - values[:, 0]
    explained = 1 - advantages.var() / max(returns[:, 0].var(), 1e-8)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    played = games.positions.states, games.actions, games.kept["log_probabilities"]
    endings = losses.Endings.of(games) if config.learner.loss else ()
    return [*played, returns, advantages, *endings], float(explained)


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
        trial = targets(self.collector.trial, config)[0]
        threads = learning_threads(config, config.threads)
        self.learner = Learner(config, network, Batch, loss, trial, threads, on_policy=True)
        # Playing is the smaller part of the work, so it need not keep all threads busy.
        self.advice = larger_sizes(config, 0, config.threads // 2, config.threads)

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        """Play and learn once, as `Algorithm` describes."""
        config, random = self.config, np.random.default_rng([self.config.seed, iteration])
        games = self.collector.collect(iteration)
        if not (count := len(games.positions)):
            return games.metrics
        fields, explained = targets(games, config)
        steps = max(1, round(count / config.learner.batch_size))
        orders = (random.permutation(count) for _ in range(config.ppo.epochs))
        minibatches = [rows for order in orders for rows in np.array_split(order, steps)]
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
