"""Measuring a run's network: along the way, and at the end."""

import itertools
from collections.abc import Callable

from ...agents import Agent, make_agent
from ...agents.networks.base import Network
from ...agents.player import Player
from ...agents.registry import with_threads
from ...agents.search.agent import NetworkAgent
from ...agents.solvers import has_solver, make_solver
from ..config import TrainConfig
from ..evaluation.matches import MatchResult, evaluate
from ..evaluation.mistakes import measure, shipped_positions
from ..selfplay.opponent_model import ForeseeingAgent
from .folder import Metrics


class Evaluator:
    """It tests `network` with whatever weights it has at the time."""

    def __init__(self, network: Network, run: TrainConfig) -> None:
        self.network, self.config, self.seed = network, run.evaluation, run.seed
        self.threads, self.partner = run.threads, next(iter(run.opponents.partners), None)
        self.game = game = network.game
        self._opponent = self._named(self.config.opponent)
        self._solver = make_solver(game) if has_solver(game) else None

    def measure(self) -> Metrics:
        """A match of the network alone, and its mistake rate if the game has a solver."""
        agent, config = self._own(0, self.config.opponent), self.config
        match = evaluate(
            agent, self._opponent, self.game, config.games, self.seed, partner=self.partner
        )
        metrics: Metrics = {
            "opponent": str(config.opponent),
            "score": match.score,
            "par": match.par,
        }
        metrics["score_low"], metrics["score_high"] = match.interval
        if self._solver:
            positions = shipped_positions(self.game.name)
            judged = measure(Player("network", agent), positions, self._solver, self.seed)
            metrics["mistake_rate"] = judged.overall.rate
        return metrics

    def final_matches(self, on_progress: Callable[[int, int], None]) -> list[MatchResult]:
        """The network alone and with search, against each final opponent.

        `on_progress` is called with the number of games played, and of all.
        """
        config, played = self.config, itertools.count(1)
        searches = dict.fromkeys([0, config.final_simulations] if config.final_games else [])
        pairs = list(itertools.product(searches, config.final_opponents))
        return [
            evaluate(
                self._own(simulations, name),
                self._named(name),
                self.game,
                config.final_games,
                self.seed + 1,  # So that these openings are not those met along the way.
                partner=self.partner,
                on_game=lambda _: on_progress(next(played), len(pairs) * config.final_games),
            )
            for simulations, name in pairs
        ]

    def _own(self, simulations: int, opponent: str) -> Agent:
        name = f"network@{simulations}" if simulations else "network"
        if simulations and self.config.foresee:
            name += ", foreseeing replies"
            return ForeseeingAgent(name, self.network, simulations, opponent, self.partner)
        return with_threads(NetworkAgent(name, self.network, None, simulations), self.threads)

    def _named(self, name: str) -> Agent:
        return with_threads(make_agent(name, self.game, self.seed), self.threads)
