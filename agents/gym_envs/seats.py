"""Batches of games in which the caller plays one seat, and agents play the rest.

This is all that the Gymnasium and Stable-Baselines3 environments have in common.
"""

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ...core.checks import check_seat
from ...envs.contract import OVER, PLAYER
from ...envs.faces.batch import BatchEnv
from ...envs.faces.conventions import FORFEIT
from ...envs.faces.starts import Starts
from ...envs.game import Game
from ...envs.kernels.randomness import draw_below, streams_of_seeds
from ...envs.positions import Positions, why_illegal
from ..base import Agent
from ..player import Player, name_of

FindAgent = Callable[[Any, Game], Agent]
"""Turns an agent's name, or an agent, into an agent that can play the game."""

LEARNER = -1
START_ATTEMPTS = 100


class _Seating(NamedTuple):
    seats: np.ndarray  # (games,): the learner's.
    players: np.ndarray  # (games, seats): keys of the roster, or `LEARNER`.
    owed: np.ndarray  # (games,): the learner's reward since it was last paid.
    forfeited: np.ndarray  # (games,)
    first_players: np.ndarray  # (games,)
    lengths: np.ndarray  # (games,)
    moves: np.ndarray  # (games, max_moves), padded with -1.
    streams: np.ndarray  # (games, seats + 1): for each seat's agent, and last for the seating.


