"""Matches: how one agent scores against another."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from ...agents import Agent, BatchAgent
from ...agents.base import GameNeededError
from ...agents.player import Player, name_of
from ...agents.registry import AgentName, as_agent, digest_of, on_device
from ...core.checks import check_integer
from ...core.tables import Rows, Tabular, span
from ...envs import Game, get_game
from .arena import PlayedGame, Rounds, play_games, random_openings
from .records import GameRecord, record_writer
from .statistics import share_interval, worth_of

MAX_GAMES = 1_000_000
MAX_TOTAL_GAMES = 10_000_000
FEW_REPEATS = 0.9  # Distinct games, as a share of all.

# The places in a match's list of players.
AGENT, OPPONENT, PARTNER = range(3)


@dataclass(frozen=True)
class MatchResult(Tabular):
    """What `evaluate` found, from the agent's side."""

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
    """95%, over openings, whose games are not independent. Repeated games do not narrow it."""
    par: float
    """The score of equal players."""
    by_seat: tuple[float, ...]
    mean_margin: float | None
    """The agent's total less the best other side's, in games that have points."""
    partner: str | None = None

    def tables(self) -> dict[str, Rows]:
        who = f"{self.agent} beside {self.partner}" if self.partner else self.agent
        title = f"{who} at {self.game} (score is the share of the win; par is {self.par:.2f})"
        return {title: match_rows([self], with_agent=False)}

    def notes(self) -> list[str]:
        return about_repeats(
            f"Between {self.agent} and {self.opponent}", self.distinct_games, self.games
        )

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def about_repeats(where: str, distinct: int, games: int) -> list[str]:
    if distinct >= FEW_REPEATS * games:
        return []
    return [
        f"{where}, games repeat: only {distinct:,} of {games:,} differ. The intervals allow for "
        "that, and more opening moves would vary them."
    ]


def match_rows(results: Sequence[MatchResult], with_agent: bool = True) -> Rows:
    """The cells of a table of matches, headings first."""
    rows = [["agent", "against", "W-D-L", "score", "95%", "by seat", "distinct", "margin"]]
    rows += [
        [
            result.agent,
            result.opponent,
            f"{result.wins}-{result.draws}-{result.losses}",
            f"{result.score:.3f}",
            span(result.interval),
            " ".join(f"{score:.2f}" for score in result.by_seat),
            f"{result.distinct_games}/{result.games}",
            "" if result.mean_margin is None else f"{result.mean_margin:+.1f}",
        ]
        for result in results
    ]
    last = None if any(result.mean_margin is not None for result in results) else -1
    return [row[0 if with_agent else 1 : last] for row in rows]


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
    with record_writer(save_games, on_game) as save:
        return summarise(game, players, play_rounds(game, players, openings, seed, save))


def games_in_a_round(game: Game, has_partner: bool) -> int:
    if has_partner and game.seats == game.sides:
        raise ValueError(f"{game.name} has no partners: leave out the partner")
    return game.seats if has_partner else game.sides


def count_rounds(round_size: int, games: int) -> int:
    """How many openings it takes to play at least `games` games."""
    return -(-check_integer("games", games, 1, MAX_GAMES) // round_size)


def check_total(games: int) -> int:
    if games > MAX_TOTAL_GAMES:
        raise ValueError(f"that is {games:,} games; the limit is {MAX_TOTAL_GAMES:,}")
    return games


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

    return play_recorded(game, players, seatings, openings.repeat(round_size, 0), seed, on_record)


def play_recorded(
    game: Game,
    players: Sequence[Player],
    seatings: np.ndarray,
    openings: np.ndarray,
    seed: int,
    on_record: Callable[[GameRecord], None],
) -> list[PlayedGame]:
    """`play_games`, in the order of the rows."""
    played: dict[int, PlayedGame] = {}
    for row, each in play_games(game, players, seatings, openings, seed):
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


def how_to_repeat(players: Sequence[Player], seed: int, openings: np.ndarray) -> dict[str, Any]:
    """What decides a result, besides the agents' names and the number of games."""
    return {
        "seed": seed,
        "opening_moves": openings.shape[1],
        "fourfold": metadata.version("fourfold"),
        "weights": {player.name: digest_of(player.agent) for player in players},
    }


def number_namesakes(players: Sequence[Player]) -> None:
    seen = Counter[str]()
    for player in players:
        seen[player.name] += 1
        if seen[player.name] > 1:
            player.name += f" #{seen[player.name]}"


def summarise(
    game: Game, players: list[Player], played: list[PlayedGame], player: int = AGENT
) -> MatchResult:
    """The result of `play_rounds` for the agent or, if there are two sides, for the opponent."""
    has_partner = len(players) > PARTNER
    rounds = Rounds.of(game, played, games_in_a_round(game, has_partner))
    shares = rounds.shares_of(player)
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
        interval=share_interval(shares.mean(axis=1), worth_of(rounds.games)),
        par=1 / game.sides,
        by_seat=tuple(float(shares.ravel()[games].mean()) for games in seated.T),
        mean_margin=float(margins.mean()) if game.has_points else None,
        partner=players[PARTNER].name if has_partner else None,
    )
