"""Matches: how one agent scores against another."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents import Agent, BatchAgent
from ..agents.registry import AgentName, GameNeededError, as_agent, name_of
from ..envs import Game, get_game
from ..envs.checks import check_integer
from .arena import PlayedGame, Player, play_games, random_openings
from .statistics import share_interval

MAX_GAMES = 1_000_000


@dataclass(frozen=True)
class MatchResult:
    agent: str
    opponent: str
    game: str
    games: int
    distinct_games: int
    wins: int
    draws: int
    """Games in which the agent shared the win."""
    losses: int
    score: float
    """The agent's mean share of the win."""
    interval: tuple[float, float]
    """95%, over openings, since the games that share one are not independent."""
    par: float
    """The score of equal players."""
    by_seat: tuple[float, ...]
    mean_margin: float | None
    """The agent's total less the best other side's, in games that have points."""

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "MatchResult":
        tuples: dict[str, Any] = {name: tuple(fields[name]) for name in ("interval", "by_seat")}
        return MatchResult(**(fields | tuples))


def evaluate(
    agent: AgentName | Agent,
    opponent: AgentName | Agent,
    game: str | Game | None = None,
    games: int = 400,
    seed: int = 0,
    opening_moves: int = 4,
    *,
    on_game: Callable[[PlayedGame], None] | None = None,
) -> MatchResult:
    """Play each of some random openings once from every side, with `opponent` on all the others.

    Args:
        agent: An agent or its name.
        opponent: Likewise.
        game: By default, the game of whichever of the two is a model.
        games: Rounded up to a multiple of the number of sides.
        on_game: Called with each game as it finishes.
    """
    game, players = find_players([agent, opponent], game, seed)
    return play_match(game, players, games, seed, opening_moves, on_game)


def play_match(
    game: Game,
    players: list[Player],
    games: int,
    seed: int,
    opening_moves: int,
    on_game: Callable[[PlayedGame], None] | None,
) -> MatchResult:
    """`evaluate`, for players that are already made."""
    rounds = count_rounds(game, games)
    openings = random_openings(game, rounds, opening_moves, seed).repeat(game.sides, axis=0)
    # Row `side` seats player 0, the agent, on that side.
    one_round = np.arange(game.seats) % game.sides != np.arange(game.sides)[:, None]
    seatings = np.tile(one_round.astype(np.int64), (rounds, 1))

    played: dict[int, PlayedGame] = {}
    for row, finished in play_games(game, players, seatings, openings, seed):
        played[row] = finished
        if on_game:
            on_game(finished)
    return _summarise(game, players, [played[row] for row in range(len(seatings))])


def count_rounds(game: Game, games: int) -> int:
    """How many openings it takes to play at least `games` games."""
    return -(-check_integer("games", games, 1, MAX_GAMES) // game.sides)


def find_players(
    agents: Sequence[AgentName | Agent], game: str | Game | None, seed: int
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
    return game, players


def shares_of(game: Game, played: Sequence[PlayedGame]) -> np.ndarray:
    """(games, sides): each side's share of the win."""
    totals = np.array([each.totals[: game.sides] for each in played])
    winners = totals == totals.max(axis=1, keepdims=True)
    return winners / winners.sum(axis=1, keepdims=True)


def _summarise(game: Game, players: list[Player], played: list[PlayedGame]) -> MatchResult:
    is_agent = np.array([each.seating[: game.sides] for each in played]) == 0
    shares = shares_of(game, played)[is_agent].reshape(-1, game.sides)  # (openings, sides)
    totals = np.array([each.totals[: game.sides] for each in played])
    margins = totals[is_agent] - totals[~is_agent].reshape(len(played), -1).max(axis=1)
    wins, losses = int((shares == 1).sum()), int((shares == 0).sum())
    return MatchResult(
        agent=players[0].name,
        opponent=players[1].name,
        game=game.name,
        games=len(played),
        distinct_games=len({each.moves for each in played}),
        wins=wins,
        draws=len(played) - wins - losses,
        losses=losses,
        score=float(shares.mean()),
        interval=share_interval(shares.mean(axis=1)),
        par=1 / game.sides,
        by_seat=tuple(float(shares[:, seat % game.sides].mean()) for seat in range(game.seats)),
        mean_margin=float(margins.mean()) if game.has_points else None,
    )
