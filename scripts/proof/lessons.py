"""AlphaZero's loop, on a mix of self-play and of close positions from random games."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from fourfold.agents import Search
from fourfold.agents.networks.base import Evaluate, Network
from fourfold.core.threads import ThreadPool
from fourfold.envs import Game, Positions
from fourfold.training import Optimiser, SelfPlay, load_config
from fourfold.training.alphazero import Batch, Examples, loss
from fourfold.training.alphazero.algorithm import transformed_examples
from fourfold.training.learning.replay import ReplayBuffer

from .close_positions import close_positions

SIMULATIONS = 20
CHILDREN = 5
SELFPLAY_GAMES = 1024
SELFPLAY_SHARDS = 4
SEARCH_SHARDS = 24

BATCH_SIZE = 2048
STEPS_OF_A_ROUND = 200  # So a position is learned from about twice.
BUFFER_SIZE = 2_000_000

MakeEvaluator = Callable[[], Evaluate]


class Lesson(NamedTuple):
    """The settings of a stretch of training."""

    seed: int
    rounds: int
    random_games: int
    """How many games a round takes close positions from. Each gives about ten."""
    selfplay_moves: int
    """How many moves a round makes in each game of self-play."""
    learning_rate: float
    """It falls from this to nearly 0, in a straight line."""
    value_weight: float


def take_lesson(network: Network, lesson: Lesson, pool: ThreadPool) -> Iterator[int]:
    """Train a network, and yield the number of new examples after each round.

    A round's games and searches use the weights from before it, so they run while it learns.
    """
    game = network.game
    learner = _Learner(network, lesson)
    selfplays = [_new_selfplay(game, seed) for seed in range(SELFPLAY_SHARDS)]
    random = np.random.default_rng([lesson.seed, 1])
    positions = close_positions(game, network.evaluators()(), lesson.random_games, random)
    for rounds in range(lesson.rounds):
        make_evaluator = network.frozen_evaluators()
        tasks = [
            partial(learner.learn, spent=rounds / lesson.rounds),
            partial(close_positions, game, make_evaluator(), lesson.random_games, random),
        ]
        tasks += [partial(_play, selfplay, make_evaluator, lesson) for selfplay in selfplays]
        for rows in np.array_split(np.arange(len(positions)), SEARCH_SHARDS):
            seed = int(random.integers(2**63))
            tasks.append(partial(_search, positions[rows], make_evaluator, seed))

        _, positions, *shards = pool.map(lambda task: task(), tasks)
        parts = [examples for shard in shards for examples in shard]
        for examples in parts:
            learner.buffer.add(examples)
        yield sum(len(examples.states) for examples in parts)


def _new_selfplay(game: Game, seed: int) -> SelfPlay:
    return SelfPlay(
        game,
        seed=seed,
        threads=1,
        games=SELFPLAY_GAMES,
        simulations=SIMULATIONS,
        children=CHILDREN,
        opening_moves=14,
        easing=0.3,
    )


def _play(selfplay: SelfPlay, make_evaluator: MakeEvaluator, lesson: Lesson) -> list[Examples]:
    """Make a round's moves in each game, and return the examples of the games that end."""
    evaluate = make_evaluator()
    return [selfplay.step(evaluate).examples for _ in range(lesson.selfplay_moves)]


def _search(positions: Positions, make_evaluator: MakeEvaluator, seed: int) -> list[Examples]:
    """Return positions with the search's policy and values as their targets."""
    search = Search(positions.game, SIMULATIONS, children=CHILDREN, explore=True, seed=seed)
    found = search.run(make_evaluator(), positions)
    return [Examples(positions.states, found.candidates, found.candidate_policy, found.values)]


class _Learner:
    """Trains a network on the examples of the last few rounds."""

    def __init__(self, network: Network, lesson: Lesson) -> None:
        self.buffer = ReplayBuffer(Examples, BUFFER_SIZE)
        self._network = network
        settings = {"learning_rate": lesson.learning_rate, "value_weight": lesson.value_weight}
        self._config = load_config(network.game.name, {"learner": settings})
        self._optimiser = Optimiser(network, self._config.learner)
        self._random = np.random.default_rng(lesson.seed)

    def learn(self, spent: float) -> None:
        """Take a round's steps, with a fraction `spent` of the lesson gone."""
        if not len(self.buffer):
            return
        self._network.placed("cpu", "bfloat16")  # It is twice as fast, but has no compiled form.
        # The optimiser's own schedule begins to fall only halfway.
        with self._optimiser.learning(spent=(1 + spent) / 2):
            for _ in range(STEPS_OF_A_ROUND):
                batch = self._batch(self.buffer.sample(BATCH_SIZE, self._random))
                logits, values = self._network.predict(batch.positions)
                self._optimiser.minimise(loss(logits, values, batch)["loss"])
        self._network.placed("cpu", "float32")

    def _batch(self, examples: Examples) -> Batch:
        """Return examples for AlphaZero's loss, each under a random symmetry."""
        game = self._network.game
        symmetries = self._random.integers(game.symmetries, size=BATCH_SIZE)
        images = transformed_examples(game, examples, symmetries)
        return Batch(
            config=self._config,
            network=self._network,
            positions=Positions(game, images.states),
            candidates=torch.from_numpy(images.candidates),
            candidate_policy=torch.from_numpy(images.policy),
            values=torch.from_numpy(images.values),
        )