class SeatBatch:
    """Between calls, every game is over or waits for the learner."""

    def __init__(
        self,
        batch: BatchEnv,
        seat: int | str,
        opponent: Any,
        partner: Any,
        find_agent: FindAgent,
    ) -> None:
        self.batch, self.game = batch, batch.game
        game, count = batch.game, batch.num_envs
        self._seat = check_seat("seat", seat, game.seats)
        if partner is not None and game.seats == game.sides:
            raise ValueError(f"{game.name} has no partners: leave out partner")
        self._find_agent = find_agent
        self._seating = _Seating(
            seats=np.zeros(count, np.int64),
            players=np.full((count, game.seats), LEARNER),
            owed=np.zeros(count),
            forfeited=np.zeros(count, np.bool_),
            first_players=np.zeros(count, np.int64),
            lengths=np.zeros(count, np.int64),
            moves=np.zeros((count, game.max_moves), np.int16),
            streams=np.zeros((count, game.seats + 1), np.uint64),
        )
        self._roster: dict[int, Player] = {}
        self._partners = [] if partner is None else self._enrol(partner)
        self._opponents = self._enrol(opponent)

    @property
    def positions(self) -> Positions:
        return Positions(self.game, self.batch._games.states)

    @property
    def over(self) -> np.ndarray:
        return (self.positions.states[:, OVER] != 0) | self._seating.forfeited

    def set_opponent(self, opponent: Any) -> None:
        """Choose the opponent of the games that start from now on."""
        self._opponents = self._enrol(opponent)
        in_use = {*self._opponents, *self._partners, *np.unique(self._seating.players).tolist()}
        self._roster = {key: each for key, each in self._roster.items() if key in in_use}

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Put the games back as they were if this block fails, as it does when an agent does."""
        arrays = (*self._seating, *self.batch._games)
        saved = [array.copy() for array in arrays]
        try:
            yield
        except BaseException:
            for array, before in zip(arrays, saved, strict=True):
                array[:] = before
            raise

    def seed(self, games: np.ndarray, seeds: np.ndarray) -> None:
        """Make all that happens in each of `games` follow from its own `uint64` seed."""
        streams = streams_of_seeds(seeds, self.game.seats + 2)
        self._seating.streams[games] = streams[:, 1:]
        self.batch._games.start_streams[games] = streams[:, 0]

    def restart(self, games: np.ndarray, starts: Starts, reset_agents: bool) -> None:
        """Start new games, and play them up to the learner's first turn."""
        for _ in range(START_ATTEMPTS):
            self._deal(games, starts)
            if reset_agents:
                self._reset_agents(games)
            self._let_others_move(games)
            if not len(games := games[self.over[games]]):
                return
        raise ValueError("from this start, the game ends before the learner's seat gets a turn")

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Play in-range `actions` and the replies in the unfinished games; return the rewards."""
        seating, games = self._seating, np.flatnonzero(~self.over)
        actions = actions[games]
        if not (legal := self.positions.masks()[games, actions] != 0).all():
            self._forfeit(games[~legal], actions[~legal])
            games, actions = games[legal], actions[legal]
        self._play(games, actions)
        self._let_others_move(games)
        rewards = seating.owed.copy()
        seating.owed[:] = 0
        return rewards

    def observations(self, games: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.positions[games].observations(self._seating.seats[games])

    def masks(self) -> np.ndarray:
        masks = self.positions.masks()
        masks[self._seating.forfeited] = 0
        return masks

    def infos(self) -> dict[str, np.ndarray]:
        own = {"action_mask": self.masks(), "seat": self._seating.seats.copy()}
        return own | self.game.info(self.positions.states)

    def story(self, game: int) -> tuple[int, list[int], bool]:
        """The first player and the moves of one game, and whether it ended in a forfeit."""
        seating = self._seating
        moves = seating.moves[game, : seating.lengths[game]].tolist()
        return int(seating.first_players[game]), moves, bool(seating.forfeited[game])

    def _enrol(self, choice: Any) -> list[int]:
        is_list = isinstance(choice, Sequence) and not isinstance(choice, str | bytes)
        choices = list(choice) if is_list and not isinstance(choice, Agent) else [choice]
        if not choices:
            raise ValueError("a list of agents must hold at least one")
        players = [Player(name_of(each), self._find_agent(each, self.game)) for each in choices]
        added = dict(zip(itertools.count(max(self._roster, default=0) + 1), players))
        self._roster |= added
        return list(added)

    def _deal(self, games: np.ndarray, starts: Starts) -> None:
        """Set up the boards, and draw who sits where."""
        seating, game = self._seating, self.game
        seating.first_players[games] = self.batch._restart(games, starts)
        seating.owed[games] = seating.forfeited[games] = 0
        seating.lengths[games] = len(starts.moves)
        seating.moves[games] = starts.moves + (-1,) * (game.max_moves - len(starts.moves))

        seats = self._draw(games, range(game.seats) if self._seat is None else [self._seat])
        players = np.repeat(self._draw(games, self._opponents)[:, None], game.seats, axis=1)
        if self._partners:
            same_side = (np.arange(game.seats) - seats[:, None]) % game.sides == 0
            players = np.where(same_side, self._draw(games, self._partners)[:, None], players)
        seating.seats[games], seating.players[games] = seats, players
        seating.players[games, seats] = LEARNER

    def _draw(self, games: np.ndarray, choices: Sequence[int]) -> np.ndarray:
        if len(choices) == 1:
            return np.full(len(games), choices[0])
        streams = self._seating.streams[games, -1]
        drawn = draw_below(streams, len(choices))
        self._seating.streams[games, -1] = streams
        return np.array(choices)[drawn]

    def _reset_agents(self, games: np.ndarray) -> None:
        # In a batch, an agent that starts no game now may still start one later.
        alone = self.batch.num_envs == 1
        for key in (*self._opponents, *self._partners):
            if not self._roster[key].is_built_in and (key in self._seating.players or not alone):
                self._roster[key].begin(self._seating.streams[games[0], -1:])

    def _let_others_move(self, games: np.ndarray) -> None:
        seating, states = self._seating, self.positions.states
        while True:
            seats = states[games, PLAYER]
            keys = seating.players[games, seats]
            waiting = (keys != LEARNER) & (states[games, OVER] == 0)
            if not waiting.any():
                return
            games, seats, keys = games[waiting], seats[waiting], keys[waiting]
            actions = np.empty(len(games), np.int64)
            for key, player in self._roster.items():
                if (own := keys == key).any():
                    turns = games[own], seats[own]
                    positions, streams = self.positions[turns[0]], seating.streams[turns]
                    actions[own] = player.ask(positions, streams, seating.moves[turns[0]])
                    seating.streams[turns] = streams
            self._play(games, actions)

    def _play(self, games: np.ndarray, actions: np.ndarray) -> None:
        seating, rewards = self._seating, self.batch._play(games, actions)
        seating.owed[games] += rewards[np.arange(len(games)), seating.seats[games]]
        seating.moves[games, seating.lengths[games]] = actions
        seating.lengths[games] += 1

    def _forfeit(self, games: np.ndarray, actions: np.ndarray) -> None:
        reason = why_illegal(self.game, self.positions.states[games[0]], int(actions[0]))
        warnings.warn(f"the learner forfeits by an illegal move: {reason}", stacklevel=4)
        self._seating.forfeited[games] = True
        self._seating.owed[games] += FORFEIT
