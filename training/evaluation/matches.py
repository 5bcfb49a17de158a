"""Matches: how one agent scores against another."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydantic

from ...agents import Agent
from ...agents.player import Player
from ...agents.registry import AgentName
from ...core.tables import Result, Rows, span
from ...envs import Game
from .arena import Arena, Rounds, lineup_of, number_namesakes
from .records import GameRecord, record_writer
from .statistics import effective_sample_size, share_interval

FEW_REPEATS = 0.9  # Distinct games, as a share of all.


@dataclass(frozen=True)
class MatchResult(Result):
    """What `evaluate` found, from the agent's side."""

    agent: str
    """Its name."""
    opponent: str
    """The name of the one on all other sides."""
    game: str
    """The game's full name."""
    games: int
    """How many were played."""
    distinct_games: int
    """How many of them differ."""
    wins: int
    """Games that the agent won alone."""
    draws: int
    """Games in which the agent shared the win."""
    losses: int
    """Games in which it had no share."""
    score: float
    """The agent's mean share of the win."""
    interval: tuple[float, float]
    """95%, over openings, whose games are not independent. Repeated games do not narrow it."""
    par: float
    """The score of equal players."""
    by_seat: tuple[float, ...]
    """Its score from each seat."""
    mean_margin: float | None
    """The agent's total less the best other side's, in games that have points."""
    partner: str | None = None
    """Who shared its side, if not itself."""
    needs_longer_openings: bool = False
    """Whether many games repeat from round to round, which more opening moves would prevent."""

    def tables(self) -> dict[str, Rows]:
        who = f"{self.agent} beside {self.partner}" if self.partner else self.agent
        title = f"{who} at {self.game} (score is the share of the win; par is {self.par:.2f})"
        return {title: match_rows([self], with_agent=False)}

    def notes(self) -> list[str]:
        return about_repeats(
            f"Between {self.agent} and {self.opponent}",
            self.distinct_games,
            self.games,
            self.needs_longer_openings,
        )

    @staticmethod
    def from_dict(fields: dict[str, Any]) -> "MatchResult":
        """The inverse of `to_dict`, also after it has been through JSON."""
        return pydantic.TypeAdapter(MatchResult).validate_python(fields)


def about_repeats(where: str, distinct: int, games: int, needs_longer_openings: bool) -> list[str]:
    if distinct >= FEW_REPEATS * games:
        return []
    advice = ", and more opening moves would vary them" if needs_longer_openings else ""
    return [
        f"{where}, games repeat: only {distinct:,} of {games:,} differ. The intervals allow for "
        f"that{advice}."
    ]


def needs_longer_openings(played: Sequence[Rounds]) -> bool:
    distinct = most = 0
    for rounds in played:
        pairs = zip(rounds.lineups.tolist(), rounds.games.tolist(), strict=True)
        games = [(*lineup, game) for lineup, ids in pairs for game in set(ids)]
        distinct += len(set(games))
        most += len(games)
    return played[0].allows_longer_openings and distinct < FEW_REPEATS * most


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
    matches = Matches([agent], [opponent], partner, game, games, seed, opening_moves, device)
    with record_writer(save_games, on_game) as save:
        return summarise(matches.play_rounds(matches.lineups[0], save), matches.players)


class Matches(Arena):
    """Each of some agents against each of some opponents, from the same openings."""

    def __init__(
        self,
        agents: Sequence[AgentName | Agent],
        opponents: Sequence[AgentName | Agent],
        partner: AgentName | Agent | None,
        game: str | Game | None,
        games: int,
        seed: int,
        opening_moves: int,
        device: str | None,
    ) -> None:
        everyone = [*agents, *opponents]
        super().__init__(everyone + ([] if partner is None else [partner]), game, seed, device)
        number_namesakes(self.players)
        game, ally = self.game, None if partner is None else len(everyone)
        if ally and game.seats == game.sides:
            raise ValueError(f"{game.name} has no partners: leave out the partner")
        self.lineups = [
            lineup_of(game.seats, game.sides, agent, opponent, ally or agent)
            for opponent in range(len(agents), len(everyone))
            for agent in range(len(agents))
        ]
        self.draw_openings(
            game.seats if ally else game.sides, games, opening_moves, len(self.lineups)
        )


def summarise(rounds: Rounds, players: Sequence[Player], place: int = 0) -> MatchResult:
    """A match, for the agent or, if there are two sides, from the opponent's place."""
    game, lineup, shares = rounds.finals.game, rounds.lineups[0], rounds.shares[..., place]
    totals, size = rounds.by_place(rounds.finals.totals())[..., : game.sides], shares.shape[1]
    margins = totals[..., place] - np.delete(totals, place, axis=2).max(axis=2)
    wins, losses = int((shares == 1).sum()), int((shares == 0).sum())
    return MatchResult(
        agent=players[lineup[place]].name,
        opponent=players[lineup[1 - place]].name,
        game=game.name,
        games=shares.size,
        distinct_games=len(np.unique(rounds.games)),
        wins=wins,
        draws=shares.size - wins - losses,
        losses=losses,
        score=float(shares.mean()),
        interval=share_interval(shares.mean(axis=1), effective_sample_size(rounds.games)),
        par=1 / game.sides,
        by_seat=tuple(float(shares[:, (seat - place) % size].mean()) for seat in range(game.seats)),
        mean_margin=float(margins.mean()) if game.has_points else None,
        partner=players[lineup[game.sides]].name if size > game.sides else None,
        needs_longer_openings=needs_longer_openings([rounds]),
    )
