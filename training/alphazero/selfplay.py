"""Self-play: a batch of games that a network plays against itself, with search."""

from typing import NamedTuple

import numpy as np

from ...agents.networks.base import Evaluate
from ...agents.search.gumbel import GumbelSearch
from ...core.storage import Arrays
from ...envs import Game, Positions
from ...envs.contract import PLAYER, Rules
from ...envs.jit import entry
from ...envs.kernels.moves import has_forcing_move
from ...envs.kernels.randomness import draw_below, random_below, random_fraction
from ..config import SelfPlayConfig
from ..learning.quiet_moves import NO_MOVE, open_quietly, quiet_move
from .replay import Examples

CLEARLY_WINNING = 0.8


class FinishedGames(NamedTuple):
    examples: Examples
    lengths: np.ndarray  # (games,): moves, not counting the random opening.
    rewards: np.ndarray  # (games, seats)
    moves: np.ndarray  # The one that followed each example.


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
        self.moves = np.zeros((count, game.max_moves), np.int16)
        self.wanders_until = np.zeros((count, game.seats), np.int64)
        self.wandered = np.zeros((count, game.max_moves), np.bool_)
        self._trial = np.empty(game.state_size, np.int64)
        self._restart(np.arange(count))

    def step(self, evaluate: Evaluate) -> FinishedGames:
        """Make one move in every game, and return those that it ends."""
        positions, rules = self.positions, self.game.rules
        found = self.search.run(evaluate, positions, positions.masks(), self.streams)
        if not np.isfinite(found.values).all():
            raise FloatingPointError("the network's outputs are no longer finite")
        searched = Examples(positions.states, found.candidates, found.policy, found.values)
        rows = np.arange(len(positions))
        self.history.put((rows, self.lengths), searched)
        wandering = self.lengths < self.wanders_until[rows, positions.players]
        if self.config.easing:
            winning = found.values[rows, positions.players] > CLEARLY_WINNING
            wandering |= winning & (draw_below(self.streams, 1000) < 1000 * self.config.easing)
        _wander(rules, positions.states, self.streams, wandering, found.actions, self._trial)
        self.wandered[rows, self.lengths] = wandering
        self.moves[rows, self.lengths] = found.actions
        self.lengths += 1
        positions.play(found.actions)

        ended = np.flatnonzero(positions.over)
        lengths, rewards = self.lengths[ended], positions[ended].rewards()
        games, plies = np.nonzero(np.arange(self.game.max_moves) < lengths[:, None])
        examples = self.history.take((ended[games], plies))
        decays = np.where(self.wandered[ended[games], plies], 0.0, self.config.value_lambda)
        write_value_targets(rules, examples, lengths, rewards, decays)
        self._restart(ended)
        return FinishedGames(examples, lengths, rewards, self.moves[ended[games], plies])

    def snapshot(self) -> Arrays:
        """The live arrays that hold the unfinished games, each with a row for every game."""
        history = {f"history_{name}": field for name, field in self.history._asdict().items()}
        return history | {
            "states": self.positions.states,
            "lengths": self.lengths,
            "moves": self.moves,
            "streams": self.streams,
            "wanders_until": self.wanders_until,
            "wandered": self.wandered,
        }

    def _restart(self, games: np.ndarray) -> None:
        self.lengths[games] = 0
        game, config, states = self.game, self.config, self.positions.states
        open_quietly(game.rules, states, self.streams, games, config.opening_moves, self._trial)
        if config.wandering:
            until, chance = self.wanders_until, config.wandering
            _draw_wanderers(game.rules, until, self.streams, games, chance, game.max_moves)


@entry
def write_value_targets(
    rules: Rules, examples: Examples, lengths: np.ndarray, rewards: np.ndarray, decays: np.ndarray
) -> None:
    """Replace the search values of whole games, laid end to end, by their λ-returns.

    Each seat's return is (1 − λ) of this search value and λ of the next return, ending in its
    reward. It is stored with the mover's first. `decays` holds λ for each position: 0 where the
    move was not the search's, since what followed it says nothing about the position.
    """
    end = 0
    for game in range(len(lengths)):
        first, end = end, end + lengths[game]
        for seat in range(rules.seats):
            later = rewards[game, seat]
            for row in range(end - 1, first - 1, -1):
                later = (1 - decays[row]) * examples.values[row, seat] + decays[row] * later
                examples.values[row, seat] = later
    for row in range(end):
        values = examples.values[row]
        for _ in range(examples.states[row, PLAYER]):
            for seat in range(rules.seats - 1):
                values[seat], values[seat + 1] = values[seat + 1], values[seat]


@entry
def _draw_wanderers(
    rules: Rules,
    until: np.ndarray,
    streams: np.ndarray,
    games: np.ndarray,
    chance: float,
    most: int,
) -> None:
    for game in games:
        for seat in range(rules.seats):
            wanders = random_fraction(streams, game) < chance
            until[game, seat] = random_below(streams, game, most) if wanders else 0


@entry
def _wander(
    rules: Rules,
    states: np.ndarray,
    streams: np.ndarray,
    wandering: np.ndarray,
    actions: np.ndarray,
    trial: np.ndarray,
) -> None:
    """Replace the actions of `wandering` games by quiet moves, or else clear their flag."""
    for game in range(len(states)):
        if wandering[game]:
            move = NO_MOVE
            if not has_forcing_move(rules, states[game]):
                move = quiet_move(rules, states[game], streams, game, trial)
            wandering[game] = move != NO_MOVE
            if wandering[game]:
                actions[game] = move
