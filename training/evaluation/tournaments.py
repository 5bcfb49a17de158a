"""Tournaments: every agent against every other, from the same openings."""

import dataclasses
import itertools
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...agents import Agent, BatchAgent, make_agent
from ...agents.player import Player
from ...agents.registry import AgentName, split_search
from ...envs import Game, Positions
from ...envs.kernels.randomness import make_streams
from .arena import random_openings
from .matches import MatchResult, count_rounds, find_players, play_rounds, summarise, wins_shared
from .ratings import fit_ratings
from .records import record_writer

TOURNAMENT_VERSION = 1
ANCHOR = "random"
MAX_AGENTS = 40
MAX_TOTAL_GAMES = 10_000_000


@dataclass(frozen=True)
class Standing:
    agent: str
    elo: float
    interval: tuple[float, float]
    """95%, for the difference from `random`."""
    score: float
    """Its mean share of the win against all the others."""
    seconds_per_move: float
    """Wall time. Games are played in batches, so a single move would take longer."""


@dataclass(frozen=True)
class TournamentResult:
    game: str
    seed: int
    opening_moves: int
    ratings: list[Standing]
    """The strongest first."""
    matches: list[MatchResult]
    """Each agent against each other. With two sides, both directions are the same games."""

    def cross_table(self) -> list[list[float | None]]:
        """The score of each agent against each other, both in the order of `ratings`."""
        scores = {(match.agent, match.opponent): match.score for match in self.matches}
        names = [standing.agent for standing in self.ratings]
        return [[scores.get((agent, opponent)) for opponent in names] for agent in names]

    def to_dict(self) -> dict[str, Any]:
        fields = {"version": TOURNAMENT_VERSION} | dataclasses.asdict(self)
        return fields | {"cross_table": self.cross_table()}


class RoundRobin:
    """A tournament whose arguments have all been checked. `tournament` describes them."""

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
            raise ValueError("a tournament takes a list of agents")
        entrants = [each for agent in agents for each in _expand(agent)]
        if len(entrants) > MAX_AGENTS:
            raise ValueError(f"a tournament takes at most {MAX_AGENTS} agents, not {len(entrants)}")
        self.game, self.players = find_players(entrants, game, seed, device)
        if not any(map(_is_anchor, self.players)):
            self.players.append(Player(ANCHOR, make_agent(ANCHOR, self.game)))
        if len(self.players) < 2:
            raise ValueError(f"a tournament needs an agent besides {ANCHOR}")
        _number_namesakes(self.players)
        # In order of name, so that nothing depends on the order in which they were given.
        self.players.sort(key=lambda player: player.name)

        pair_up = itertools.combinations if self.game.sides == 2 else itertools.permutations
        self.pairs = list(pair_up(range(len(self.players)), 2))
        rounds = count_rounds(self.game.sides, games)
        self.total_games = len(self.pairs) * rounds * self.game.sides
        if self.total_games > MAX_TOTAL_GAMES:
            raise ValueError(
                f"that is {self.total_games:,} games; the limit is {MAX_TOTAL_GAMES:,}"
            )
        self.seed, self.opening_moves = seed, opening_moves
        self.openings = random_openings(self.game, rounds, opening_moves, seed)

    def play(
        self, save_games: str | os.PathLike[str] | None, on_game: Callable[[], None] | None = None
    ) -> TournamentResult:
        game, players, matches = self.game, self.players, []
        shares = np.zeros((len(players), len(players), len(self.openings)))
        for player in players:
            _warm_up(player, game)
        with record_writer(save_games) as save:

            def finished(record: Any) -> None:
                save(record)
                if on_game:
                    on_game()

            tie_seeds = make_streams(self.seed, len(self.pairs)).tolist()
            for (first, second), seed in zip(self.pairs, tie_seeds, strict=True):
                pair = [players[first], players[second]]
                played = play_rounds(game, pair, self.openings, seed, on_record=finished)
                # With two sides, the same games also give the second agent's score.
                for index in range(2 if game.sides == 2 else 1):
                    place = (second, first) if index else (first, second)
                    shares[place] = wins_shared(game, played, index, game.sides).mean(axis=1)
                    matches.append(summarise(game, pair, played, index))

        anchor = next(index for index, player in enumerate(players) if _is_anchor(player))
        fit = fit_ratings(shares, game.sides, anchor, self.seed)
        standings = [
            Standing(
                agent=player.name,
                elo=float(fit.elo[index]),
                interval=(float(fit.low[index]), float(fit.high[index])),
                score=float(np.delete(shares[index], index, axis=0).mean()),
                seconds_per_move=player.seconds / max(1, player.moves),
            )
            for index, player in enumerate(players)
        ]
        standings.sort(key=lambda standing: -standing.elo)
        return TournamentResult(game.name, self.seed, self.opening_moves, standings, matches)


def tournament(
    agents: Sequence[AgentName | Agent],
    game: str | Game | None = None,
    games: int = 200,
    seed: int = 0,
    opening_moves: int = 4,
    *,
    save_games: str | os.PathLike[str] | None = None,
    device: str | None = None,
) -> TournamentResult:
    """Play a match as `evaluate` does for every pair of agents, and rate them all.

    Args:
        agents: Agents or names. A run's `checkpoints` folder stands for every network in it.
            `random` anchors the ratings, so it joins if it is missing.
        games: For each pair, rounded up to whole rounds of sides.
        save_games: A new JSON Lines file for the games.
        device: Where to move the networks: `auto`, `cpu`, `cuda` or `mps`.
    """
    return RoundRobin(agents, game, games, seed, opening_moves, device).play(save_games)


def _expand(agent: AgentName | Agent) -> list[AgentName | Agent]:
    """The agents that one entry stands for, keeping any search that follows an @."""
    if not isinstance(agent, str | os.PathLike):
        return [agent]
    source, simulations = split_search(agent)
    folder = Path(source)
    if folder.resolve().name != "checkpoints" or not folder.is_dir():
        return [agent]
    if not (files := sorted(folder.glob("*.safetensors"))):
        raise ValueError(f"{folder} holds no checkpoint yet")
    return [file if simulations is None else f"{file}@{simulations}" for file in files]


def _is_anchor(player: Player) -> bool:
    return isinstance(player.agent, BatchAgent) and player.agent.name == ANCHOR


def _number_namesakes(players: list[Player]) -> None:
    seen = Counter[str]()
    for player in players:
        seen[player.name] += 1
        if seen[player.name] > 1:
            player.name += f" #{seen[player.name]}"


def _warm_up(player: Player, game: Game) -> None:
    """Let a built-in agent load its kernels off the clock."""
    if isinstance(player.agent, BatchAgent):
        player.agent.act_on(Positions.start(game), make_streams(0, 1))
