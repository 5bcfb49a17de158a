"""Gumbel AlphaZero (Danihelka et al., 2022): its policy, targets, loss and iteration."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import MASKED_LOGIT, Network
from ...agents.search.search import Search, by_action
from ...agents.search.tree import Trees
from ...core.memory import require_memory
from ...core.storage import Arrays, prefixed, section
from ...core.workers.team import ALONE, Team
from ...envs import Game, Positions, action_images
from ...envs.kernels.randomness import draw_below
from ..algorithm import Algorithm
from ..config import SelfPlayConfig, TrainConfig
from ..evaluation.records import GameRecord
from ..learning import losses
from ..learning.learner import Learner, worker_random
from ..learning.losses import Endings
from ..learning.replay import ReplayBuffer
from ..selfplay.collector import Collector
from ..selfplay.policy import Turn
from ..selfplay.quiet_moves import wander
from ..selfplay.trajectories import Trajectories

CLEARLY_WINNING = 0.8  # A seat whose value is above this may ease off.


class SearchPolicy:
    """Plays the move that the search finds, or now and then a quiet random one.

    A seat moves at random while it is wandering, and with probability `selfplay.easing` when it is
    clearly winning, which is called easing off.

    Args:
        batch_size: How many positions it searches at once. None leaves that to `Search`.
        threads: How many threads each search may use. With several, it runs `Turn.network`.
    """

    def __init__(
        self,
        game: Game,
        config: SelfPlayConfig,
        *,
        reward: str,
        batch_size: int | None,
        threads: int | None,
    ) -> None:
        tree_bytes = (config.simulations + 1) * Trees.node_bytes(game, config.children)
        sizes = (
            f"selfplay.games={config.games} selfplay.simulations={config.simulations} "
            f"selfplay.children={config.children}"
        )
        require_memory(sizes, (batch_size or 1) * tree_bytes)

        self.easing = config.easing if reward == "outcome" else 0
        self.search = Search(
            game,
            config.simulations,
            children=config.children,
            value_scale=config.value_scale,
            explore=True,
            reward=reward,
            threads=threads,
            batch_size=batch_size,
        )

    def __call__(self, turn: Turn) -> tuple[np.ndarray, Arrays]:
        """Search each position, and keep the search's policy and values for the targets."""
        positions = turn.positions
        evaluate = turn.evaluate if self.search.threads == 1 else turn.network
        found = self.search.run(evaluate, positions, streams=turn.streams)
        turn.counts["new_simulations"] += int(found.candidate_visits.sum())
        turn.counts["new_evaluations"] += int(found.evaluations.sum())
        turn.counts["searched_positions"] += len(positions)

        is_random = turn.wandering
        if self.easing:
            may_ease_off = draw_below(turn.streams, 1000) < 1000 * self.easing
            is_random |= may_ease_off & (found.values[:, 0] > CLEARLY_WINNING)
        game = positions.game
        scratch = np.empty(game.state_size, np.int64)
        wander(game.rules, positions.states, turn.streams, is_random, found.actions, scratch)

        return found.actions, {
            "candidates": found.candidates,
            "policy": found.candidate_policy,
            "values": found.values,
            "wandered": is_random,
        }


class Examples(NamedTuple):
    """Searched positions with their targets. All the fields have the same leading axes."""

    states: np.ndarray
    """(examples, state_size): `Positions(game, states)` gives the positions."""
    candidates: np.ndarray
    """(examples, children): the moves that were searched, padded with -1."""
    policy: np.ndarray
    """(examples, children): the target for the policy over those moves."""
    values: np.ndarray
    """(examples, seats): the target for the values, the mover's first."""

    @staticmethod
    def allocate(game: Game, children: int, *shape: int) -> "Examples":
        """Return examples that are all zeros, with leading axes of `shape`."""
        children = min(children, game.actions)
        return Examples(
            states=np.zeros((*shape, game.state_size), np.int64),
            candidates=np.zeros((*shape, children), np.int16),
            policy=np.zeros((*shape, children), np.float32),
            values=np.zeros((*shape, game.seats), np.float32),
        )

    def policy_by_action(self, game: Game) -> np.ndarray:
        """Return `policy` as (examples, actions), with 0 for each move that was not searched."""
        return by_action(game, self.candidates, self.policy)

    def take(self, index: Any) -> "Examples":
        """Return the examples at any NumPy index."""
        return Examples(*(field[index] for field in self))


