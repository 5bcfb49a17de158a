"""Playing many games between agents, in batches. Every kind of evaluation goes through this.

`rounds.py` says what line-ups, rounds and places are.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from ...agents import Agent, BatchAgent
from ...agents.base import GameNeededError
from ...agents.player import Player, name_of
from ...agents.registry import AgentName, as_agent, digest_of, on_device
from ...core.checks import check_integer
from ...envs import Game, Positions, get_game
from ...envs.kernels.randomness import make_streams
from .records import GameRecord, OnGame
from .rounds import Rounds

GAMES_AT_ONCE = 1024
MAX_GAMES = 1_000_000
MAX_TOTAL_GAMES = 10_000_000
OPENING_ATTEMPTS = 1000
USUAL_OPENING = 4  # The default number of random moves that begin a game.

# One seed gives separate random states for each of these purposes.
_FOR_OPENINGS = 0
_FOR_TIES = 1

Entrant = AgentName | Agent | Player
"""An agent or its name, or a player that `find_players` has already made."""
OnProgress = Callable[[int, int], object]
"""A function of how many steps of a task are done, and how many there are in all."""


class _Schedule(NamedTuple):
    """Games that are about to be played, with a row for each."""

    seatings: np.ndarray
    """(games, seats): the player in each seat."""
    random_states: np.ndarray
    """(games, seats): the random state with which each seat breaks ties."""


class _FinishedGame(NamedTuple):
    row: int
    final_state: np.ndarray
    record: GameRecord


class Arena:
    """Plays matches between some players, from random openings that it draws once.

    Args:
        game: The game to play.
        players: All who may play. A line-up holds indices into this.
        games: The least number of games in each match. It is rounded up to whole rounds.
        round_size: How many games a round has.
        opening_moves: How many random moves begin each game.
        seed: Decides the openings, and by default how agents break ties.
        matches: How many matches there will be.
        shares_openings: Whether the matches have the same openings. If not, they are all played by
            one call of `play_rounds`.
        on_progress: Called as games end. It may also be set later, as an attribute.
    """

    def __init__(
        self,
        game: Game,
        players: Sequence[Player],
        *,
        games: int,
        round_size: int,
        opening_moves: int,
        seed: int,
        matches: int = 1,
        shares_openings: bool = True,
        on_progress: OnProgress | None = None,
    ) -> None:
        self.game = game
        self.players = players
        self.round_size = round_size
        self.seed = seed
        self.on_progress = on_progress
        self._rounds_played = 0
        self._games_played = 0

        rounds = math.ceil(check_integer("games", games, 1, MAX_GAMES) / round_size)
        self.total_games = matches * rounds * round_size
        if self.total_games > MAX_TOTAL_GAMES:
            raise ValueError(
                f"that is {self.total_games:,} games; the limit is {MAX_TOTAL_GAMES:,}"
            )

        count = rounds if shares_openings else matches * rounds
        self.openings = random_openings(game, count, opening_moves, seed)
        self.opening_moves = self.openings.shape[1]
        was_shortened = self.opening_moves < opening_moves
        self._allows_longer_openings = not was_shortened and opening_moves < _longest_opening(game)

    def play_rounds(
        self,
        lineups: Sequence[int] | np.ndarray,
        on_game: OnGame | None = None,
        seed: int | None = None,
    ) -> Rounds:
        """Play a round from each opening.

        Args:
            lineups: One line-up for all the rounds, or one for each.
            on_game: Called with each game, in the order of the rounds.
            seed: Decides how ties are broken. By default, it is the arena's.
        """
        seats = self.game.seats
        lineups = np.broadcast_to(lineups, (len(self.openings), seats))
        place_in_seat = np.arange(seats) - np.arange(self.round_size)[:, None]
        seatings = lineups[:, place_in_seat].reshape(-1, seats)
        random_states = make_streams(self.seed if seed is None else seed, seatings.size, _FOR_TIES)
        schedule = _Schedule(seatings, random_states.reshape(seatings.shape))

        batches = (self._play_batch(schedule, rows) for rows in self._batches(seatings))
        final_positions = Positions.start(self.game, len(seatings))
        game_ids = np.empty(len(seatings), np.int64)
        known_ids: dict[tuple[bytes, str], int] = {}
        for row, final_state, record in _in_order(itertools.chain.from_iterable(batches)):
            final_positions.states[row] = final_state
            lineup = lineups[row // self.round_size].tobytes()
            game_ids[row] = known_ids.setdefault((lineup, record.moves), len(known_ids))
            if on_game:
                on_game(record)

        self._rounds_played += len(lineups)
        game_ids = game_ids.reshape(-1, self.round_size)
        return Rounds(lineups, game_ids, final_positions, self._allows_longer_openings)

    def play_matches(self, lineups: Sequence[Sequence[int]], on_game: OnGame) -> list[Rounds]:
        """Play a match for each line-up, with a separate seed for how its agents break ties."""
        seeds = make_streams(self.seed, len(lineups)).tolist()
        return [
            self.play_rounds(lineup, on_game, seed)
            for lineup, seed in zip(lineups, seeds, strict=True)
        ]

    def _batches(self, seatings: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows of the games that are played side by side."""
        is_built_in = np.array([player.is_built_in for player in self.players])
        is_unbatched = np.array([player.may_remember for player in self.players])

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

    def _play_batch(self, schedule: _Schedule, rows: np.ndarray) -> Iterator[_FinishedGame]:
        """Play some games side by side, and yield each as it ends."""
        self._reset_agents(schedule.seatings[rows], schedule.random_states[rows])
        openings = self.openings[rows // self.round_size]
        positions = Positions.start(self.game, len(rows))
        positions.replay(openings.tolist())
        moves = np.zeros((len(rows), self.game.max_moves), np.int64)
        moves[:, : self.opening_moves] = openings

        ply = self.opening_moves
        while len(rows):
            moves[:, ply] = self._ask_movers(schedule, rows, positions, moves[:, :ply])
            positions.play(moves[:, ply])
            ply += 1

            is_over = positions.over
            if is_over.any():
                ended = positions[is_over]
                yield from self._finish(schedule, rows[is_over], ended, moves[is_over, :ply])
                rows = rows[~is_over]
                positions = positions[~is_over]
                moves = moves[~is_over]

    def _reset_agents(self, seatings: np.ndarray, random_states: np.ndarray) -> None:
        """Reset each agent of a batch once, even if it is more than one of the players."""
        index_by_agent = {id(self.players[index].agent): index for index in np.unique(seatings)}
        for index in index_by_agent.values():
            self.players[index].begin(random_states[seatings == index][:1])

    def _ask_movers(
        self, schedule: _Schedule, rows: np.ndarray, positions: Positions, histories: np.ndarray
    ) -> np.ndarray:
        """Return a move for each position, asking each player once for all of its turns."""
        seats = positions.players
        movers = schedule.seatings[rows, seats]
        actions = np.empty(len(rows), np.int64)
        for index in sorted(set(movers.tolist())):
            has_turn = movers == index
            rows_and_seats = rows[has_turn], seats[has_turn]
            random_states = schedule.random_states[rows_and_seats]
            actions[has_turn] = self.players[index].ask(
                positions[has_turn], random_states, histories[has_turn]
            )
            schedule.random_states[rows_and_seats] = random_states
        return actions

    def _finish(
        self, schedule: _Schedule, rows: np.ndarray, ended: Positions, moves: np.ndarray
    ) -> Iterator[_FinishedGame]:
        """Yield the records of games that have just ended, and report the progress."""
        totals = ended.totals().tolist()
        rewards = ended.rewards().tolist()
        for index, row in enumerate(rows.tolist()):
            record = GameRecord(
                game=self.game.name,
                first_player=0,
                moves=self.game.format_moves(moves[index].tolist()),
                opening_moves=self.opening_moves,
                players=tuple(self.players[player].name for player in schedule.seatings[row]),
                totals=tuple(totals[index]),
                rewards=tuple(rewards[index]),
                round=self._rounds_played + row // self.round_size,
            )
            yield _FinishedGame(row, ended.states[index], record)

        self._games_played += len(rows)
        if self.on_progress:
            self.on_progress(self._games_played, self.total_games)


def _in_order(finished: Iterable[_FinishedGame]) -> Iterator[_FinishedGame]:
    """Yield games in row order, so that a partial file does not favour short ones."""
    waiting = {}
    next_row = 0
    for game in finished:
        waiting[game.row] = game
        while next_row in waiting:
            yield waiting.pop(next_row)
            next_row += 1


def find_players(
    agents: Sequence[Entrant], game: str | Game | None, seed: int, device: str | None = None
) -> tuple[Game, list[Player]]:
    """Return the game, and a player for each agent. With no game given, it is the first model's."""
    check_integer("seed", seed, 0, 2**64 - 1)
    unwrapped = [agent.agent if isinstance(agent, Player) else agent for agent in agents]
    if game is None:
        index, model = _first_with_a_game(unwrapped, seed)
        unwrapped[index] = model  # So that it is not loaded twice.
        game = model.game

    game = get_game(game)
    players = [
        Player(name_of(given), as_agent(agent, game, seed))
        for given, agent in zip(agents, unwrapped, strict=True)
    ]
    on_device((player.agent for player in players), device)
    return game, players


def _first_with_a_game(agents: Sequence[AgentName | Agent], seed: int) -> tuple[int, BatchAgent]:
    """Make the first agent that knows its own game, and return its index and the agent."""
    errors = []
    for index, agent in enumerate(agents):
        try:
            made = as_agent(agent, None, seed)
        except GameNeededError as error:
            errors.append(error)
            continue
        if isinstance(made, BatchAgent):
            return index, made
    raise errors[0] if errors else ValueError("name the game that these agents play")


def number_namesakes(players: Sequence[Player]) -> None:
    """Make the players' names differ, by adding #2, #3 and so on to those that repeat."""
    given = {player.name for player in players}
    taken = set()
    for player in players:
        if player.name in taken:
            numbered = (f"{player.name} #{number}" for number in itertools.count(2))
            player.name = next(name for name in numbered if name not in given | taken)
        taken.add(player.name)


def how_to_repeat(players: Sequence[Player], seed: int, opening_moves: int) -> dict[str, Any]:
    """Return what is needed to reproduce a result, besides its agents and number of games."""
    return {
        "seed": seed,
        "opening_moves": opening_moves,
        "fourfold": metadata.version("fourfold"),
        "weights": {player.name: digest_of(player.agent) for player in players},
    }


def match_lineup(seats: int, sides: int, agent: int, opponent: int, partner: int) -> list[int]:
    """Return the line-up in which `agent` is first, with `opponent` on all the other sides."""
    others = [opponent if seat % sides else partner for seat in range(1, seats)]
    return [agent, *others]


def random_openings(game: Game, count: int, length: int, seed: int) -> np.ndarray:
    """Return uniformly random moves (count, length), none of which ends the game.

    If `length` is the default and the game is too short for it, the openings are shorter.
    """
    if length != USUAL_OPENING:
        return _draw_openings(game, count, length, seed)
    for shorter in range(length, 0, -1):
        with suppress(ValueError):
            return _draw_openings(game, count, shorter, seed)
    return _draw_openings(game, count, 0, seed)


def _draw_openings(game: Game, count: int, length: int, seed: int) -> np.ndarray:
    """Draw random openings, and draw again those that end the game."""
    length = check_integer("opening moves", length, 0, _longest_opening(game))
    random_states = make_streams(seed, count, _FOR_OPENINGS)
    openings = np.zeros((count, length), np.int64)
    missing = np.arange(count)
    for _ in range(OPENING_ATTEMPTS):
        unfinished = missing
        positions = Positions.start(game, len(missing))
        for ply in range(length):
            unfinished_states = random_states[unfinished]
            openings[unfinished, ply] = positions.random_moves(unfinished_states)
            random_states[unfinished] = unfinished_states
            positions.play(openings[unfinished, ply])
            unfinished = unfinished[~positions.over]
            positions = positions[~positions.over]

        missing = np.setdiff1d(missing, unfinished)
        if not len(missing):
            return openings
    raise ValueError(f"random games of {game.name} rarely last {length} moves: use fewer")


def _longest_opening(game: Game) -> int:
    return game.max_moves // 2
