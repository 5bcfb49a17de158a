"""The games that one thread has in progress, and a move in each."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...agents.networks.base import Evaluate, Network
from ...agents.networks.devices import as_array
from ...core.storage import Arrays, prefixed
from ...envs import Game, Positions
from ..config import SelfPlayConfig
from .opponent_model import foreseeing
from .opponents import CURRENT, Opponents
from .policy import Policy, Turn
from .quiet_moves import draw_wanderers, open_quietly
from .replies import Replies
from .trajectories import ARRAYS, UNKNOWN, Trajectories


class GamesInProgress:
    """`count` games. Each draws all of its chance from its own one of `streams`.

    Args:
        layout: Arrays of the shapes and types that the policy keeps.
        foresee: Whether the policy's `evaluate` asks the opponents what they would reply.
    """

    def __init__(
        self,
        game: Game,
        reward: str,
        config: SelfPlayConfig,
        count: int,
        layout: Arrays,
        wandering: float = 0,
        opponents: Opponents | None = None,
        foresee: bool = False,
    ) -> None:
        self.game, self.reward, self._opening_range = game, reward, config.opening_range
        self.wandering, self.opponents, self.foresee = wandering, opponents, foresee
        self.replies = opponents and Replies(opponents)
        self.lender = self.replies and self.replies.lender
        self.counts = Counter[str]()
        self.positions, by_move = Positions.start(game, count), (count, game.max_moves)
        self.openings = np.full(by_move, UNKNOWN, np.int16)
        self.starts = self.positions.states.copy()
        self.streams = np.zeros(count, np.uint64)
        self.seating = np.full((count, game.seats), CURRENT)
        self.wanders_until = np.zeros((count, game.seats), np.int64)
        self.lengths = np.zeros(count, np.int64)
        self.moves, self.is_learners = np.zeros(by_move, np.int16), np.zeros(by_move, bool)
        self.kept = {
            name: np.zeros(by_move + it.shape[1:], it.dtype) for name, it in layout.items()
        }

    def start(self, streams: np.ndarray) -> None:
        self.streams[:] = streams
        self.restart(np.arange(len(streams)))

    def restart(self, games: np.ndarray) -> None:
        game, states, streams = self.game, self.positions.states, self.streams
        (fewest, most), trial = self._opening_range, np.empty(game.state_size, np.int64)
        open_quietly(game.rules, states, streams, games, fewest, most, self.openings, trial)
        self.starts[games], self.lengths[games] = states[games], 0
        if chance := self.wandering:
            draw_wanderers(game.rules, self.wanders_until, streams, games, chance, game.max_moves)
        else:
            self.wanders_until[games] = 0  # The games before may have come from a snapshot.
        if self.opponents and len(games):
            their_streams = streams[games]
            self.seating[games] = self.opponents.draw(their_streams)
            streams[games] = their_streams

    def step(
        self, policy: Policy, network: Network, evaluate: Evaluate, may_lend: bool = True
    ) -> int:
        """Make a move in each unfinished game that has its players, and return their number."""
        is_playable = ~self.positions.over
        if self.lender:
            is_waiting = is_playable & self.lender.waiting(self.seating)
            for game in np.flatnonzero(is_waiting & may_lend):
                if not self.lender.lend(int(game), self.seating[game], self.streams[[game]]):
                    break
                is_waiting[game] = False
            is_playable &= ~is_waiting
        games = np.flatnonzero(is_playable)
        positions, streams, plies = self.positions[games], self.streams[games], self.lengths[games]
        seats, cells = positions.players, games * self.game.max_moves + plies
        movers, is_wandering = self.seating[games, seats], plies < self.wanders_until[games, seats]
        actions = self.replies(movers, positions, streams, games) if self.replies else movers.copy()
        for rows, seen in self._turns(games, movers, streams, evaluate):
            turn = Turn(
                positions[rows], network, seen, streams[rows], is_wandering[rows], self.counts
            )
            chosen, kept = policy(turn)
            actions[rows], streams[rows] = as_array(chosen), turn.streams
            for name, history in self.kept.items():
                _by_cell(history)[cells[rows]] = as_array(kept[name])
        positions.play(actions)
        _by_cell(self.moves)[cells], _by_cell(self.is_learners)[cells] = actions, movers == CURRENT
        self.positions[games], self.streams[games] = positions, streams
        self.lengths[games] += 1
        if self.lender:
            self.lender.take_back(games[positions.over].tolist())
        return len(games)

    def finished(self, replace: bool) -> Trajectories:
        """The games that are over. New ones may take their places."""
        games, longest = np.flatnonzero(self.positions.over), self.game.max_moves
        lengths, plies = self.lengths[games], np.arange(longest)
        cells = (games[:, None] * longest + plies)[plies < lengths[:, None]]
        moves, is_learners = _by_cell(self.moves)[cells], _by_cell(self.is_learners)[cells]
        kept = {name: _by_cell(it).take(cells[is_learners], 0) for name, it in self.kept.items()}
        setups = self.openings[games], self.starts[games], self.seating[games]
        if replace:
            self.restart(games)
        return Trajectories(self.game, self.reward, *setups, lengths, moves, is_learners, kept)

    def snapshot(self) -> Arrays:
        """The live arrays, each with a row for every game."""
        arrays = {name: getattr(self, name) for name in (*ARRAYS, "streams", "wanders_until")}
        arrays |= prefixed("kept", self.kept)
        return prefixed("games", arrays | {"states": self.positions.states})

    def restore(self, arrays: Arrays) -> None:
        self.openings[:] = UNKNOWN
        for name, live in self.snapshot().items():
            live[:] = arrays.get(name, live)

    def _turns(
        self, games: np.ndarray, movers: np.ndarray, streams: np.ndarray, evaluate: Evaluate
    ) -> Iterator[tuple[np.ndarray | slice, Evaluate]]:
        """The rows in which the learner moves, in groups that share a way to evaluate."""
        if not self.replies:
            yield slice(None), evaluate  # A slice is much quicker.
        elif len(rows := np.flatnonzero(movers == CURRENT)) and not self.foresee:
            yield rows, evaluate
        else:
            seating, model = self.seating[games[rows]], partial(foreseeing, evaluate, self.replies)
            for seats in np.unique(seating, axis=0):
                own = rows[(seating == seats).all(axis=1)]
                is_alone = (seats == CURRENT).all()
                yield (
                    own,
                    evaluate if is_alone else model(seats, self.reward),
                )


def _by_cell(history: np.ndarray) -> np.ndarray:
    """A view of (games, max_moves, …) with one axis for both, which is quicker to index."""
    return history.reshape(-1, *history.shape[2:])
