"""Line-ups: an agent for each seat, in every order round the table."""

import itertools
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...agents import Agent, BatchAgent
from ...agents.player import Player
from ...agents.registry import AgentName, digest_of
from ...core.tables import Result, Rows, span
from ...envs import Game
from ...envs.kernels.randomness import make_streams
from .arena import Arena, OnRecord, Rounds, number_namesakes
from .matches import about_repeats, needs_longer_openings
from .records import GameRecord, record_writer
from .statistics import effective_sample_size, share_interval

MAX_SEATS = 7


@dataclass(frozen=True)
class Scores:
    """How some agents did. Each list follows `agents`."""

    agents: list[str]
    games: int
    distinct_games: int
    scores: list[float]
    """Mean shares of the win."""
    intervals: list[tuple[float, float]]
    """95%, over openings."""
    wins: list[float]
    """The part of its games that it won outright,"""
    draws: list[float]
    """and in which it shared the win."""
    points: list[float] | None
    """The mean of its own points, in a game that has them,"""
    totals: list[float] | None
    """and of its total, which may count a partner's or a neighbour's too."""
    needs_longer_openings: bool = False
    """Whether many games repeat from round to round, which more opening moves would prevent."""


@dataclass(frozen=True)
class LineupResult(Result):
    """What `lineup` found."""

    game: str
    """The game's full name."""
    par: float
    """The score of equal players."""
    orders: list[Scores]
    """Each in playing order. The first is the one given."""
    overall: Scores
    """Over all orders. Copies of an agent share their mean."""
    pairings: list[Scores]
    """In a game with partners: each set of them, over the orders in which they share a side."""

    def tables(self) -> dict[str, Rows]:
        title = f"Each order round the table at {self.game} (par is {self.par:.2f})"
        numbered = [
            [str(number), *row] for number, each in enumerate(self.orders, 1) for row in _rows(each)
        ]
        headings = ["agent", "score", "95%", "wins", "shared"]
        headings += ["points", "total"] * (self.overall.points is not None)
        tables = {title: [["order", *headings], *numbered]}
        if self.pairings:
            tables["Partners"] = [["partners", "score", "95%", "games"]] + [
                [
                    " + ".join(each.agents),
                    f"{each.scores[0]:.3f}",
                    span(each.intervals[0]),
                    str(each.games),
                ]
                for each in sorted(self.pairings, key=lambda each: -each.scores[0])
            ]
        if len(self.orders) > 1:
            tables["Over all orders"] = [
                headings,
                *{row[0]: row for row in _rows(self.overall)}.values(),
            ]
        return tables

    def notes(self) -> list[str]:
        return [
            note
            for number, each in enumerate(self.orders, 1)
            for note in about_repeats(
                f"In order {number}", each.distinct_games, each.games, each.needs_longer_openings
            )
        ]


def _rows(each: Scores) -> Rows:
    return [
        [
            name,
            f"{each.scores[place]:.3f}",
            span(each.intervals[place]),
            f"{each.wins[place]:.0%}",
            f"{each.draws[place]:.0%}",
            *(f"{means[place]:.1f}" for means in (each.points, each.totals) if means),
        ]
        for place, name in enumerate(each.agents)
    ]


Place = tuple[Rounds, int]
"""The games of one order, and a place in it."""