def transformed_examples(game: Game, examples: Examples, symmetries: np.ndarray) -> Examples:
    """Return each example under its member of `symmetries`, with `int64` candidates."""
    return examples._replace(
        states=Positions(game, examples.states).transformed(symmetries).states,
        candidates=_padded_action_images(game)[symmetries[:, None], examples.candidates],
    )


@lru_cache(maxsize=64)
def _padded_action_images(game: Game) -> np.ndarray:
    """Return `action_images`, with a last column that maps the padding, -1, to -1."""
    return np.pad(action_images(game), [(0, 0), (0, 1)], constant_values=-1)


def examples_of(games: Trajectories, value_lambda: float) -> Examples:
    """Return the learner's positions in some games, with their targets.

    The target for the values blends those of the search with the λ-return of what followed. After
    a random move, what followed says nothing of the position, so only the search counts.
    """
    search_values = games.kept["values"]
    decays = np.where(games.kept["wandered"], 0.0, value_lambda)
    returns = games.lambda_returns(search_values, decays)
    values = (1 - decays[:, None]) * search_values + decays[:, None] * returns
    return Examples(
        states=games.positions.states,
        candidates=games.kept["candidates"],
        policy=games.kept["policy"],
        values=values.astype(np.float32),
    )


@dataclass
class Batch(losses.Batch):
    """Examples from the replay buffer, each under a random symmetry of the game."""

    candidates: Tensor
    """`int64` (positions, children): the moves that were searched, padded with -1."""
    candidate_policy: Tensor
    """(positions, children): the target for the policy over those moves."""
    values: Tensor
    """(positions, seats): the target for the values, the mover's first."""

    @cached_property
    def policy(self) -> Tensor:
        """The policy's target as (positions, actions), with 0 for a move that was not searched."""
        zeros = torch.zeros_like(self.masks, dtype=torch.float32)
        return zeros.scatter_add(1, self.candidates.clamp(min=0), self.candidate_policy)


def loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """Return AlphaZero's loss: the policy's cross-entropy, and the values' squared error."""
    value_weight = batch.config.learner.value_weight

    # Policy loss, over the searched moves only, since the target says nothing about the others
    searched_logits = logits.gather(1, batch.candidates.clamp(min=0))
    is_padding = batch.candidates < 0
    log_policy = searched_logits.masked_fill(is_padding, MASKED_LOGIT).log_softmax(dim=1)
    policy_loss = -(batch.candidate_policy * log_policy).sum(dim=1).mean()

    # Value loss
    value_loss = (values - batch.values).square().mean()

    return {
        "loss": policy_loss + value_weight * value_loss,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
    }


