"""Tournaments: every agent against every other from the same openings, or at mixed tables."""

import itertools
import os
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ....agents import Agent, BatchAgent
from ....agents.player import Player, name_of
from ....agents.populations import members_of
from ....agents.registry import AgentName, as_name, identity_of
from ....core.checks import check_flag
from ....envs import Game, Positions
from ....envs.kernels.randomness import make_streams
from ..arena import Arena, OnRecord, Rounds, find_players, lineup_of, number_namesakes
from ..matches import needs_longer_openings, summarise
from ..records import record_writer
from ..statistics import effective_sample_size, share_interval
from .nash import nash_average
from .ratings import Evidence, expected_shares, fit_ratings
from .standings import Misfit, Standing, TournamentResult

MAX_AGENTS = 40
LEAST_MISFIT = 0.05  # In score. With enough games, any smaller one would be significant too.
FALSE_ALARMS = 0.01  # The chance of reporting a misfit in results that follow the model.


class RoundRobin(Arena):
    """A tournament whose arguments have all been checked. `tournament` describes them."""

    def __init__(
        self,
        agents: Sequence[AgentName | Agent],
        game: str | Game | None,
        games: int,
        seed: int,
        opening_moves: int,
        device: str | None = None,
        anchor: AgentName | Agent = "random",
        mixed: bool = False,
    ) -> None:
        if isinstance(agents, str | os.PathLike) or not agents:
            raise ValueError("a tournament takes a list of agents")
        entrants = [each for agent in agents for each in members_of(agent)]
        if len(entrants) > MAX_AGENTS:
            raise ValueError(f"a tournament takes at most {MAX_AGENTS} agents, not {len(entrants)}")
        super().__init__(entrants, game, seed, device)
        game, players = self.game, self.players
        anchor_player = _find_anchor(anchor, entrants, players, game, seed, device)
        if all(player is not anchor_player for player in players):
            players.append(anchor_player)
        if len(players) < 2:
            raise ValueError(f"a tournament needs an agent besides {name_of(anchor)}")
        number_namesakes(players)
        # In order of name, so that nothing depends on the order in which they were given.
        players.sort(key=lambda player: player.name)
        self.anchor = [each is anchor_player for each in players].index(True)

        pair_up = itertools.combinations if game.sides == 2 else itertools.permutations
        self.pairs = list(pair_up(range(len(players)), 2))
        self.mixed = check_flag("mixed", mixed)
        size = game.seats if mixed else game.sides
        self.draw_openings(size, games, opening_moves, len(self.pairs), shared=not mixed)

    def play(self, on_record: OnRecord) -> TournamentResult:
        game, players = self.game, self.players
        for player in players:
            _warm_up(player, game)
        played = [self._mixed_tables(on_record)] if self.mixed else self._matches(on_record)
        # With two sides, the same games also give the second agent's score.
        places = [] if self.mixed else range(1 + (game.sides == 2))
        matches = [summarise(each, players, place) for each in played for place in places]
        evidence = Evidence(*map(np.concatenate, zip(*map(_evidence, played), strict=True)))
        fit = fit_ratings(evidence, len(players), self.anchor, self.seed)
        scores, misfits = cross_examine(evidence, fit.elo, self.mixed)
        weights, averages = nash_average(scores)
        ranking = np.argsort(-fit.elo, kind="stable")
        standings = [
            Standing(
                agent=players[index].name,
                elo=float(fit.elo[index]),
                interval=(float(fit.low[index]), float(fit.high[index])),
                score=float(np.ma.masked_invalid(scores[index]).mean() or 0),
                seconds_per_move=players[index].seconds / max(1, players[index].moves),
                nash_weight=float(weights[index]),
                nash_average=float(averages[index]),
            )
            for index in ranking
        ]
        return TournamentResult(
            game.name,
            **self.how_to_repeat(),
            ratings=standings,
            matches=matches,
            anchor=players[self.anchor].name,
            meetings=np.ma.masked_invalid(scores[np.ix_(ranking, ranking)]).tolist()
            if self.mixed
            else None,
            misfits=tuple(
                Misfit(players[agent].name, players[rival].name, float(scores[agent, rival]), due)
                for agent, rival, due in misfits
            ),
            games=self.total_games,
            distinct_games=sum(len(np.unique(_numbered(each))) for each in played),
            needs_longer_openings=needs_longer_openings(played),
        )

    def _matches(self, on_record: OnRecord) -> list[Rounds]:
        game, seeds = self.game, make_streams(self.seed, len(self.pairs)).tolist()
        return [
            self.play_rounds(lineup_of(game.seats, game.sides, one, other, one), on_record, seed)
            for (one, other), seed in zip(self.pairs, seeds, strict=True)
        ]

    def _mixed_tables(self, on_record: OnRecord) -> Rounds:
        """An agent has two seats in a line-up only if there are too few to fill it."""
        random, count = np.random.default_rng(self.seed), len(self.players)
        drawn = random.permuted(np.tile(np.arange(count), (len(self.openings), 1)), axis=1)
        lineups = random.permuted(drawn[:, np.arange(self.game.seats) % count], axis=1)
        return self.play_rounds(lineups, on_record)


