"""Search against the replies that the others would really make."""

import numpy as np

from ...agents.networks.base import MASKED_LOGIT, Evaluate, Network
from ...agents.search.agent import NetworkAgent
from ...agents.search.search import Search
from ...envs import Positions
from ...envs.kernels.outcomes import POINT_VALUE
from ...envs.kernels.randomness import draw_below
from ..config import OpponentsConfig
from .opponents import CURRENT, Opponents
from .replies import Replies


def foreseeing(evaluate: Evaluate, reply: Replies, seats: np.ndarray, reward: str) -> Evaluate:
    """`evaluate`, for games with `seats` as their row of a seating.

    Where an opponent is to move, the policy is all on its reply, and the values are those of the
    learner's next turn. So the network is asked only about the positions that it learns from.
    """
    seats = reply.foreseeable(seats)

    def foresee(leaves: Positions) -> tuple[np.ndarray, np.ndarray]:
        ahead, first_replies = leaves[:], np.full(len(leaves), -1)
        while len(rows := np.flatnonzero((seats[ahead.players] != CURRENT) & ~ahead.over)):
            theirs = ahead[rows]
            theirs.play(actions := reply.foresee(seats[theirs.players], theirs))
            ahead[rows] = theirs
            first_replies[rows] = np.where(first_replies[rows] < 0, actions, first_replies[rows])

        logits = np.empty((len(leaves), leaves.game.actions), np.float32)
        values = ahead.mover_first(ahead.rewards()) * (reward == "outcome")
        if (going := ~ahead.over).any():
            logits[going], values[going] = evaluate(ahead[going])
        values = ahead.seat_order(values)
        if reward == "points":
            values += POINT_VALUE * (ahead.totals() - leaves.totals())
        rows = np.flatnonzero(first_replies >= 0)
        logits[rows] = MASKED_LOGIT
        logits[rows, first_replies[rows]] = 0
        return logits, leaves.mover_first(values)

    return foresee


class ForeseeingAgent(NetworkAgent):
    """A network that searches against the replies of the agent called `opponent`."""

    def __init__(
        self, name: str, network: Network, simulations: int, opponent: str, partner: str | None
    ) -> None:
        super().__init__(name, network, None, simulations)
        # To validate the names would strip them of what they are bound to.
        config = OpponentsConfig.model_construct(fixed=1, agents=[opponent], partner=partner)
        opponents = Opponents(network, config)
        opponents.warn_of_unforeseeable()
        self._reply = Replies(opponents)
        self._ally = CURRENT if partner is None else config.names.index(partner)
        self.threads = 1

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        game, reward, actions = self.game, self.network.reward, np.empty(len(masks), np.int64)
        search = Search(game, self.simulations, reward=reward)
        evaluate = self.network.evaluators()()
        self._reply.begin(int(draw_below(streams, 2**31 - 1)[0]))
        for seat in np.unique(positions.players):
            seats = np.where((np.arange(game.seats) - seat) % game.sides, 0, self._ally)
            seats[seat], rows = CURRENT, positions.players == seat
            looking = foreseeing(evaluate, self._reply, seats, reward)
            found = search.run(looking, positions[rows], masks=masks[rows], streams=streams[rows])
            actions[rows] = found.actions
        return actions