class AlphaZero(Algorithm):
    """The algorithm called `alphazero`. It plays some moves, and learns from earlier games.

    Args:
        team: The workers that run it together, each with a shard of the games and of the buffer.
    """

    def __init__(self, config: TrainConfig, network: Network, team: Team = ALONE) -> None:
        self.config = config
        self.network = network
        self.team = team
        selfplay = config.selfplay

        policy = SearchPolicy(
            network.game,
            selfplay,
            reward=network.reward,
            batch_size=selfplay.games if config.backend == "local" else None,
            threads=_search_threads(config),
        )
        self.collector = Collector(
            config,
            network,
            policy,
            moves=selfplay.moves,
            simulations=selfplay.simulations,
            wandering=selfplay.wandering,
            team=team,
        )
        # The learner's moves in the last iteration, which decide how many steps the next takes.
        self._new_positions = selfplay.games * selfplay.moves

        trial = examples_of(self.collector.trial, selfplay.value_lambda)
        buffer_size = config.learner.buffer_size
        example_bytes = sum(field[0].nbytes for field in trial)
        require_memory(f"a buffer_size of {buffer_size:,}", buffer_size * example_bytes)
        capacity = len(team.shard(buffer_size))
        self.buffer = ReplayBuffer(Examples, capacity)
        self.buffer.add(trial.take(slice(0)))  # So that even a first snapshot has every field.
        self.endings = ReplayBuffer(Endings, capacity)  # For a user's loss.

        trial_endings = Endings.of(self.collector.trial) if config.learner.loss else None
        identity = np.zeros(len(trial.states), np.int64)
        self.learner = Learner(
            config,
            network,
            batch_class=Batch,
            loss=loss,
            trial=self._transformed(trial, trial_endings, identity),
            team=team,
        )

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        """Play `selfplay.moves` in each game, learn from the buffer, and add the games to that."""
        games = self.collector.collect_during(iteration, lambda _: self._learn(iteration, spent))

        self.buffer.add(examples_of(games, self.config.selfplay.value_lambda))
        if self.config.learner.loss:
            self.endings.add(Endings.of(games))

        # The collector counts a position when its game ends, which is less steady than this.
        self._new_positions = int(games.metrics.pop("searched_positions", 0))
        buffer_size = self.team.total(len(self.buffer))
        return games.metrics | {"new_positions": self._new_positions, "buffer_size": buffer_size}

    def snapshot(self) -> Arrays:
        """Return the optimiser's state, the pool, the unfinished games and the replay buffer."""
        buffer = self.buffer.snapshot() | self.endings.snapshot()
        return self.volatile_snapshot() | prefixed("buffer", buffer)

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot. If it has no replay buffer, the present one stays."""
        learner = section("learner", arrays)
        self.learner.optimiser.restore(learner)
        self._new_positions = int(learner.get("new_positions", self._new_positions))
        self.collector.restore(arrays)

        buffer = section("buffer", arrays)
        if not buffer:
            return
        self.buffer.restore(buffer)
        if self.config.learner.loss:
            # The buffer may be from before the loss. A state that is not final then shows that.
            states = buffer["states"]
            unknown = Endings(final_states=states, next_actions=np.zeros(len(states), np.int64))
            self.endings.restore(unknown._asdict() | buffer)

    def volatile_snapshot(self) -> Arrays:
        """Return the snapshot without the replay buffer, which an iteration changes last."""
        learner = self.learner.optimiser.snapshot()
        learner["new_positions"] = np.array(self._new_positions)
        return prefixed("learner", learner) | self.collector.snapshot()

    def averaged_weights(self) -> dict[str, Tensor]:
        """Return the moving average of the weights, if `learner.average` is set."""
        return self.learner.optimiser.averaged_weights()

    def take_saved_games(self) -> list[GameRecord]:
        """Return the games that `selfplay.save_games` has picked since the last call."""
        return self.collector.take_saved_games()

    def _learn(self, iteration: int, spent: float) -> dict[str, float]:
        """Take enough steps that a position is learned from `learner.reuse` times on average."""
        config = self.config
        new_positions = min(self._new_positions, self.team.total(len(self.buffer)))
        if not new_positions:
            return {"new_steps": 0}

        batch_size = config.learner.batch_size
        steps = max(1, round(config.learner.reuse * new_positions / batch_size))
        shard_size = len(self.team.shard(batch_size)) if len(self.buffer) else 0
        random = worker_random(config.seed, iteration, self.team)
        row_count = len(self.buffer) * self.network.game.symmetries
        shards = random.integers(row_count, size=(steps, shard_size))
        return self.learner.learn(self._fetch, list(shards), spent)

    def _fetch(self, rows: np.ndarray) -> Arrays:
        """Return examples from the buffer. There is a row for each example under each symmetry."""
        ages, symmetries = np.divmod(rows, self.network.game.symmetries)
        endings = self.endings.aged(ages) if self.config.learner.loss else None
        return self._transformed(self.buffer.aged(ages), endings, symmetries)

    def _transformed(
        self, examples: Examples, endings: Endings | None, symmetries: np.ndarray
    ) -> Arrays:
        """Apply a symmetry to each example, and return them as `Learner.batch` takes them."""
        game = self.network.game
        images = transformed_examples(game, examples, symmetries)
        arrays = {
            "states": images.states,
            "candidates": images.candidates,
            "candidate_policy": images.policy,
            "values": images.values,
        }
        if endings:
            final_positions = Positions(game, endings.final_states)
            arrays["final_states"] = final_positions.transformed(symmetries).states
            arrays["next_actions"] = _padded_action_images(game)[symmetries, endings.next_actions]
        return arrays


def _search_threads(config: TrainConfig) -> int:
    """Return 1, or on a GPU `threads`, so that trees grow while another batch is on the device."""
    waits_for_a_device = config.device == "cuda" and config.backend == "local"
    return config.threads if waits_for_a_device and not config.opponents.foresee else 1
