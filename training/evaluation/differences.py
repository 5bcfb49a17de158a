"""Whether one agent does better than another against the same opponent."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents import Agent
from ...agents.player import Player
from ...agents.registry import AgentName
from ...core.tables import Rows, Tabular
from ...envs import Game
from .arena import PlayedGame, Rounds, random_openings
from .matches import (
    AGENT,
    PARTNER,
    MatchResult,
    count_rounds,
    find_players,
    games_in_a_round,
    match_rows,
    play_rounds,
    summarise,
)
from .statistics import difference_interval, worth_of

Match = tuple[list[Player], list[PlayedGame]]


@dataclass(frozen=True)
class Difference(Tabular):
    """What `compare` found."""

    first: MatchResult
    second: MatchResult
    difference: float
    """The first's score less the second's."""
    interval: tuple[float, float]
    """95%, paired by opening, so that the luck of the openings cancels."""

    def tables(self) -> dict[str, Rows]:
        return {f"At {self.first.game}": match_rows([self.first, self.second])}

    def notes(self) -> list[str]:
        first, second, (low, high) = self.first, self.second, self.interval
        better = first.agent if low > 0 else second.agent if high < 0 else None
        verdict = f"{better} does better" if better else "these games do not tell them apart"
        return [
            f"Against {first.opponent}, {first.agent} less {second.agent} is "
            f"{self.difference:+.3f} (95%: {low:+.3f} to {high:+.3f}), so {verdict}."
        ]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def compare(
    first: AgentName | Agent,
    second: AgentName | Agent,
    opponent: AgentName | Agent,
    game: str | Game | None = None,
    games: int = 400,
    seed: int = 0,
    opening_moves: int = 4,
    *,
    partner: AgentName | Agent | None = None,
    device: str | None = None,
) -> Difference:
    """Let two agents each play `opponent`, as in `evaluate`, from the same openings."""
    partners = [] if partner is None else [partner]
    game, players = find_players([first, second, opponent, *partners], game, seed, device)
    rounds = count_rounds(games_in_a_round(game, bool(partners)), games)
    openings = random_openings(game, rounds, opening_moves, seed)
    tables = [[agent, *players[2:]] for agent in players[:2]]
    matches = [(each, play_rounds(game, each, openings, seed, lambda _: None)) for each in tables]
    return difference_of(game, *matches)


def difference_of(game: Game, first: Match, second: Match) -> Difference:
    size = games_in_a_round(game, len(first[0]) > PARTNER)
    one, other = (Rounds.of(game, played, size) for _, played in (first, second))
    differences = (one.shares_of(AGENT) - other.shares_of(AGENT)).mean(axis=1)
    interval = difference_interval(differences, worth_of(np.hstack([one.games, other.games])))
    results = summarise(game, *first), summarise(game, *second)
    return Difference(*results, float(differences.mean()), interval)
