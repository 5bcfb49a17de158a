"""Playing many games between agents, in batches. Every kind of evaluation goes through this.

A *line-up* has a player's index for each seat. In a *round*, one line-up plays one opening several
times, and moves on by a seat each time. A player's *place* is its seat in the first of those games.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any

import numpy as np

from ...agents import Agent, BatchAgent
from ...agents.base import GameNeededError
from ...agents.player import Player, name_of
from ...agents.registry import AgentName, as_agent, digest_of, on_device
from ...core.checks import check_integer
from ...envs import Game, Positions, get_game
from ...envs.kernels.outcomes import share_for
from ...envs.kernels.randomness import make_streams
from .records import GameRecord

GAMES_AT_ONCE = 1024
MAX_GAMES = 1_000_000
MAX_TOTAL_GAMES = 10_000_000
OPENING_ATTEMPTS = 1000
USUAL_OPENING = 4

# Purposes of the random streams that come from a match's seed.
_OPENINGS, _TIES = range(2)

OnRecord = Callable[[GameRecord], object]


@dataclass(frozen=True)
class Rounds:
    """Games that have been played."""

    lineups: np.ndarray
    """(rounds, seats)"""
    games: np.ndarray
    """(rounds, games in a round): equal numbers for games with equal moves."""
    finals: Positions
    """How each ended."""
    allows_longer_openings: bool

    @property
    def shares(self) -> np.ndarray:
        """Of the win, as `by_place`."""
        return self.by_place(share_for(self.finals.rewards(), self.finals.game.sides))

    def by_place(self, by_seat: np.ndarray) -> np.ndarray:
        """(rounds, games in a round, places), from (games, seats)."""
        by_seat = by_seat.reshape(*self.games.shape, -1)
        games, places = np.arange(by_seat.shape[1])[:, None], np.arange(by_seat.shape[2])
        return by_seat[:, games, (games + places) % len(places)]


class Arena:
    """Some agents and their game, all checked. `evaluate` describes the arguments."""

    def __init__(
        self,
        agents: Sequence[AgentName | Agent],
        game: str | Game | None,
        seed: int,
        device: str | None = None,
    ) -> None:
        self.game, self.players = find_players(agents, game, seed, device)
        self.seed = seed
        self.rounds = 0

    def draw_openings(
        self, round_size: int, games: int, opening_moves: int, matches: int = 1, shared: bool = True
    ) -> None:
        """For so many matches of at least `games` each, which may share their openings."""
        rounds = -(-check_integer("games", games, 1, MAX_GAMES) // round_size)
        self.round_size, self.total_games = round_size, matches * rounds * round_size
        if self.total_games > MAX_TOTAL_GAMES:
            raise ValueError(
                f"that is {self.total_games:,} games; the limit is {MAX_TOTAL_GAMES:,}"
            )
        count = rounds if shared else matches * rounds
        self.openings = random_openings(self.game, count, opening_moves, self.seed)
        length = self.openings.shape[1]
        self.allows_longer_openings = opening_moves == length < self.game.max_moves // 2

    def play_rounds(self, lineups: Any, on_record: OnRecord, seed: int | None = None) -> Rounds:
        """A round from each opening, with one line-up for all or one for each.

        Each seat of each game breaks ties by its own random stream, from `seed` or the arena's.
        """
        game, size = self.game, self.round_size
        lineups = np.broadcast_to(lineups, (len(self.openings), game.seats))
        turned = np.arange(game.seats) - np.arange(size)[:, None]
        seatings = lineups[:, turned].reshape(-1, game.seats)
        openings = self.openings.repeat(size, 0)
        streams = make_streams(self.seed if seed is None else seed, seatings.size, _TIES)
        finals, moves = Positions.start(game, len(seatings)), [""] * len(seatings)
        waiting: dict[int, GameRecord] = {}
        next_row = 0
        for rows in self._batches(seatings):
            batch = seatings[rows], openings[rows], streams.reshape(seatings.shape)[rows]
            for index, final, record in self._play_batch(*batch):
                finals.states[rows[index]], moves[rows[index]] = final, record.moves
                waiting[rows[index]] = record
                while next_row in waiting:
                    on_record(replace(waiting.pop(next_row), round=self.rounds + next_row // size))
                    next_row += 1
        self.rounds += len(lineups)
        numbers: dict[str, int] = {}
        games = np.array([numbers.setdefault(each, len(numbers)) for each in moves])
        return Rounds(lineups, games.reshape(-1, size), finals, self.allows_longer_openings)

    def how_to_repeat(self) -> dict[str, Any]:
        """What decides a result, besides the agents' names and the number of games."""
        return {
            "seed": self.seed,
            "opening_moves": self.openings.shape[1],
            "fourfold": metadata.version("fourfold"),
            "weights": {player.name: digest_of(player.agent) for player in self.players},
        }

    def _batches(self, seatings: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows of the games that are played side by side."""
        is_built_in = np.array([player.is_built_in for player in self.players])
        is_unbatched = np.array([takes_one_game_at_a_time(player) for player in self.players])
        # Batches with a user's agent start small, so that if it fails, few games are lost.
        size = GAMES_AT_ONCE if is_built_in[seatings].all() else 1
        first = 0
        while first < len(seatings):
            rows = np.arange(first, min(first + size, len(seatings)))
            is_alone = is_unbatched[seatings[rows]].any(axis=1)
            if not is_alone.all():
                yield rows[~is_alone]
            yield from rows[is_alone, None]
            first += size
            size = min(2 * size, GAMES_AT_ONCE)

    def _play_batch(
        self, seatings: np.ndarray, openings: np.ndarray, streams: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, GameRecord]]:
        """Yields each game as it finishes, with its row and its final state."""
        game, players = self.game, {index: self.players[index] for index in np.unique(seatings)}
        for index in {id(player.agent): index for index, player in players.items()}.values():
            players[index].begin(streams[seatings == index][:1])
        rows, ply = np.arange(len(seatings)), openings.shape[1]
        moves = np.zeros((len(rows), game.max_moves), np.int64)
        positions = Positions.start(game, len(rows))
        moves[:, :ply] = openings
        positions.replay(openings.tolist())

        while len(rows):
            seats = positions.players
            for index, player in players.items():
                if (turn := seatings[rows, seats] == index).any():
                    mine = rows[turn], seats[turn]
                    their_streams, history = streams[mine], moves[rows[turn], :ply]
                    moves[rows[turn], ply] = player.ask(positions[turn], their_streams, history)
                    streams[mine] = their_streams
            positions.play(moves[rows, ply])
            ply += 1

            ended = positions[over := positions.over]
            totals, rewards = ended.totals().tolist(), ended.rewards().tolist()
            for at, row in enumerate(rows[over]):
                names = tuple(players[index].name for index in seatings[row])
                played = game.format_moves(moves[row, :ply].tolist()), openings.shape[1]
                result = tuple(totals[at]), tuple(rewards[at])
                yield row, ended.states[at], GameRecord(game.name, 0, *played, names, *result)
            rows, positions = rows[~over], positions[~over]


def takes_one_game_at_a_time(player: Player) -> bool:
    """Return whether the agent has no `act_batch`, and so may be remembering its game."""
    return getattr(player.agent, "act_batch", None) is None


def find_players(
    agents: Sequence[AgentName | Agent],
    game: str | Game | None,
    seed: int,
    device: str | None = None,
) -> tuple[Game, list[Player]]:
    """The game and the agents, all checked. With no game given, it is the first model's."""
    check_integer("seed", seed, 0, 2**64 - 1)
    made = list(agents)
    if game is None:
        errors = []
        for index, agent in enumerate(agents):
            try:
                made[index] = candidate = as_agent(agent, None, seed)
            except GameNeededError as error:
                errors.append(error)
                continue
            if isinstance(candidate, BatchAgent):
                game = candidate.game
                break
        if game is None:
            raise errors[0] if errors else ValueError("name the game that these agents play")
    game = get_game(game)
    players = [
        Player(name_of(given), as_agent(agent, game, seed))
        for given, agent in zip(agents, made, strict=True)
    ]
    on_device((player.agent for player in players), device)
    return game, players


def number_namesakes(players: Sequence[Player]) -> None:
    """Make the players' names differ, by adding #2, #3 and so on to those that repeat."""
    given = {player.name for player in players}
    taken = set()
    for player in players:
        if player.name in taken:
            numbered = (f"{player.name} #{number}" for number in itertools.count(2))
            player.name = next(name for name in numbered if name not in given | taken)
        taken.add(player.name)


def lineup_of(seats: int, sides: int, agent: int, opponent: int, partner: int) -> list[int]:
    """That of a match: the agent is first, and has the opponent on all other sides."""
    return [agent, *(opponent if seat % sides else partner for seat in range(1, seats))]


def random_openings(game: Game, count: int, length: int, seed: int) -> np.ndarray:
    """(count, length): uniformly random moves. An opening that ends the game is drawn again.

    The usual length shrinks to fit a game that is too short for it.
    """
    if length == USUAL_OPENING:
        for shorter in range(length, 0, -1):
            with suppress(ValueError):
                return _openings(game, count, shorter, seed)
        length = 0
    return _openings(game, count, length, seed)


def _openings(game: Game, count: int, length: int, seed: int) -> np.ndarray:
    length = check_integer("opening moves", length, 0, game.max_moves // 2)
    streams = make_streams(seed, count, _OPENINGS)
    openings = np.zeros((count, length), np.int64)
    wanted = np.arange(count)
    for _ in range(OPENING_ATTEMPTS):
        going, positions = wanted, Positions.start(game, len(wanted))
        for ply in range(length):
            their_streams = streams[going]
            openings[going, ply] = positions.random_moves(their_streams)
            streams[going] = their_streams
            positions.play(openings[going, ply])
            going, positions = going[~positions.over], positions[~positions.over]
        if not len(wanted := np.setdiff1d(wanted, going)):
            return openings
    raise ValueError(f"random games of {game.name} rarely last {length} moves: use fewer")
