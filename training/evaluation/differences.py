"""Whether one agent does better than another against the same opponent."""

from dataclasses import dataclass

import numpy as np

from ...agents import Agent
from ...agents.player import Player
from ...agents.registry import AgentName
from ...core.tables import Result, Rows
from ...envs import Game
from .arena import Rounds
from .matches import Matches, MatchResult, match_rows, summarise
from .statistics import difference_interval, effective_sample_size


@dataclass(frozen=True)
class Difference(Result):
    """What `compare` found."""

    first: MatchResult
    """The first agent's match."""
    second: MatchResult
    """The second's."""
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
    matches = Matches(
        [first, second], [opponent], partner, game, games, seed, opening_moves, device
    )
    one, other = (matches.play_rounds(each, lambda _: None) for each in matches.lineups)
    return difference_of(one, other, matches.players)


def difference_of(one: Rounds, other: Rounds, players: list[Player]) -> Difference:
    differences = (one.shares - other.shares)[..., 0].mean(axis=1)
    size = effective_sample_size(np.hstack([one.games, other.games]))
    results = summarise(one, players), summarise(other, players)
    return Difference(*results, float(differences.mean()), difference_interval(differences, size))
