"""Line-ups: an agent for each seat, in every order round the table."""

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...agents import Agent, BatchAgent
from ...agents.player import Player
from ...agents.registry import AgentName
from ...core.tables import Rows, Tabular, span
from ...envs import Game, Positions
from ...envs.kernels.randomness import make_streams
from .arena import PlayedGame, Rounds, by_place, random_openings, rotations
from .matches import (
    about_repeats,
    check_total,
    count_rounds,
    find_players,
    number_namesakes,
    play_recorded,
)
from .records import GameRecord, record_writer
from .statistics import share_interval, worth_of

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


@dataclass(frozen=True)
class LineupResult(Tabular):
    """What `lineup` found."""

    game: str
    par: float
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
            for note in about_repeats(f"In order {number}", each.distinct_games, each.games)
        ]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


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


class _Order(NamedTuple):
    """Its arrays are (openings, rotations, …)."""

    table: tuple[int, ...]
    shares: np.ndarray  # (…, places)
    points: np.ndarray
    totals: np.ndarray
    games: np.ndarray


class Lineup:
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
        self.game, self.players = game, players = find_players(agents, game, seed, device)
        if len(agents) != game.seats:
            raise ValueError(
                f"{game.name} has {game.seats} seats, but {len(agents)} agents are given"
            )
        if game.seats > MAX_SEATS:
            raise ValueError(f"{math.factorial(game.seats - 1):,} orders are too many to play")
        kinds = [_kind(given, player) for given, player in zip(agents, players, strict=True)]
        self.given = tuple(map(kinds.index, kinds))
        number_namesakes([players[index] for index in dict.fromkeys(self.given)])

        tables: dict[tuple[int, ...], tuple[int, ...]] = {}
        for others in itertools.permutations(self.given[1:]):
            table = self.given[0], *others
            tables.setdefault(min(map(tuple, rotations(np.array([table])).tolist())), table)
        self.tables, self.seed, rounds = (
            list(tables.values()),
            seed,
            count_rounds(game.seats, games),
        )
        self.total_games = check_total(len(tables) * rounds * game.seats)
        self.openings = random_openings(game, rounds, opening_moves, seed)

    def play(self, on_record: Callable[[GameRecord], None]) -> LineupResult:
        game, orders = self.game, []
        openings, seeds = (
            self.openings.repeat(game.seats, 0),
            make_streams(self.seed, len(self.tables)),
        )
        for table, seed in zip(self.tables, seeds.tolist(), strict=True):
            seatings = rotations(np.tile(table, (len(self.openings), 1)))
            played = play_recorded(game, self.players, seatings, openings, seed, on_record)
            rounds = Rounds.of(game, played, game.seats)
            points = _own_points(game, played).reshape(rounds.totals.shape)
            shares, points, totals = map(by_place, (rounds.shares, points, rounds.totals))
            orders.append(_Order(table, shares, points, totals, rounds.games))

        def places_of(player: int, among: Sequence[_Order]) -> list[tuple[_Order, int]]:
            return [
                (each, at) for each in among for at in range(game.seats) if each.table[at] == player
            ]

        teams: dict[tuple[int, ...], list[list[tuple[_Order, int]]]] = {}
        for order, side in itertools.product(
            orders, range(game.sides) if game.sides < game.seats else []
        ):
            places = sorted(range(side, game.seats, game.sides), key=order.table.__getitem__)
            members = teams.setdefault(
                tuple(order.table[at] for at in places), [[] for _ in places]
            )
            for member, place in zip(members, places, strict=True):
                member.append((order, place))
        return LineupResult(
            game.name,
            1 / game.sides,
            orders=[self._scores([[(each, at)] for at in range(game.seats)]) for each in orders],
            overall=self._scores([places_of(player, orders) for player in self.given]),
            pairings=[self._scores(members) for members in teams.values()],
        )

    def _scores(self, agents: list[list[tuple[_Order, int]]]) -> Scores:
        """For agents that are each given as the places at which they sat."""
        shares, points, totals = (
            [
                np.hstack([getattr(order, field)[..., at] for order, at in places])
                for places in agents
            ]
            for field in ("shares", "points", "totals")
        )
        games = {order.table: order.games for order, _ in agents[0]}.values()
        worth, has_points = worth_of(np.hstack([*games])), self.game.has_points
        return Scores(
            agents=[self.players[order.table[at]].name for (order, at), *_ in agents],
            games=sum(each.size for each in games),
            distinct_games=sum(len(np.unique(each)) for each in games),
            scores=[float(each.mean()) for each in shares],
            intervals=[share_interval(each.mean(axis=1), worth) for each in shares],
            wins=[float(np.mean(each == 1)) for each in shares],
            draws=[float(np.mean((each > 0) & (each < 1))) for each in shares],
            points=[float(each.mean()) for each in points] if has_points else None,
            totals=[float(each.mean()) for each in totals] if has_points else None,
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
    return player.agent.name if isinstance(player.agent, BatchAgent) else player.name


def _own_points(game: Game, played: Sequence[PlayedGame]) -> np.ndarray:
    finals = Positions.start(game, len(played))
    finals.replay([each.moves for each in played])
    return game.info(finals.states).get("scores", finals.totals())
