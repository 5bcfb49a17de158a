"""Self-play: a batch of games that a network plays, with search."""

from typing import Any, NamedTuple

import numpy as np
from torch import nn

from ...agents.networks.base import Evaluate
from ...agents.search.search import Found, Search
from ...agents.search.tree import Trees
from ...core.memory import require_memory
from ...core.settings import checked
from ...core.storage import Arrays, prefixed
from ...envs import Game, Positions, get_game
from ...envs.contract import PLAYER, Rules
from ...envs.faces.conventions import pays_points
from ...envs.jit import entry
from ...envs.kernels.moves import has_forcing_move
from ...envs.kernels.outcomes import POINT_VALUE
from ...envs.kernels.randomness import (
    Chance,
    as_streams,
    draw_below,
    random_below,
    random_fraction,
)
from ..config import SelfPlayConfig
from ..learning.quiet_moves import NO_MOVE, open_quietly, quiet_move
from .examples import Examples

CLEARLY_WINNING = 0.8


class FinishedGames(NamedTuple):
    """The games that one step of self-play has ended, laid end to end."""

    examples: Examples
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
        count, self._for_points = config.games, pays_points(game, reward)
        check_selfplay_fits(game, config)
        self.streams = as_streams(seed, count)
        self.search = Search(
            game,
            config.simulations,
            children=config.children,
            value_scale=config.value_scale,
            explore=True,
            reward=reward,
            threads=threads,
            batch_size=count,
        )
        self.positions = Positions.start(game, count)
        """Those of the games in progress."""
        self.simulations = 0
        """How many have been run so far."""
        # Until a game ends, its `values` are the search's, in seat order.
        self.history = Examples.allocate(game, config.children, count, game.max_moves)
        self.lengths = np.zeros(count, np.int64)
        self.moves = np.zeros((count, game.max_moves), np.int16)
        self.wanders_until = np.zeros((count, game.seats), np.int64)
        self.wandered = np.zeros((count, game.max_moves), np.bool_)
        self._trial = np.empty(game.state_size, np.int64)
        self._restart(np.arange(count))

    def step(self, network: nn.Module | Evaluate) -> FinishedGames:
        """Make one move in every game, and return those that it ends.

        `network` is anything that `Search.run` takes.
        """
        found = self.search.run(network, self.positions, streams=self.streams)
        self._note(np.arange(len(self.positions)), found)
        return self._advance()

    def snapshot(self) -> Arrays:
        """The unfinished games. Its names all start with `games/`."""
        return prefixed("games", self._arrays())

    def _arrays(self) -> Arrays:
        """The live ones, each with a row for every game."""
        history = {f"history_{name}": field for name, field in self.history._asdict().items()}
        return history | {
            "states": self.positions.states,
            "lengths": self.lengths,
            "moves": self.moves,
            "streams": self.streams,
            "wanders_until": self.wanders_until,
            "wandered": self.wandered,
        }

    def restore(self, arrays: Arrays) -> None:
        """Go on with the games of a snapshot. Other arrays beside them are ignored."""
        for name, live in self.snapshot().items():
            live[:] = arrays.get(name, live)

    def _note(self, games: np.ndarray, found: Found) -> None:
        """Record the search of some games, and choose their moves."""
        positions, streams = self.positions[games], self.streams[games]
        now = games, self.lengths[games]
        values = positions.seat_order(found.values)
        searched = positions.states, found.candidates, found.candidate_policy, values
        for field, new in zip(self.history, searched, strict=True):
            field[now] = new
        wandering = self.lengths[games] < self.wanders_until[games, positions.players]
        if self.config.easing and not self._for_points:
            winning = found.values[:, 0] > CLEARLY_WINNING
            wandering |= winning & (draw_below(streams, 1000) < 1000 * self.config.easing)
        _wander(self.game.rules, positions.states, streams, wandering, found.actions, self._trial)
        self.wandered[now], self.moves[now], self.streams[games] = wandering, found.actions, streams
        self.simulations += int(found.candidate_visits.sum())

    def _advance(self) -> FinishedGames:
        game, positions = self.game, self.positions
        positions.play(self.moves[np.arange(len(positions)), self.lengths])
        self.lengths += 1

        ended = np.flatnonzero(positions.over)
        lengths, finals = self.lengths[ended], positions[ended]
        games, plies = np.nonzero(np.arange(game.max_moves) < lengths[:, None])
        rows, rewards = (ended[games], plies), finals.rewards()
        examples = self.history.take(rows)
        decays = np.where(self.wandered[rows], 0.0, self.config.value_lambda)
        decays[examples.candidates[:, 0] < 0] = 1  # A rival's move has no search value.
        if self._for_points:
            made = POINT_VALUE * (met := Positions(game, examples.states)).totals()
            examples.values[:] += made
            write_value_targets(
                game.rules, examples, lengths, POINT_VALUE * finals.totals(), decays
            )
            examples.values[:] -= met.mover_first(made)
        else:
            write_value_targets(game.rules, examples, lengths, rewards, decays)
        self._restart(ended)
        return FinishedGames(examples, lengths, rewards, self.moves[rows])

    def _restart(self, games: np.ndarray) -> None:
        self.lengths[games] = 0
        game, config, states = self.game, self.config, self.positions.states
        fewest, most = config.opening_range
        open_quietly(game.rules, states, self.streams, games, fewest, most, self._trial)
        if config.wandering:
            until, chance = self.wanders_until, config.wandering
            _draw_wanderers(game.rules, until, self.streams, games, chance, game.max_moves)


def check_selfplay_fits(game: Game, config: SelfPlayConfig) -> None:
    trees = (config.simulations + 1) * Trees.node_bytes(game, config.children)
    history = sum(each.nbytes for each in Examples.allocate(game, config.children, game.max_moves))
    sizes = (
        f"selfplay.{key}={getattr(config, key)}" for key in ("games", "simulations", "children")
    )
    require_memory(" ".join(sizes), config.games * (trees + history))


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
