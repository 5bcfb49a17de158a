"""Who plays each seat: the current network, a pool of its past snapshots, and fixed agents.

A *seating* (games, seats) holds `CURRENT`, or the number of an opponent. The fixed agents come
first, then any partners, and then the snapshots, whose numbers are never used again.
"""

import logging

import numpy as np

from ...agents import Agent, NetworkAgent, make_agent
from ...agents.networks.base import Network, copy_network, usable_threads
from ...agents.networks.model_file import set_weights, weights_of
from ...agents.registry import identity_of, names_a_model, split_search, with_threads
from ...core.storage import Arrays, prefixed, section
from ...envs.kernels.outcomes import share_for
from ...envs.kernels.randomness import draw_below
from ..config import OpponentsConfig

CURRENT = -1
GAMES_REMEMBERED = 200  # Roughly, in the running score against an opponent.
LEAST_WEIGHT = 0.01  # So that an opponent that seems beaten is still checked on.
MOST_AT_ONCE = 16  # Each costs a call for every move, and its weights a place in the cache.
BY_OPPONENT = "score_against/"

_log = logging.getLogger("fourfold")


class Opponents:
    def __init__(self, network: Network, config: OpponentsConfig, seed: int = 0) -> None:
        self.network, self.config, self.seed = network, config, seed
        self.names, self._weights = config.names, config.population()[1]
        self.pool: dict[int, Network] = {}
        self.scores = dict.fromkeys(range(len(self._weights)), 1 / network.game.sides)
        """The learner's running share of the win against each fixed agent and snapshot."""
        self.odds: dict[int, float] = {}
        """Of those that new games are seated with in this iteration."""
        self.partners: list[int] = []
        self.shared: dict[int, NetworkAgent] = {}
        """The fixed agents that all threads may use."""
        self.lendable: dict[int, int] = {}
        self.identities: set[str] = set()
        # Read now, so that a run knows from its start that they have an effect.
        self._pool_size, self._snapshot_every = config.pool_size, config.snapshot_every
        self._is_mixed = config.mixed
        self._current_odds = config.current
        for number, name in enumerate(self.names):
            agent = self.make_fixed(number)
            self.identities.add(identity_of(agent))
            if not hasattr(agent, "act_batch"):
                self.lendable[number] = 1 if agent is self.make_fixed(number) else MOST_AT_ONCE
            elif names_a_model(split_search(name)[0]) and type(agent) is NetworkAgent:
                if usable_threads(agent.network, 2) > 1:
                    self.shared[number] = agent

    def warn_of_unforeseeable(self) -> None:
        for number in self.lendable:
            _log.warning(
                "The search cannot ask %s for its replies: an agent without act_batch may remember "
                "its game. The network's policy stands in for it.",
                self.names[number],
            )

    def make_fixed(self, number: int, seed: int = 0) -> Agent:
        agent = make_agent(self.names[number], self.network.game, seed)
        if isinstance(agent, NetworkAgent) and number < len(self._weights):
            agent.temperature = self.config.temperature or agent.temperature
        return with_threads(agent, 1)

    def update(self, iteration: int) -> None:
        """Take any snapshot that is due, and settle the odds."""
        config = self.config
        if config.pool and (not self.pool or iteration % self._snapshot_every == 0):
            number = max(self.pool, default=len(self.names) - 1) + 1
            self.pool[number], self.scores[number] = self.copy(), 1 / self.network.game.sides
            for oldest in list(self.pool)[: -self._pool_size]:
                del self.pool[oldest], self.scores[oldest]
        odds = np.r_[self._weights, np.ones(len(self.pool))]
        if config.weighting == "losses":
            odds *= np.square(1 - np.array([*self.scores.values()])) + LEAST_WEIGHT
        fixed, pool = np.split(odds, [len(self._weights)])
        odds = np.r_[config.fixed * fixed / fixed.sum(), config.pool * pool / pool.sum()]
        odds = _a_few(odds, self.seed, iteration) if len(odds) > MOST_AT_ONCE else odds
        self.odds = dict(zip(self.scores, odds.tolist(), strict=True))
        partners = np.arange(len(self._weights), len(self.names))
        random = np.random.default_rng([self.seed, iteration, 3])
        self.partners = random.permutation(partners)[:MOST_AT_ONCE].tolist()

    def draw(self, streams: np.ndarray) -> np.ndarray:
        """Return a seating (games, seats), drawn for each game from its own random stream."""
        game = self.network.game
        numbers = np.array([CURRENT, *self.odds])
        odds = np.array([self._current_odds, *self.odds.values()])
        places, sides = np.divmod(np.arange(game.seats), game.sides)

        rivals = numbers[_choose(odds, streams)][:, None]
        is_learners = (sides == draw_below(streams, game.sides)[:, None]) | (rivals == CURRENT)
        if self._is_mixed and odds[1:].any():
            rivals = np.column_stack([numbers[1:][_choose(odds[1:], streams)] for _ in sides])
        seating = np.where(is_learners, CURRENT, rivals)

        if self.partners:
            side_size = game.seats // game.sides
            kept = np.column_stack([draw_below(streams, side_size) for _ in range(game.sides)])
            partners = np.take(self.partners, draw_below(streams, len(self.partners)))
            seating = np.where(is_learners & (places != kept[:, sides]), partners[:, None], seating)
        return seating

    def note_results(self, seating: np.ndarray, rewards: np.ndarray) -> dict[str, float]:
        """Take in the rewards (games, seats), and return the learner's scores as metrics."""
        own = rewards[np.arange(len(seating)), (seating == CURRENT).argmax(axis=1)]
        shares, fixed = share_for(own, self.network.game.sides), len(self._weights)
        groups = {
            "score_against_pool": (seating >= len(self.names)).any(axis=1),
            "score_against_fixed": ((seating != CURRENT) & (seating < fixed)).any(axis=1),
        }
        for number in sorted(self.scores.keys() & {*np.unique(seating).tolist()}):
            met = (seating == number).any(axis=1)
            total = GAMES_REMEMBERED * self.scores[number] + shares[met].sum()
            self.scores[number] = total / (GAMES_REMEMBERED + met.sum())
            if number < fixed:  # A name may be listed twice.
                name = BY_OPPONENT + self.names[number]
                groups[name] = met | groups.get(name, False)
        return {name: float(shares[met].mean()) for name, met in groups.items() if met.any()}

    def snapshot(self) -> Arrays:
        fixed, pool = np.split(np.array([*self.scores.values()], float), [len(self._weights)])
        numbers = np.array([*self.pool], np.int64) - len(self.names)
        arrays = {"fixed_scores": fixed, "scores": pool, "numbers": numbers}
        for index, network in enumerate(self.pool.values()):
            arrays |= prefixed(str(index), weights_of(network))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        fixed = arrays.get("fixed_scores", np.full(len(self._weights), 1 / self.network.game.sides))
        scores = arrays.get("scores", np.empty(0))
        numbers = (len(self.names) + arrays.get("numbers", np.arange(len(scores)))).tolist()
        kept = range(len(scores) if self.config.pool else 0)[-self.config.pool_size :]
        self.scores = dict(enumerate(fixed.tolist()))
        self.scores |= {numbers[index]: float(scores[index]) for index in kept}
        self.pool = {numbers[index]: self.copy(section(str(index), arrays)) for index in kept}

    def copy(self, weights: Arrays | None = None) -> Network:
        network = copy_network(self.network).requires_grad_(False)
        if weights:
            set_weights(network, weights)
        return network


def _choose(odds: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """Draw an index into `odds` from each of the random streams."""
    bounds = np.cumsum(odds)
    fractions = draw_below(streams, 2**30) / 2**30
    return np.searchsorted(bounds / bounds[-1], fractions, side="right")


def _a_few(odds: np.ndarray, seed: int, iteration: int) -> np.ndarray:
    """Odds for at most `MOST_AT_ONCE`, which on average are `odds`: a systematic sample.

    A few iterations in a row share one such sample, so that all get their turn.
    """
    turns = -(-len(odds) // MOST_AT_ONCE)
    random = np.random.default_rng([seed, iteration // turns, 2])
    order, first = random.permutation(len(odds)), (random.random() + iteration % turns) / turns
    points = odds.sum() * (first + np.arange(MOST_AT_ONCE)) / MOST_AT_ONCE
    chosen = order[np.searchsorted(np.cumsum(odds[order])[:-1], points, side="right")]
    return np.bincount(chosen, minlength=len(odds)) * (odds.sum() / MOST_AT_ONCE)
