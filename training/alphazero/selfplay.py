"""AlphaZero's self-play, one move at a time, for a training loop of the user's own."""

from typing import Any, NamedTuple, cast

import numpy as np
from torch import nn

from ...agents.networks.base import Evaluate
from ...core.settings import checked
from ...core.storage import Arrays
from ...envs import Game, get_game
from ...envs.interfaces.conventions import check_reward
from ...envs.kernels.randomness import Chance, as_streams
from ..config import SelfPlayConfig
from ..migrations.checkpoints import upgrade_games
from ..selfplay.games import GamesInProgress
from .algorithm import Examples, SearchPolicy, examples_of


class FinishedGames(NamedTuple):
    """The games that one step of self-play has ended, laid end to end."""

    examples: Examples
    """An example for each of their moves."""
    lengths: np.ndarray
    """(games,): the number of moves in each, without its random opening."""
    rewards: np.ndarray
    """(games, seats): their results."""
    moves: np.ndarray
    """(all moves,): the move that was played from each example."""


class SelfPlay:
    """Games that a network plays against itself with search. A new one replaces each that ends.

    Args:
        config: A run's `config.selfplay`. By default, each setting has its general default.
        reward: What the seats play for, `outcome` or `points`.
        threads: How many threads the search may use.
        settings: Changes to `config`, as in `games=256, simulations=16`.
    """

    def __init__(
        self,
        game: str | Game,
        config: SelfPlayConfig | None = None,
        seed: Chance = 0,
        *,
        reward: str = "outcome",
        threads: int | None = None,
        **settings: Any,
    ) -> None:
        game = get_game(game)
        config = checked(SelfPlayConfig, dict(config or {}) | settings)
        reward = check_reward(game, reward)
        self.game = game
        self.config = config
        self._value_lambda = config.value_lambda
        self._policy = SearchPolicy(
            game, config, reward=reward, batch_size=config.games, threads=threads
        )

        empty = Examples.allocate(game, config.children, 0)
        kept_layout = {
            "candidates": empty.candidates,
            "policy": empty.policy,
            "values": empty.values,
            "wandered": np.zeros(0, bool),
        }
        self.games = GamesInProgress(
            game,
            config,
            count=config.games,
            reward=reward,
            kept_layout=kept_layout,
            wandering=config.wandering,
        )
        self.games.start(as_streams(seed, config.games))
        self.positions = self.games.positions

    def step(self, network: nn.Module | Evaluate) -> FinishedGames:
        """Make one move in every game, and return the games that end with it.

        `network` is anything that `Search.run` takes.
        """
        self.games.step(self._policy, network=cast(Any, network), evaluate=network)
        ended = self.games.finished(replace=True)
        return FinishedGames(
            examples=examples_of(ended, self._value_lambda),
            lengths=ended.lengths,
            rewards=ended.final_positions.rewards(),
            moves=ended.moves,
        )

    def snapshot(self) -> Arrays:
        """Return the unfinished games, under names that all start with `games/`."""
        return self.games.snapshot()

    def restore(self, arrays: Arrays) -> None:
        """Go on with the games of a snapshot. Other arrays in it are ignored."""
        self.games.restore(upgrade_games(arrays, self.game))
