"""Search against the replies that the opponents would really make."""

import numpy as np

from ...agents.networks.base import MASKED_LOGIT, Evaluate, Network
from ...agents.resolved import ResolvedAgents
from ...agents.search.agent import NetworkAgent
from ...agents.search.search import Search
from ...envs import Positions
from ...envs.kernels.moves import NO_MOVE
from ...envs.kernels.outcomes import POINT_VALUE
from ...envs.kernels.randomness import draw_below
from ..config import OpponentsConfig
from .opponents import CURRENT, Opponents
from .replies import Replies


def foreseeing(evaluate: Evaluate, replies: Replies, seats: np.ndarray, reward: str) -> Evaluate:
    """Return a form of `evaluate` that asks the opponents in `seats`, a row of a seating.

    Where an opponent is to move, the policy is all on its reply, and the values are those of the
    learner's next turn. So the network is asked only about the positions that it learns from.
    """
    seats = replies.foreseeable(seats)

    def evaluate_after_replies(leaves: Positions) -> tuple[np.ndarray, np.ndarray]:
        ahead, first_replies = _play_replies(leaves, replies, seats)

        logits = np.empty((len(leaves), leaves.game.actions), np.float32)
        values = ahead.mover_first(ahead.rewards())
        if reward == "points":
            values[:] = 0  # A game that is over has no points to come.
        is_unfinished = ~ahead.over
        if is_unfinished.any():
            logits[is_unfinished], values[is_unfinished] = evaluate(ahead[is_unfinished])

        values = ahead.seat_order(values)
        if reward == "points":
            values += POINT_VALUE * (ahead.totals() - leaves.totals())

        replied = np.flatnonzero(first_replies != NO_MOVE)
        logits[replied] = MASKED_LOGIT
        logits[replied, first_replies[replied]] = 0
        return logits, leaves.mover_first(values)

    return evaluate_after_replies


def _play_replies(
    leaves: Positions, replies: Replies, seats: np.ndarray
) -> tuple[Positions, np.ndarray]:
    """Play on to the learner's next turn, and return those positions and the first move of each."""
    ahead = leaves[:]
    first_replies = np.full(len(leaves), NO_MOVE)
    while True:
        rows = np.flatnonzero((seats[ahead.players] != CURRENT) & ~ahead.over)
        if not len(rows):
            return ahead, first_replies
        theirs = ahead[rows]
        actions = replies.foresee(seats[theirs.players], theirs)
        theirs.play(actions)
        ahead[rows] = theirs
        is_first = first_replies[rows] == NO_MOVE
        first_replies[rows[is_first]] = actions[is_first]


class ForeseeingAgent(NetworkAgent):
    """A network whose search asks the agents called `opponent` and `partner` for their moves."""

    def __init__(
        self,
        name: str,
        network: Network,
        simulations: int,
        opponent: str,
        partner: str | None,
        resolved: ResolvedAgents,
    ) -> None:
        super().__init__(name, network, None, simulations)
        settings = {"fixed": 1, "agents": [opponent], "partner": partner}
        opponents = Opponents(network, OpponentsConfig.model_validate(settings), resolved)
        opponents.warn_of_unforeseeable()
        self._replies = Replies(opponents)
        self._partner = CURRENT if partner is None else opponents.names.index(partner)
        self.threads = 1

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return the best move that the search finds in each position."""
        reward = self.network.reward
        search = Search(self.game, self.simulations, reward=reward)
        evaluate = self.network.evaluators()()
        self._replies.begin(seed=int(draw_below(streams, 2**31 - 1)[0]))

        actions = np.empty(len(masks), np.int64)
        for seat in np.unique(positions.players):
            rows = positions.players == seat
            foresee = foreseeing(evaluate, self._replies, self._seats_around(seat), reward)
            found = search.run(foresee, positions[rows], masks=masks[rows], streams=streams[rows])
            actions[rows] = found.actions
        return actions

    def _seats_around(self, seat: int) -> np.ndarray:
        """Return the row of a seating that has this agent in `seat`. The opponent is number 0."""
        is_same_side = (np.arange(self.game.seats) - seat) % self.game.sides == 0
        seats = np.where(is_same_side, self._partner, 0)
        seats[seat] = CURRENT
        return seats
