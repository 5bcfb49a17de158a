"""Playing many games between agents, in batches."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...agents.player import Player
from ...core.checks import check_integer
from ...envs import Game, Positions
from ...envs.kernels.outcomes import share_for
from ...envs.kernels.randomness import make_streams

GAMES_AT_ONCE = 1024
OPENING_ATTEMPTS = 1000
USUAL_OPENING = 4

# Purposes of the random streams that come from a match's seed.
_OPENINGS, _TIES = range(2)


@dataclass(frozen=True)
class PlayedGame:
    moves: tuple[int, ...]
    """Every action, those of the opening included."""
    seating: tuple[int, ...]
    """For each seat, the index of its player."""
    totals: tuple[int, ...]
    rewards: tuple[float, ...]


class Rounds(NamedTuple):
    """Games as arrays of (rounds, games in a round, …). A round's games share an opening."""

    shares: np.ndarray
    """(…, seats): of the win."""
    totals: np.ndarray
    """(…, seats)"""
    seatings: np.ndarray
    """(…, seats): the index of the player."""
    games: np.ndarray
    """Equal numbers for games with equal moves."""

    @classmethod
    def of(cls, game: Game, played: Sequence[PlayedGame], round_size: int) -> Self:
        numbers: dict[tuple[int, ...], int] = {}
        games = np.array([numbers.setdefault(each.moves, len(numbers)) for each in played])
        rewards, totals, seatings = (
            np.array([getattr(each, field) for each in played]).reshape(-1, round_size, game.seats)
            for field in ("rewards", "totals", "seating")
        )
        return cls(share_for(rewards, game.sides), totals, seatings, games.reshape(-1, round_size))

    def shares_of(self, player: int) -> np.ndarray:
        """(rounds, games in a round), for a player who has one side."""
        seats = (self.seatings == player).argmax(axis=2)
        return np.take_along_axis(self.shares, seats[..., None], 2)[..., 0]


def rotations(tables: np.ndarray) -> np.ndarray:
    """Seatings (tables * seats, seats). In a table's game `n`, its first player has seat `n`."""
    seats = np.arange(tables.shape[1])
    return tables[:, seats - seats[:, None]].reshape(-1, len(seats))


def by_place(by_seat: np.ndarray) -> np.ndarray:
    """(rounds, games, seats) from `rotations`, with each game turned back to its table's order."""
    games, seats = np.arange(by_seat.shape[1])[:, None], np.arange(by_seat.shape[2])
    return by_seat[:, games, (games + seats) % len(seats)]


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


def play_games(
    game: Game, players: Sequence[Player], seatings: np.ndarray, openings: np.ndarray, seed: int
) -> Iterator[tuple[int, PlayedGame]]:
    """Play one game for each row of `seatings` (games, seats) and `openings` (games, moves).

    Yields each game with its row as it finishes. Each seat of each game has its own random stream.
    """
    streams = make_streams(seed, seatings.size, _TIES).reshape(seatings.shape)
    # An agent that can be reset but not batched may keep notes on its game.
    one_at_a_time = any(
        hasattr(player.agent, "reset") and not hasattr(player.agent, "act_batch")
        for player in players
    )
    largest = 1 if one_at_a_time else GAMES_AT_ONCE
    # Batches with a user's agent start small, so that if it fails, most of its games are finished.
    first, size = 0, largest if all(player.is_built_in for player in players) else 1
    while first < len(seatings):
        rows = slice(first, first + size)
        for index, played in _play_batch(
            game, players, seatings[rows], openings[rows], streams[rows]
        ):
            yield first + index, played
        first, size = first + size, min(2 * size, largest)


def _play_batch(
    game: Game,
    players: Sequence[Player],
    seatings: np.ndarray,
    openings: np.ndarray,
    streams: np.ndarray,
) -> Iterator[tuple[int, PlayedGame]]:
    for index, player in enumerate(players):
        if index in seatings:
            player.begin(streams[seatings == index][:1])

    rows, ply = np.arange(len(seatings)), openings.shape[1]
    moves = np.zeros((len(rows), game.max_moves), np.int64)
    moves[:, :ply] = openings
    positions = Positions.start(game, len(rows))
    for actions in openings.T:
        positions.play(actions)

    while len(rows):
        seats = positions.players
        for index, player in enumerate(players):
            if (turn := seatings[rows, seats] == index).any():
                mine = rows[turn], seats[turn]
                their_streams = streams[mine]
                history = moves[rows[turn], :ply]
                moves[rows[turn], ply] = player.ask(positions[turn], their_streams, history)
                streams[mine] = their_streams
        positions.play(moves[rows, ply])
        ply += 1

        over = positions.over
        finished = positions[over]
        for row, totals, rewards in zip(
            rows[over], finished.totals(), finished.rewards(), strict=True
        ):
            fields = moves[row, :ply], seatings[row], totals, rewards
            yield int(row), PlayedGame(*(tuple(field.tolist()) for field in fields))
        rows, positions = rows[~over], positions[~over]
