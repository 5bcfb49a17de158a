"""Gumbel AlphaZero (Danihelka et al., 2022): its policy, targets, loss and iteration."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import MASKED_LOGIT, Network
from ...agents.search.search import Search, by_action
from ...agents.search.tree import Trees
from ...core.memory import require_memory
from ...core.storage import Arrays, prefixed, section
from ...core.threads import ThreadPool
from ...envs import Game, Positions, action_images
from ...envs.kernels.randomness import draw_below
from ..config import SelfPlayConfig, TrainConfig
from ..learning import losses
from ..learning.learner import Fields, Learner
from ..learning.replay import ReplayBuffer
from ..parallelism import larger_sizes, learning_threads, playing_threads
from ..selfplay.collector import Collector
from ..selfplay.policy import Turn
from ..selfplay.quiet_moves import wander
from ..selfplay.trajectories import Trajectories
from .migration import with_present_games

CLEARLY_WINNING = 0.8
EVALUATIONS_IN_LEARNING = 7  # Of a search, in the time that it takes to learn from a position.


class SearchPolicy:
    """Plays what the search finds, but for a seat that wanders or eases off.

    It searches `games` at once, or with None as many as `Search` does by default.
    """

    def __init__(
        self,
        game: Game,
        config: SelfPlayConfig,
        reward: str,
        games: int | None,
        threads: int | None,
    ) -> None:
        simulations, children = config.simulations, config.children
        trees = (games or 1) * (simulations + 1) * Trees.node_bytes(game, children)
        sizes = f"selfplay.games={config.games} selfplay.{simulations=} selfplay.{children=}"
        require_memory(sizes, trees)
        self.easing = config.easing if reward == "outcome" else 0
        self.search = Search(
            game,
            simulations,
            children=children,
            value_scale=config.value_scale,
            explore=True,
            reward=reward,
            threads=threads,
            batch_size=games,
        )

    def __call__(self, turn: Turn) -> tuple[np.ndarray, Arrays]:
        positions, streams, wandered = turn.positions, turn.streams, turn.wandering
        found = self.search.run(turn.evaluate, positions, streams=streams)
        turn.counts["new_simulations"] += int(found.candidate_visits.sum())
        turn.counts["searched_positions"] += len(positions)
        if self.easing:
            eases_off = draw_below(streams, 1000) < 1000 * self.easing
            wandered |= eases_off & (found.values[:, 0] > CLEARLY_WINNING)
        trial = np.empty(positions.game.state_size, np.int64)
        wander(positions.game.rules, positions.states, streams, wandered, found.actions, trial)
        kept = {"candidates": found.candidates, "policy": found.candidate_policy}
        return found.actions, kept | {"values": found.values, "wandered": wandered}


class Examples(NamedTuple):
    """Searched positions with their targets. All fields have the same leading axes."""

    states: np.ndarray
    """(examples, state_size): `Positions(game, states)` gives the positions."""
    candidates: np.ndarray
    """(examples, children): the moves searched, padded with -1."""
    policy: np.ndarray
    """(examples, children): the target over those moves."""
    values: np.ndarray
    """(examples, seats): the target, with the mover's first."""

    @staticmethod
    def allocate(game: Game, children: int, *shape: int) -> "Examples":
        """Zeros, with leading axes of `shape`."""
        children = min(children, game.actions)
        return Examples(
            states=np.zeros((*shape, game.state_size), np.int64),
            candidates=np.zeros((*shape, children), np.int16),
            policy=np.zeros((*shape, children), np.float32),
            values=np.zeros((*shape, game.seats), np.float32),
        )

    def policy_by_action(self, game: Game) -> np.ndarray:
        """(examples, actions): `policy`, with 0 for each move that was not searched."""
        return by_action(game, self.candidates, self.policy)

    def take(self, index: Any) -> "Examples":
        """Those at an index."""
        return Examples(*(field[index] for field in self))


def examples_of(games: Trajectories, value_lambda: float) -> Examples:
    """A value's target blends the search's with what followed, unless a random move followed."""
    kept, decays = games.kept, np.where(games.kept["wandered"], 0.0, value_lambda)
    later, decays = games.lambda_returns(kept["values"], decays), decays[:, None]
    values = ((1 - decays) * kept["values"] + decays * later).astype(np.float32)
    return Examples(games.positions.states, kept["candidates"], kept["policy"], values)


@dataclass
class Batch(losses.Batch):
    """Examples from the buffer, each turned by a random symmetry."""

    candidates: Tensor
    """`int64` (positions, children): the moves that were searched, padded with -1."""
    candidate_policy: Tensor
    """(positions, children): the target over those moves."""
    values: Tensor
    """(positions, seats): the target, the mover's first."""

    @cached_property
    def policy(self) -> Tensor:
        """(positions, actions): the target, with 0 for each move that was not searched."""
        zeros = torch.zeros_like(self.masks, dtype=torch.float32)
        return zeros.scatter_add(1, self.candidates.clamp(min=0), self.candidate_policy)


def loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The policy's cross-entropy, and the values' squared error.

    The softmax is over the searched moves only, since the target says nothing about the others.
    """
    searched = logits.gather(1, batch.candidates.clamp(min=0))
    log_policy = searched.masked_fill(batch.candidates < 0, MASKED_LOGIT).log_softmax(dim=1)
    policy_loss = -(batch.candidate_policy * log_policy).sum(dim=1).mean()
    value_loss = (values - batch.values).square().mean()
    total = policy_loss + batch.config.learner.value_weight * value_loss
    return {"loss": total, "policy_loss": policy_loss, "value_loss": value_loss}


class AlphaZero:
    """The `Algorithm` called `alphazero`. It plays some moves while it learns from older games."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        game, selfplay, is_local = network.game, config.selfplay, config.backend == "local"
        simulations = selfplay.simulations
        self.collector = Collector(
            config,
            network,
            SearchPolicy(game, selfplay, network.reward, selfplay.games if is_local else None, 1),
            moves=selfplay.moves,
            simulations=simulations,
            wandering=selfplay.wandering,
        )
        trial = examples_of(self.collector.trial, selfplay.value_lambda)
        self.buffer = ReplayBuffer(Examples, config.learner.buffer_size)
        self.buffer.add(trial.take(slice(0)))  # So that its size is checked now.
        self.endings = ReplayBuffer(losses.Endings, config.learner.buffer_size)
        """With a user's loss, one for each example."""
        self._searched = selfplay.games * selfplay.moves
        # A last column turns -1, which stands for no move, into itself.
        self._action_images = np.pad(action_images(game), [(0, 0), (0, 1)], constant_values=-1)

        # The learner takes threads in proportion to its part of the work.
        work = EVALUATIONS_IN_LEARNING * config.learner.reuse
        share = work / (work + simulations) if is_local else 1
        threads = learning_threads(config, math.ceil(config.threads * share))
        self.advice = larger_sizes(config, threads + playing_threads(config, simulations))
        endings = losses.Endings.of(self.collector.trial) if config.learner.loss else None
        fields = self._augmented(trial, endings, np.zeros(len(trial.states), np.int64))
        self.learner = Learner(config, network, Batch, loss, fields, threads)

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        """Play and learn once, as `Algorithm` describes."""
        selfplay, learn = self.config.selfplay, partial(self._learn, iteration, spent)
        games = self.collector.collect_during(iteration, learn, self.learner.threads)
        self.buffer.add(examples_of(games, selfplay.value_lambda))
        if self.config.learner.loss:
            self.endings.add(losses.Endings.of(games))
        self._searched = int(games.metrics.pop("searched_positions", 0))
        sizes = {"new_positions": self._searched, "buffer_size": len(self.buffer)}
        return games.metrics | sizes

    def _learn(self, iteration: int, spent: float, pool: ThreadPool) -> dict[str, float]:
        config, symmetries = self.config, self.network.game.symmetries
        if not (positions := min(self._searched, len(self.buffer))):
            return {}

        def fetch(rows: np.ndarray) -> Fields:
            ages, symmetry = np.divmod(rows, symmetries)
            endings = self.endings.aged(ages) if config.learner.loss else None
            return self._augmented(self.buffer.aged(ages), endings, symmetry)

        size, random = config.learner.batch_size, np.random.default_rng([config.seed, iteration])
        steps = max(1, round(config.learner.reuse * positions / size))
        minibatches = random.integers(len(self.buffer) * symmetries, size=(steps, size))
        return self.learner.learn(fetch, list(minibatches), spent, pool)

    def _augmented(
        self, examples: Examples, endings: losses.Endings | None, symmetries: np.ndarray
    ) -> Fields:
        def turned(states: np.ndarray) -> np.ndarray:
            return Positions(self.network.game, states).transformed(symmetries).states

        candidates = self._action_images[symmetries[:, None], examples.candidates]
        fields = [turned(examples.states), candidates, examples.policy, examples.values]
        if endings:
            fields += (
                turned(endings.final_states),
                self._action_images[symmetries, endings.next_actions],
            )
        return fields

    def snapshot(self) -> Arrays:
        """All that it needs to go on, besides the network."""
        return self.volatile_snapshot() | prefixed(
            "buffer", self.buffer.snapshot() | self.endings.snapshot()
        )

    def volatile_snapshot(self) -> Arrays:
        """What an iteration that fails may have changed. It fills the buffer last."""
        learner = self.learner.optimiser.snapshot() | {"new_positions": np.array(self._searched)}
        return prefixed("learner", learner) | self.collector.snapshot()

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot."""
        self.learner.optimiser.restore(section("learner", arrays))
        self._searched = int(arrays.get("learner/new_positions", self._searched))
        self.collector.restore(with_present_games(self.network.game, arrays))
        if examples := section("buffer", arrays):
            self.buffer.restore(examples)
        if examples and self.config.learner.loss:
            # Where the endings were not kept, a state that is not final says so.
            states = examples["states"]
            self.endings.restore(
                {"final_states": states, "next_actions": 0 * states[:, 0]} | examples
            )
