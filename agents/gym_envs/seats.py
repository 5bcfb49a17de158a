"""Batches of games in which the caller plays one seat, and agents play the rest.

This is all that the Gymnasium and Stable-Baselines3 environments have in common.
"""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.checks import check_flag, check_integer, check_seat
from ...core.memory import Recycler, require_memory
from ...envs.contract import PLAYER
from ...envs.interfaces.conventions import FORFEIT, pays_points
from ...envs.interfaces.starts import Starts
from ...envs.kernels.moves import move_words
from ...envs.kernels.randomness import streams_of_seeds
from ...envs.positions import Positions, why_illegal
from ..baselines.uniform import RandomAgent
from ..player import Player, name_of
from ..populations import with_weights
from ..registry import as_agent
from . import seat_kernels as kernels
from .seat_kernels import FIRST_AGENT, FOR_SEATING, LEARNER, NO_MOVE, Choices, Games

START_ATTEMPTS = 100
OBSERVATION_COPIES = 8  # A vector env holds the bounds of its space, and two steps' observations.
_NOBODY = np.empty(0, np.int64), np.empty(0)


class SeatBatch:
    """Between calls, every game is over or waits for the learner. Start with `set_opponent`."""

    def __init__(
        self, starts: Starts, count: int, reward: str, seat: int | str, partner: Any
    ) -> None:
        self.game = game = starts.game
        self.starts, self._pays_points = starts, pays_points(game, reward)
        self.count = count = check_integer("num_envs", count, 1, 2**63 - 1)
        own = check_seat("seat", seat, game.seats)
        self._seats = np.arange(game.seats) if own is None else np.array([own])
        if partner is not None and game.seats == game.sides:
            raise ValueError(f"{game.name} has no partners: leave out partner")
        one_game = sum(array.nbytes for array in self._allocate(1))
        shown = game.observation_high.size + game.actions
        require_memory(f"num_envs={count:,}", count * (2 * one_game + OBSERVATION_COPIES * shown))
        self._batch = self._allocate(count)
        self._observations = Recycler(count, game.observation_high.size)
        self._masks = Recycler(count, game.actions)
        self._players: dict[int, Player] = {}
        self._partners = _NOBODY if partner is None else self._add_players(partner)

    @property
    def positions(self) -> Positions:
        return Positions(self.game, self._batch.states)

    @property
    def over(self) -> np.ndarray:
        return self._batch.over.copy()

    def set_opponent(self, opponent: Any, mixed: bool) -> None:
        """Choose the opponent of the games that start from now on."""
        mixed, (keys, bounds) = check_flag("mixed", mixed), self._add_players(opponent)
        self._keys, self.mixed = np.r_[keys, self._partners[0]], mixed
        self._odds = np.r_[bounds, self._partners[1]], len(keys), mixed
        in_use = {*self._keys, *np.unique(self._batch.players)}
        self._players = {key: each for key, each in self._players.items() if key in in_use}

    @contextmanager
    def all_or_nothing(self, is_step: bool = False) -> Iterator[None]:
        """Put the games back as they were if this block fails, as it does when an agent does.

        A step against `random` alone cannot fail half way, and would take longer to save than make.
        """
        is_safe = is_step and all(self._is_random[key] for key in self._players)
        saved = [] if is_safe else [array.copy() for array in self._batch]
        try:
            yield
        except BaseException:
            for array, before in zip(self._batch, saved, strict=False):
                array[:] = before
            raise

    def seed(self, games: np.ndarray, seeds: np.ndarray) -> None:
        """Make all that happens in each of `games` follow from its own `uint64` seed."""
        self._batch.streams[games] = streams_of_seeds(seeds, self.game.seats + 2)

    def restart(self, games: np.ndarray, starts: Starts, reset_agents: bool) -> None:
        """Start new games, and play them up to the learner's first turn."""
        moves = np.array(starts.moves, np.int16)
        choices = Choices(starts.states, moves, self._seats, self._keys, *self._odds)
        for _ in range(START_ATTEMPTS):
            kernels.start(self.game.rules, self._batch, games, choices)
            if reset_agents:
                self._reset_agents(games)
            self._play(games.copy(), np.full(len(games), NO_MOVE))
            if not len(games := games[self._batch.over[games]]):
                return
        raise ValueError("from this start, the game ends before the learner's seat gets a turn")

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Play in-range `actions` and the replies in the unfinished games; return the rewards."""
        batch, illegal = self._batch, np.empty(self.count, np.int64)
        if count := kernels.find_illegal(self.game.rules, batch, actions, illegal):
            self._forfeit(illegal[:count], actions[illegal[:count]])
        self._play(np.arange(self.count), actions)
        rewards = batch.owed.copy()
        batch.owed[:] = 0
        return rewards

    def observations(self, games: np.ndarray | None = None) -> np.ndarray:
        if games is None:
            games, flat = np.arange(self.count), self._observations.take()
        else:
            flat = np.empty((len(games), self.game.observation_high.size), np.int8)
        kernels.observe(self.game.rules, self._batch, games, flat)
        return flat.reshape(len(games), *self.game.observation_shape)

    def masks(self) -> np.ndarray:
        kernels.write_masks(self.game.rules, self._batch, masks := self._masks.take())
        return masks

    def infos(self, of_endings: bool = False) -> dict[str, np.ndarray]:
        """With `of_endings`, they need only hold for the finished games."""
        shape = self.count, self.game.actions
        masks = np.zeros(shape, np.int8) if of_endings else self.masks()
        own = {"action_mask": masks, "seat": self._batch.seats.copy()}
        own["opponents"] = self._batch.places.copy()
        return own | self.game.info(self._batch.states)

    def story(self, game: int) -> tuple[int, list[int], bool]:
        """The first player and the moves of one game, and whether it ended in a forfeit."""
        batch = self._batch
        moves = batch.moves[game, : batch.lengths[game]].tolist()
        return self.starts.first_players[batch.starts[game]], moves, bool(batch.forfeited[game])

    def _allocate(self, count: int) -> Games:
        game = self.game
        return Games(
            states=np.zeros((count, game.state_size), np.int64),
            seats=np.zeros(count, np.int64),
            players=np.full((count, game.seats), LEARNER),
            places=np.zeros((count, game.seats), np.int64),
            owed=np.zeros(count),
            over=np.zeros(count, np.bool_),
            forfeited=np.zeros(count, np.bool_),
            starts=np.zeros(count, np.int64),
            lengths=np.zeros(count, np.int64),
            moves=np.zeros((count, game.max_moves), np.int16),
            streams=np.zeros((count, game.seats + 2), np.uint64),
        )

    def _add_players(self, choice: Any) -> tuple[np.ndarray, np.ndarray]:
        """Their keys, and their shares of the odds, added up."""
        choices, weights = with_weights(choice)
        # Once they play, the environment's seed takes over.
        players = [Player(name_of(each), as_agent(each, self.game, 0)) for each in choices]
        added = dict(zip(itertools.count(max(self._players, default=LEARNER) + 1), players))
        self._players |= added
        self._is_random = np.zeros(max(added) + 1, np.bool_)
        for key, player in self._players.items():
            self._is_random[key] = type(player.agent) is RandomAgent
        return np.array([*added]), np.cumsum(weights) / np.cumsum(weights)[-1]

    def _reset_agents(self, games: np.ndarray) -> None:
        # In a batch, an agent that starts no game now may still start one later.
        batch, alone = self._batch, self.count == 1
        for key in self._keys.tolist():
            if not self._players[key].is_built_in and (key in batch.players or not alone):
                self._players[key].begin(batch.streams[games[0], FOR_SEATING:])

    def _play(self, games: np.ndarray, actions: np.ndarray) -> None:
        """Make `actions`, and then the others' moves. This overwrites `games`."""
        rules, batch = self.game.rules, self._batch
        scratch = np.empty(rules.seats), np.empty(move_words(rules), np.int64)
        settings = self._is_random, self._pays_points, *scratch
        while waiting := kernels.advance(rules, batch, games, actions, *settings):
            games, actions = games[:waiting], np.empty(waiting, np.int64)
            seats = batch.states[games, PLAYER]
            keys = batch.players[games, seats]
            for key in np.unique(keys).tolist():
                theirs, ask = games[own := keys == key], self._players[key].ask
                streams = batch.streams[turns := (theirs, FIRST_AGENT + seats[own])]
                actions[own] = ask(self.positions[theirs], streams, batch.moves[theirs])
                batch.streams[turns] = streams

    def _forfeit(self, games: np.ndarray, actions: np.ndarray) -> None:
        reason = why_illegal(self.game, self.positions.states[games[0]], int(actions[0]))
        warnings.warn(f"the learner forfeits by an illegal move: {reason}", stacklevel=4)
        self._batch.over[games] = self._batch.forfeited[games] = True
        self._batch.owed[games] += FORFEIT