class Lineup(Arena):
    """A line-up whose arguments have all been checked. `lineup` describes them."""

    def __init__(
        self,
        agents: Sequence[AgentName | Agent],
        game: str | Game | None,
        games: int,
        seed: int,
        opening_moves: int,
        device: str | None = None,
    ) -> None:
        if isinstance(agents, str | os.PathLike) or not agents:
            raise ValueError("a line-up takes a list of agents, one for each seat")
        super().__init__(agents, game, seed, device)
        game, players = self.game, self.players
        if len(agents) != game.seats:
            raise ValueError(
                f"{game.name} has {game.seats} seats, but {len(agents)} agents are given"
            )
        if game.seats > MAX_SEATS:
            raise ValueError(f"{math.factorial(game.seats - 1):,} orders are too many to play")
        kinds = [_kind(given, player) for given, player in zip(agents, players, strict=True)]
        self.given = tuple(map(kinds.index, kinds))
        number_namesakes([players[index] for index in dict.fromkeys(self.given)])

        orders: dict[tuple[int, ...], tuple[int, ...]] = {}
        for others in itertools.permutations(self.given[1:]):
            order = self.given[0], *others
            orders.setdefault(min(order[at:] + order[:at] for at in range(game.seats)), order)
        self.orders = list(orders.values())
        self.draw_openings(game.seats, games, opening_moves, len(orders))

    def play(self, on_record: OnRecord) -> LineupResult:
        game, seeds = self.game, make_streams(self.seed, len(self.orders)).tolist()
        played = [
            self.play_rounds(order, on_record, seed)
            for order, seed in zip(self.orders, seeds, strict=True)
        ]
        places = [(rounds, at) for rounds in played for at in range(game.seats)]
        teams: dict[tuple[int, ...], list[list[Place]]] = {}
        for rounds, side in (each for each in places if each[1] < game.sides < game.seats):
            team = sorted(((rounds, at) for at in range(side, game.seats, game.sides)), key=_player)
            teams.setdefault(tuple(map(_player, team)), []).append(team)
        return LineupResult(
            game.name,
            1 / game.sides,
            orders=[self._scores([[(each, at)] for at in range(game.seats)]) for each in played],
            overall=self._scores(
                [[it for it in places if _player(it) == own] for own in self.given]
            ),
            pairings=[self._scores([*zip(*each, strict=True)]) for each in teams.values()],
        )

    def _scores(self, agents: Sequence[Sequence[Place]]) -> Scores:
        """For agents that are each given as the places at which they sat."""

        def of_each(by_place: Callable[[Rounds], np.ndarray]) -> list[np.ndarray]:
            return [np.hstack([by_place(it)[..., at] for it, at in places]) for places in agents]

        def mean_points(key: str) -> list[float] | None:
            def points(rounds: Rounds) -> np.ndarray:
                known = self.game.info(rounds.finals.states) | {"totals": rounds.finals.totals()}
                return rounds.by_place(known.get(key, known["totals"]))

            return (
                [float(each.mean()) for each in of_each(points)] if self.game.has_points else None
            )

        games = {id(rounds): rounds.games for rounds, _ in agents[0]}.values()
        shares, size = of_each(lambda it: it.shares), effective_sample_size(np.hstack([*games]))
        return Scores(
            agents=[self.players[_player(places[0])].name for places in agents],
            games=sum(each.size for each in games),
            distinct_games=sum(len(np.unique(each)) for each in games),
            scores=[float(each.mean()) for each in shares],
            intervals=[share_interval(each.mean(axis=1), size) for each in shares],
            wins=[float(np.mean(each == 1)) for each in shares],
            draws=[float(np.mean((each > 0) & (each < 1))) for each in shares],
            points=mean_points("scores"),
            totals=mean_points("totals"),
            needs_longer_openings=needs_longer_openings([rounds for rounds, _ in agents[0]]),
        )


def lineup(
    agents: Sequence[AgentName | Agent],
    game: str | Game | None = None,
    games: int = 400,
    seed: int = 0,
    opening_moves: int = 4,
    *,
    save_games: str | os.PathLike[str] | None = None,
    on_game: Callable[[GameRecord], None] | None = None,
    device: str | None = None,
) -> LineupResult:
    """Play every distinct order round the table, with each opening from every rotation.

    Args:
        agents: One for each seat. The same may be given more than once.
        games: For each order, rounded up to whole rounds of seats. The rest are as for `evaluate`.
    """
    plan = Lineup(agents, game, games, seed, opening_moves, device)
    with record_writer(save_games, on_game) as save:
        return plan.play(save)


def _kind(given: AgentName | Agent, player: Player) -> object:
    """Equal for copies of one agent."""
    if not isinstance(given, str | os.PathLike):
        return id(given)
    if isinstance(player.agent, BatchAgent):
        return player.agent.name, digest_of(player.agent)
    return player.name


def _player(place: Place) -> int:
    rounds, at = place
    return int(rounds.lineups[0, at])
