"""What a tournament found."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from ....core.tables import Rows, Tabular
from ..matches import MatchResult, about_repeats

TOURNAMENT_VERSION = 1


@dataclass(frozen=True)
class Standing:
    agent: str
    elo: float
    interval: tuple[float, float]
    """95%, for the difference from the anchor."""
    score: float
    """Its mean share of the win against all the others."""
    seconds_per_move: float
    """Wall time. Games are played in batches, so a single move would take longer."""
    nash_weight: float = 0.0
    """Its part in the mix of agents that none of them outscores."""
    nash_average: float = 0.0
    """Its score against that mix, less the mix's against it. The best have 0."""


@dataclass(frozen=True)
class Misfit:
    """A score that the ratings do not explain."""

    agent: str
    opponent: str
    score: float
    expected: float


@dataclass(frozen=True)
class TournamentResult(Tabular):
    """What `tournament` found."""

    game: str
    """The game's full name."""
    seed: int
    """It decided the openings and the ties."""
    opening_moves: int
    """Random moves at the start of each game."""
    ratings: list[Standing]
    """The strongest first."""
    matches: list[MatchResult]
    """Each agent against each other, unless tables were mixed. With two sides, both directions are
    the same games."""
    anchor: str = "random"
    """Who is rated 0."""
    meetings: list[list[float | None]] | None = None
    """With mixed tables, the cross table: each agent's score where the other was a rival."""
    misfits: tuple[Misfit, ...] = ()
    """The worst first. If there are any, one rating for each agent fits the results badly."""
    games: int = 0
    """How many were played in all."""
    distinct_games: int = 0
    """How many of them differ."""
    fourfold: str = ""
    """The version that played it."""
    weights: dict[str, str | None] = dataclasses.field(default_factory=dict)
    """The digest of each agent that is a model."""
    needs_longer_openings: bool = False
    """Whether many games repeat from round to round, which more opening moves would prevent."""

    def cross_table(self) -> list[list[float | None]]:
        """The score of each agent against each other, both in the order of `ratings`."""
        scores = {(match.agent, match.opponent): match.score for match in self.matches}
        names = [standing.agent for standing in self.ratings]
        return self.meetings or [[scores.get((row, column)) for column in names] for row in names]

    def tables(self) -> dict[str, Rows]:
        ranks = [str(rank) for rank in range(1, len(self.ratings) + 1)]
        ratings = [["", "agent", "Elo", "95%", "score", "Nash weight", "Nash average", "ms/move"]]
        crossed = [["", "agent", *ranks]]
        for rank, each, scores in zip(ranks, self.ratings, self.cross_table(), strict=True):
            elo = str(round(each.elo)), "{} to {}".format(*map(round, each.interval))
            nash = f"{each.nash_weight:.2f}", f"{each.nash_average:.2f}"
            time = f"{1000 * each.seconds_per_move:.3f}"
            ratings.append([rank, each.agent, *elo, f"{each.score:.3f}", *nash, time])
            crossed.append(
                [rank, each.agent, *("-" if it is None else f"{it:.2f}" for it in scores)]
            )
        how = f"at mixed tables with each column ({self.games:,} games in all)"
        for match in self.matches[:1]:
            how = f"against each column ({match.games} games; par is {match.par:.2f})"
        return {
            f"Ratings at {self.game}, with {self.anchor} at 0": ratings,
            f"Score of each row {how}": crossed,
        }

    def notes(self) -> list[str]:
        return about_repeats(
            "In this tournament", self.distinct_games, self.games, self.needs_longer_openings
        ) + [
            f"The ratings fit these results badly: {worst.agent} takes {worst.score:.2f} against "
            f"{worst.opponent}, where they predict {worst.expected:.2f}. Go by the cross table "
            "and the Nash average."
            for worst in self.misfits[:1]
        ]

    def to_dict(self) -> dict[str, Any]:
        """Its fields and its cross table, as plain values."""
        fields = {"version": TOURNAMENT_VERSION} | dataclasses.asdict(self)
        del fields["meetings"]
        return fields | {"mixed": bool(self.meetings), "cross_table": self.cross_table()}
