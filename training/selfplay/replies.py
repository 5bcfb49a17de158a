"""The moves of a run's opponents."""

import numpy as np

from ...agents.base import pick_best
from ...agents.networks.base import Evaluate, Network
from ...agents.player import Player
from ...agents.search.sampling import draw_moves
from ...envs import Positions
from ...envs.kernels.randomness import make_streams
from .lending import Lender
from .opponents import CURRENT, Opponents


class Replies:
    """For one thread, since a user's agent need not be safe to share."""

    def __init__(self, opponents: Opponents) -> None:
        self._opponents = opponents
        self._players = {
            number: Player(name, opponents.shared.get(number) or opponents.make_fixed(number))
            for number, name in enumerate(opponents.names)
            if number not in opponents.lendable
        }
        self.lender = Lender(opponents) if opponents.lendable else None
        self._evaluators: dict[int, Evaluate] = {}

    def begin(self, seed: int) -> None:
        """Start an iteration. An evaluator has memory of its own, so none is kept."""
        self._evaluators = {}
        self._hash_factors = make_streams(seed, self._opponents.network.game.state_size)
        stream = make_streams(seed, 1, 0)
        for player in self._players.values():
            player.begin(stream)

    def foreseeable(self, seats: np.ndarray) -> np.ndarray:
        """Return a row of a seating with `CURRENT` for each agent that a search must not ask."""
        return np.where(np.isin(seats, list(self._opponents.lendable)), CURRENT, seats)

    def foresee(self, movers: np.ndarray, positions: Positions) -> np.ndarray:
        """Return the moves in positions of a search, which have no random streams of their own.

        Each gets a hash of its state, so that the reply does not depend on the rest of the batch.
        """
        return self(movers, positions, positions.states.view(np.uint64) @ self._hash_factors)

    def __call__(
        self,
        movers: np.ndarray,
        positions: Positions,
        streams: np.ndarray,
        games: np.ndarray | None = None,
    ) -> np.ndarray:
        """The move of each of `movers` (positions,), from its own stream; -1 for `CURRENT`."""
        game, actions = positions.game, np.full(len(movers), -1)
        logits = np.empty((len(movers), game.actions), np.float32)
        temperatures = np.full(len(movers), -1, np.float32)  # Where a network has given logits.
        for mover in np.unique(movers[movers != CURRENT]).tolist():
            theirs = Positions(game, positions.states[rows := np.flatnonzero(movers == mover)])
            if found := self._network_alone(mover):
                network, temperatures[rows] = found
                if mover not in self._evaluators:
                    self._evaluators[mover] = network.evaluators()()
                logits[rows] = self._evaluators[mover](theirs)[0]
            elif mover not in self._players:
                for row in rows:
                    player = self.lender.lent[games[row]][mover]
                    actions[row] = player.ask(positions[[row]], streams[[row]], None)[0]
            else:
                actions[rows] = self._players[mover].ask(theirs, own := streams[rows], None)
                streams[rows] = own
        if len(rows := np.flatnonzero(temperatures == 0)):
            masks, own = positions[rows].masks(), streams[rows]
            actions[rows], streams[rows] = pick_best(game, logits[rows], masks, own), own
        if len(rows := np.flatnonzero(temperatures > 0)):
            tempered, own = logits[rows] / temperatures[rows, None].clip(1e-9), streams[rows]
            actions[rows] = draw_moves(game, tempered, positions[rows].masks(), own)[0]
            streams[rows] = own
        return actions

    def _network_alone(self, number: int) -> tuple[Network, float] | None:
        """That of an opponent who plays without search, and its temperature."""
        pool, agent = self._opponents.pool, self._opponents.shared.get(number)
        if number >= len(self._opponents.names):  # A game may outlast its snapshot.
            return pool.get(number) or next(iter(pool.values()), self._opponents.network), 1
        return (agent.network, agent.temperature) if agent and not agent.simulations else None
