"""A batch of positions of one game: the rules as Python sees them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..core.checks import check_indices, check_integer
from . import contract
from .contract import OVER, PLAYER, Rules
from .game import Game
from .jit import entry
from .kernels.moves import is_legal, random_move, write_mask
from .kernels.outcomes import write_outcome
from .kernels.randomness import check_streams


class IllegalMoveError(ValueError):
    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index
        """Which position of the batch the move was made in."""


class Positions:
    """`states` is `int64` (positions, state_size). Indexing gives a copy of some positions."""

    def __init__(self, game: Game, states: np.ndarray) -> None:
        self.game = game
        self.states = states

    @classmethod
    def start(cls, game: Game, count: int = 1, first_player: int = 0) -> Self:
        first_player = check_integer("first_player", first_player, 0, game.seats - 1)
        states = np.zeros((count, game.state_size), np.int64)
        _start(game.rules, states, first_player)
        return cls(game, states)

    @classmethod
    def after(cls, game: Game, moves: str, first_player: int = 0) -> Self:
        """The one position that written moves lead to."""
        position = cls.start(game, 1, first_player)
        position.play_written(moves)
        return position

    @classmethod
    def from_observations(cls, game: Game, observations: Any) -> Self:
        """The positions that these observations of the player to move show; it becomes seat 0."""
        observations = np.asarray(observations)
        if observations.shape[1:] != game.observation_shape:
            raise ValueError(
                f"an observation of {game.name} has shape {game.observation_shape}, "
                f"not {observations.shape[1:]}"
            )
        if observations.dtype.kind not in "biuf":
            raise ValueError(f"observations must be numbers, not {observations.dtype}")
        in_range = (observations >= 0) & (observations <= game.observation_high)
        if not in_range.all() or (observations.dtype.kind == "f" and (observations % 1).any()):
            raise ValueError(f"an observation holds values that {game.name} never shows")
        size = game.observation_high.size
        flat = np.array(observations, np.int8, order="C").reshape(len(observations), size)
        states = np.zeros((len(flat), game.state_size), np.int64)
        if (index := _restore(game.rules, flat, states)) >= 0:
            raise ValueError(
                f"observation {index} is not a position of {game.name} with its observer to move"
            )
        return cls(game, states)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: slice | np.ndarray | list[int]) -> "Positions":
        return Positions(self.game, self.states[index].copy())

    @property
    def players(self) -> np.ndarray:
        return self.states[:, PLAYER].copy()

    @property
    def over(self) -> np.ndarray:
        return self.states[:, OVER] != 0

    def observations(self, seats: np.ndarray | int | None = None) -> np.ndarray:
        """`int8` (positions, rows, columns, planes), as `seats` see them: by default the movers."""
        observers = self.players
        if seats is not None:
            observers[:] = self._in_range("seat", seats, self.game.seats)
        flat = np.empty((len(self), self.game.observation_high.size), np.int8)
        _observe(self.game.rules, self.states, observers, flat)
        return flat.reshape(len(self), *self.game.observation_shape)

    def masks(self) -> np.ndarray:
        """`int8` (positions, actions): 1 for each legal move. A finished game has none."""
        masks = np.zeros((len(self), self.game.actions), np.int8)
        _write_masks(self.game.rules, self.states, masks)
        return masks

    def totals(self) -> np.ndarray:
        """`int64` (positions, seats)."""
        return self._standings()[0]

    def rewards(self) -> np.ndarray:
        """`float64` (positions, seats): the outcome of each finished game, and 0 for the rest."""
        return self._standings()[1]

    def random_moves(self, streams: np.ndarray) -> np.ndarray:
        """A uniformly drawn legal move for each unfinished game, from its own stream."""
        check_streams(streams, len(self))
        actions = np.full(len(self), -1, np.int64)
        _random_moves(self.game.rules, self.states, streams, actions)
        return actions

    def play(self, actions: Any) -> None:
        """Make one move in each position. If any is illegal, raise `ValueError` and make none."""
        actions = self._in_range("action", actions, self.game.actions)
        if (index := _play(self.game.rules, self.states, actions)) >= 0:
            where = f" at index {index}" if len(self) > 1 else ""
            reason = why_illegal(self.game, self.states[index], int(actions[index]))
            raise ValueError(f"illegal move{where}: {reason}")

    def play_written(self, moves: str) -> list[int]:
        """Make written moves in every position, and return them as actions."""
        actions = self.game.parse_moves(moves)
        self.replay([actions] * len(self))
        return actions

    def replay(self, games: Sequence[Sequence[int]]) -> None:
        """Make a series of moves in each position. If any is illegal, raise and make none."""
        if len(games) != len(self):
            raise ValueError(f"expected {len(self)} series of moves, not {len(games)}")
        ends = np.cumsum([len(moves) for moves in games], dtype=np.int64)
        flat = [action for moves in games for action in moves]
        actions = check_indices("action", flat, len(flat), self.game.actions)
        states = self.states.copy()
        if (place := _replay(self.game.rules, states, actions, ends)) >= 0:
            index = int(np.searchsorted(ends, place, side="right"))
            number = place - ends[index] + len(games[index]) + 1
            reason = why_illegal(self.game, states[index], flat[place])
            raise IllegalMoveError(f"move {number}: {reason}", index)
        self.states[:] = states

    def transformed(self, symmetries: Any) -> "Positions":
        """Each position under its symmetry."""
        symmetries = self._in_range("symmetry", symmetries, self.game.symmetries)
        images = np.zeros_like(self.states)
        _transform(self.game.rules, self.states, symmetries, images)
        return Positions(self.game, images)

    def _standings(self) -> tuple[np.ndarray, np.ndarray]:
        totals = np.zeros((len(self), self.game.seats), np.int64)
        rewards = np.zeros(totals.shape)
        _standings(self.game.rules, self.states, totals, rewards)
        return totals, rewards

    def _in_range(self, what: str, values: Any, bound: int) -> np.ndarray:
        """One integer in [0, bound) for each position, from as many or from a single one."""
        if np.ndim(values) == 0:
            values = np.full(len(self), values)
        return check_indices(what, values, len(self), bound)


def why_illegal(game: Game, state: np.ndarray, action: int) -> str:
    """A move that is in range but illegal, with the rule that it breaks."""
    reason = "the game is over" if state[OVER] else game.explain_illegal(state, action)
    return f"{game.format_move(action)} (action {action}) cannot be played: {reason}"


def action_images(game: Game) -> np.ndarray:
    """`int64` (symmetries, actions): what each symmetry turns each action into."""
    images = np.empty((game.symmetries, game.actions), np.int64)
    _transform_actions(game.rules, images)
    return images


@entry
def _start(rules: Rules, states: np.ndarray, first_player: int) -> None:
    for index in range(len(states)):
        contract.start(rules, states[index], first_player)


@entry
def _restore(rules: Rules, observations: np.ndarray, states: np.ndarray) -> int:
    for index in range(len(states)):
        if not contract.restore(rules, observations[index], states[index]):
            return index
    return -1


@entry
def _observe(rules: Rules, states: np.ndarray, seats: np.ndarray, observations: np.ndarray) -> None:
    for index in range(len(states)):
        contract.observe(rules, states[index], seats[index], observations[index])


@entry
def _write_masks(rules: Rules, states: np.ndarray, masks: np.ndarray) -> None:
    for index in range(len(states)):
        if not states[index, OVER]:
            write_mask(rules, states[index], masks[index])


@entry
def _standings(rules: Rules, states: np.ndarray, totals: np.ndarray, rewards: np.ndarray) -> None:
    for index in range(len(states)):
        for seat in range(rules.seats):
            totals[index, seat] = contract.total(rules, states[index], seat)
        if states[index, OVER]:
            write_outcome(rules, states[index], rewards[index])


@entry
def _random_moves(rules: Rules, states: np.ndarray, streams: np.ndarray, moves: np.ndarray) -> None:
    for index in range(len(states)):
        if not states[index, OVER]:
            moves[index] = random_move(rules, states[index], streams, index)


@entry
def _play(rules: Rules, states: np.ndarray, actions: np.ndarray) -> int:
    for index in range(len(states)):
        if states[index, OVER] or not is_legal(rules, states[index], actions[index]):
            return index
    for index in range(len(states)):
        contract.play(rules, states[index], actions[index])
    return -1


@entry
def _replay(rules: Rules, states: np.ndarray, actions: np.ndarray, ends: np.ndarray) -> int:
    place = 0
    for index in range(len(states)):
        while place < ends[index]:
            if states[index, OVER] or not is_legal(rules, states[index], actions[place]):
                return place
            contract.play(rules, states[index], actions[place])
            place += 1
    return -1


@entry
def _transform(
    rules: Rules, states: np.ndarray, symmetries: np.ndarray, images: np.ndarray
) -> None:
    for index in range(len(states)):
        contract.transform(rules, states[index], symmetries[index], images[index])


@entry
def _transform_actions(rules: Rules, images: np.ndarray) -> None:
    for symmetry in range(len(images)):
        for action in range(rules.actions):
            images[symmetry, action] = contract.transform_action(rules, action, symmetry)


def describe_turn(position: Positions) -> str:
    """Who is to move in a single position, or how its game ended."""
    if not position.over[0]:
        return f"{position.game.seat_name(position.players[0])} to move"
    winners = np.flatnonzero(position.rewards()[0] > 0).tolist()
    if not winners:
        return "Draw"
    names = " and ".join(map(position.game.seat_name, winners))
    return f"{names} {'wins' if len(winners) == 1 else 'win'}"
