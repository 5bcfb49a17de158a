"""Self-play: a batch of games that a network plays against itself, with search."""

from typing import NamedTuple

import numpy as np

from ..agents.search import Evaluate, GumbelSearch
from ..agents.storage import Arrays
from ..envs import Game, Positions, contract
from ..envs.bits import copy
from ..envs.contract import OVER, PLAYER, Rules
from ..envs.derived import has_forcing_move, random_move
from ..envs.jit import entry
from ..envs.randomness import random_below
from .config import SelfPlayConfig
from .replay import Examples

QUIET_MOVE_ATTEMPTS = 8


class FinishedGames(NamedTuple):
    examples: Examples
    lengths: np.ndarray  # (games,): moves, not counting the random opening.
    rewards: np.ndarray  # (games, seats)


class SelfPlay:
    """One game for each of `streams`. A game that ends is replaced by a new one."""

    def __init__(self, game: Game, config: SelfPlayConfig, streams: np.ndarray) -> None:
        count = len(streams)
        self.game, self.config, self.streams = game, config, streams
        self.search = GumbelSearch(
            game,
            count,
            config.simulations,
            children=config.children,
            value_scale=config.value_scale,
            explore=True,
        )
        self.positions = Positions.start(game, count)
        # Until a game ends, its `values` are the search's, in seat order.
        self.history = Examples.allocate(game, config.children, count, game.max_moves)
        self.lengths = np.zeros(count, np.int64)
        self._restart(np.arange(count))

    def step(self, evaluate: Evaluate) -> FinishedGames:
        """Make one move in every game, and return those that it ends."""
        positions = self.positions
        found = self.search.run(evaluate, positions, positions.masks(), self.streams)
        if not np.isfinite(found.values).all():
            raise FloatingPointError("the network's outputs are no longer finite")
        searched = Examples(positions.states, found.candidates, found.policy, found.values)
        self.history.put((np.arange(len(positions)), self.lengths), searched)
        self.lengths += 1
        positions.play(found.actions)

        ended = np.flatnonzero(positions.over)
        lengths, rewards = self.lengths[ended], positions[ended].rewards()
        games, plies = np.nonzero(np.arange(self.game.max_moves) < lengths[:, None])
        examples = self.history.take((ended[games], plies))
        write_value_targets(self.game.rules, examples, lengths, rewards, self.config.value_lambda)
        self._restart(ended)
        return FinishedGames(examples, lengths, rewards)

    def snapshot(self) -> Arrays:
        """The live arrays that hold the unfinished games, each with a row for every game."""
        history = {f"history_{name}": field for name, field in self.history._asdict().items()}
        return history | {
            "states": self.positions.states,
            "lengths": self.lengths,
            "streams": self.streams,
        }

    def _restart(self, games: np.ndarray) -> None:
        self.lengths[games] = 0
        trial = np.empty(self.game.state_size, np.int64)
        states, most_moves = self.positions.states, self.config.opening_moves
        _open_quietly(self.game.rules, states, self.streams, games, most_moves, trial)


@entry
def write_value_targets(
    rules: Rules, examples: Examples, lengths: np.ndarray, rewards: np.ndarray, decay: float
) -> None:
    """Replace the search values of whole games, laid end to end, by their λ-returns.

    Each seat's return is (1 − λ) of this search value and λ of the next return, ending in its
    reward. It is stored with the mover's first.
    """
    end = 0
    for game in range(len(lengths)):
        first, end = end, end + lengths[game]
        for seat in range(rules.seats):
            later = rewards[game, seat]
            for row in range(end - 1, first - 1, -1):
                later = (1 - decay) * examples.values[row, seat] + decay * later
                examples.values[row, seat] = later
    for row in range(end):
        values = examples.values[row]
        for _ in range(examples.states[row, PLAYER]):
            for seat in range(rules.seats - 1):
                values[seat], values[seat + 1] = values[seat + 1], values[seat]


@entry
def _open_quietly(
    rules: Rules,
    states: np.ndarray,
    streams: np.ndarray,
    games: np.ndarray,
    most_moves: int,
    trial: np.ndarray,
) -> None:
    """Start `games` with a random number of random moves that offer no win and no point."""
    for game in games:
        contract.start(rules, states[game], 0)
        for _ in range(random_below(streams, game, most_moves + 1)):
            for _ in range(QUIET_MOVE_ATTEMPTS):
                copy(states[game], trial)
                contract.play(rules, trial, random_move(rules, trial, streams, game))
                if not trial[OVER] and not has_forcing_move(rules, trial):
                    copy(trial, states[game])
                    break
