"""Matches: how one agent scores against another."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents import Agent, BatchAgent
from ...agents.player import Player, name_of
from ...agents.registry import AgentName, GameNeededError, as_agent, on_device
from ...core.checks import check_integer
from ...envs import Game, get_game
from ...envs.kernels.outcomes import share_for
from .arena import PlayedGame, play_games, random_openings
from .records import GameRecord, record_writer
from .statistics import share_interval

MAX_GAMES = 1_000_000

# The places in a match's list of players.
AGENT, OPPONENT, PARTNER = range(3)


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
    partner: str | None = None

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
    partner: AgentName | Agent | None = None,
    save_games: str | os.PathLike[str] | None = None,
    on_game: Callable[[GameRecord], None] | None = None,
    device: str | None = None,
) -> MatchResult:
    """Play each of some random openings once from every side, with `opponent` on all the others.

    Args:
        agent: An agent or its name.
        opponent: Likewise.
        game: By default, the game of whichever of the two is a model.
        games: Rounded up to whole rounds.
        partner: Who shares the agent's side. The agent then plays each opening from every seat.
        save_games: A new JSON Lines file for the games.
        on_game: Called with each game as it finishes.
        device: Where to move the networks: `auto`, `cpu`, `cuda` or `mps`.
    """
    partners = [] if partner is None else [partner]
    game, players = find_players([agent, opponent, *partners], game, seed, device)
    rounds = count_rounds(games_in_a_round(game, bool(partners)), games)
    openings = random_openings(game, rounds, opening_moves, seed)
    with record_writer(save_games) as save:

        def finished(record: GameRecord) -> None:
            save(record)
            if on_game:
                on_game(record)

        return summarise(game, players, play_rounds(game, players, openings, seed, finished))


def games_in_a_round(game: Game, has_partner: bool) -> int:
    if has_partner and game.seats == game.sides:
        raise ValueError(f"{game.name} has no partners: leave out the partner")
    return game.seats if has_partner else game.sides


def count_rounds(round_size: int, games: int) -> int:
    """How many openings it takes to play at least `games` games."""
    return -(-check_integer("games", games, 1, MAX_GAMES) // round_size)


def play_rounds(
    game: Game,
    players: list[Player],
    openings: np.ndarray,
    seed: int,
    on_record: Callable[[GameRecord], None],
) -> list[PlayedGame]:
    """Play a round from each opening. In a round's game `n`, the agent has seat `n`."""
    has_partner = len(players) > PARTNER
    round_size = games_in_a_round(game, has_partner)
    distances = np.arange(game.seats) - np.arange(round_size)[:, None]
    one_round = np.where(distances % game.sides, OPPONENT, PARTNER if has_partner else AGENT)
    one_round[distances == 0] = AGENT
    seatings = np.tile(one_round, (len(openings), 1))

    played: dict[int, PlayedGame] = {}
    for row, each in play_games(game, players, seatings, openings.repeat(round_size, 0), seed):
        played[row] = each
        moves, names = game.format_moves(each.moves), tuple(players[i].name for i in each.seating)
        on_record(
            GameRecord(game.name, 0, moves, openings.shape[1], names, each.totals, each.rewards)
        )
    return [played[row] for row in range(len(seatings))]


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


def wins_shared(
    game: Game, played: Sequence[PlayedGame], player: int, round_size: int
) -> np.ndarray:
    """(openings, round_size): the share of the win that the player's side got in each game."""
    rewards = np.array([each.rewards[each.seating.index(player)] for each in played])
    return share_for(rewards, game.sides).reshape(-1, round_size)


def summarise(
    game: Game, players: list[Player], played: list[PlayedGame], player: int = AGENT
) -> MatchResult:
    """The result of `play_rounds` for the agent or, if there are two sides, for the opponent."""
    has_partner = len(players) > PARTNER
    shares = wins_shared(game, played, player, games_in_a_round(game, has_partner))
    seated = np.array([each.seating for each in played]) == player
    totals = np.array([each.totals[: game.sides] for each in played])
    is_own = np.arange(game.sides) == seated.argmax(axis=1)[:, None] % game.sides
    margins = totals[is_own] - totals[~is_own].reshape(len(played), -1).max(axis=1)
    wins, losses = int((shares == 1).sum()), int((shares == 0).sum())
    return MatchResult(
        agent=players[player].name,
        opponent=players[1 - player].name,
        game=game.name,
        games=len(played),
        distinct_games=len({each.moves for each in played}),
        wins=wins,
        draws=len(played) - wins - losses,
        losses=losses,
        score=float(shares.mean()),
        interval=share_interval(shares.mean(axis=1)),
        par=1 / game.sides,
        by_seat=tuple(float(shares.ravel()[games].mean()) for games in seated.T),
        mean_margin=float(margins.mean()) if game.has_points else None,
        partner=players[PARTNER].name if has_partner else None,
    )
