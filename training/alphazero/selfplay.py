"""AlphaZero's self-play a move at a time, for a training loop of the user's own."""

from typing import Any, NamedTuple, cast

import numpy as np
from torch import nn

from ...agents.networks.base import Evaluate
from ...core.settings import checked
from ...core.storage import Arrays
from ...envs import Game, get_game
from ...envs.interfaces.conventions import pays_points
from ...envs.kernels.randomness import Chance, as_streams
from ..config import SelfPlayConfig
from ..selfplay.games import GamesInProgress
from .algorithm import Examples, SearchPolicy, examples_of
from .migration import with_present_games


class FinishedGames(NamedTuple):
    """The games that one step of self-play has ended, laid end to end."""

    examples: Examples
    """One for each of their moves."""
    lengths: np.ndarray
    """(games,): moves, not counting the random opening."""
    rewards: np.ndarray
    """(games, seats)"""
    moves: np.ndarray
    """(all moves,): the one that followed each example."""


class SelfPlay:
    """Games that a network plays against itself with search. A new one replaces each that ends.

    Args:
        config: A run's `config.selfplay`. By default, the general defaults.
        reward: As for `Search`, like `threads`.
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
        self.game = game = get_game(game)
        self.config = config = checked(SelfPlayConfig, dict(config or {}) | settings)
        reward = "points" if pays_points(game, reward) else "outcome"
        self._value_lambda = config.value_lambda
        self._policy = SearchPolicy(game, config, reward, config.games, threads)
        layout = Examples.allocate(game, config.children, 0)._asdict() | {
            "wandered": np.zeros(0, bool)
        }
        del layout["states"]
        self.games = GamesInProgress(game, reward, config, config.games, layout, config.wandering)
        self.games.start(as_streams(seed, config.games))
        self.positions = self.games.positions

    def step(self, network: nn.Module | Evaluate) -> FinishedGames:
        """Make one move in every game, and return those that it ends.

        `network` is anything that `Search.run` takes.
        """
        self.games.step(self._policy, cast(Any, network), network)
        ended = self.games.finished(replace=True)
        examples = examples_of(ended, self._value_lambda)
        return FinishedGames(examples, ended.lengths, ended.final_positions.rewards(), ended.moves)

    def snapshot(self) -> Arrays:
        """The unfinished games. Its names all start with `games/`."""
        return self.games.snapshot()

    def restore(self, arrays: Arrays) -> None:
        """Go on with the games of a snapshot. Other arrays beside them are ignored."""
        self.games.restore(with_present_games(self.game, arrays))