def tournament(
    agents: Sequence[AgentName | Agent],
    game: str | Game | None = None,
    games: int = 200,
    seed: int = 0,
    opening_moves: int = 4,
    *,
    save_games: str | os.PathLike[str] | None = None,
    device: str | None = None,
    anchor: AgentName | Agent = "random",
    mixed: bool = False,
) -> TournamentResult:
    """Play a match as `evaluate` does for every pair of agents, and rate them all.

    Args:
        agents: Agents or names. A run's `checkpoints`, or an experiment, stands for each network.
        games: For each pair, rounded up to whole rounds of sides.
        save_games: A new JSON Lines file for the games.
        device: Where to move the networks: `auto`, `cpu`, `cuda` or `mps`.
        anchor: Who is rated 0. It joins if it is missing.
        mixed: Play as many games in all, but draw an agent for each seat of each round.
    """
    plan = RoundRobin(agents, game, games, seed, opening_moves, device, anchor, mixed)
    with record_writer(save_games) as save:
        return plan.play(save)


def _evidence(rounds: Rounds) -> Evidence:
    sides, games = rounds.finals.game.sides, _numbered(rounds)
    # A round counts as one game from each side.
    wins = rounds.shares[..., :sides].sum(axis=1) * (sides / games.shape[1])
    _, firsts, repeats = np.unique(games, axis=0, return_index=True, return_counts=True)
    weights = np.zeros(len(games))
    weights[firsts] = repeats * effective_sample_size(games) / len(games)
    return Evidence(rounds.lineups, wins, np.arange(len(games)), weights)


def _numbered(rounds: Rounds) -> np.ndarray:
    """`rounds.games`, in which equal games of different line-ups differ."""
    lineups = np.unique(rounds.lineups, axis=0, return_inverse=True)[1].ravel()
    return rounds.games + rounds.games.size * lineups[:, None]


def cross_examine(
    evidence: Evidence, elo: np.ndarray, mixed: bool
) -> tuple[np.ndarray, list[tuple[int, int, float]]]:
    """The cross table, and the cells that the ratings do not explain, with what they predict."""
    (_, seats), sides = evidence.lineups.shape, evidence.wins.shape[1]
    shares, predicted = evidence.wins / sides, expected_shares(elo, evidence.lineups, sides)
    # In a match with three or more sides, only the agent that plays alone has a score.
    places = range(seats) if mixed or sides == 2 else [0]
    met = defaultdict[tuple[int, int], set[int]](set)
    for row, lineup in enumerate(evidence.lineups.tolist()):
        for own, other in itertools.product(places, range(seats)):
            if (own - other) % sides and lineup[own] != lineup[other]:
                met[lineup[own], lineup[other]].add(row * sides + own % sides)

    scores, misfits = np.full((len(elo), len(elo)), np.nan), []
    z = NormalDist().inv_cdf(1 - FALSE_ALARMS / (2 * max(1, len(met))))
    for pair, cells in met.items():
        rows, own = np.divmod(sorted(cells), sides)
        scores[pair], due = shares[rows, own].mean(), float(predicted[rows, own].mean())
        low, high = share_interval(shares[rows, own], evidence.weights[np.unique(rows)].sum(), z)
        if abs(scores[pair] - due) > LEAST_MISFIT and not low <= due <= high:
            misfits.append((*pair, due))
    return scores, sorted(misfits, key=lambda each: -abs(scores[each[:2]] - each[2]))


def _find_anchor(
    anchor: AgentName | Agent,
    entrants: Sequence[AgentName | Agent],
    players: Sequence[Player],
    game: Game,
    seed: int,
    device: str | None,
) -> Player:
    """Return the entrant that is the anchor, however each was given, or else a new player."""
    for entrant, player in zip(entrants, players, strict=True):
        is_named = isinstance(anchor, str) and name_of(as_name(entrant)) == name_of(anchor)
        if entrant is anchor or is_named:
            return player
    _, (newcomer,) = find_players([anchor], game, seed, device)
    for player in players:
        if _play_alike(player.agent, newcomer.agent):
            return player
    return newcomer


def _play_alike(one: Agent, other: Agent) -> bool:
    """Return whether two agents are one baseline, or one network with the same search."""
    if not isinstance(one, BatchAgent) or type(one) is not type(other):
        return one is other
    settings = "simulations", "temperature"
    if any(getattr(one, name, None) != getattr(other, name, None) for name in settings):
        return False
    return identity_of(one) == identity_of(other)


def _warm_up(player: Player, game: Game) -> None:
    """Let a built-in agent load its kernels off the clock."""
    if isinstance(player.agent, BatchAgent):
        player.agent.act_on(Positions.start(game), make_streams(0, 1))
