"""A batch of positions of one game: the rules as Python sees them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ..core.checks import check_indices, check_integer
from ..core.memory import require_memory
from .canvas import Scene, as_png
from .contract import OVER, PLAYER
from .game import Game
from .kernels import batches
from .kernels.randomness import Chance, as_streams
from .registry import get_game

MOST_PICTURES = 8

Index = int | np.integer | slice | np.ndarray | list[int]


class IllegalMoveError(ValueError):
    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index
        """Which position of the batch the move was made in."""


class Positions:
    """Many positions of one game. Indexing and iteration give copies, which are `Positions` too.

    Args:
        game: A game or its name, here and in the other constructors.
        states: `int64` (positions, state_size), from the `states` of other positions of this game.
    """

    def __init__(self, game: Game | str, states: np.ndarray) -> None:
        self.game = game if isinstance(game, Game) else get_game(game)
        self.states = np.ascontiguousarray(states)
        self.checked_states()

    @classmethod
    def start(cls, game: Game | str, count: int = 1, first_player: int = 0) -> Self:
        """`count` new games."""
        game, count = get_game(game), check_integer("count", count, 0, 2**62)
        require_memory(f"count={count:,}", 8 * count * game.state_size)
        first_player = check_integer("first_player", first_player, 0, game.seats - 1)
        states = np.zeros((count, game.state_size), np.int64)
        batches.start(game.rules, states, first_player)
        return cls(game, states)

    @classmethod
    def after(cls, game: Game | str, moves: str, first_player: int = 0) -> Self:
        """The one position that written moves lead to."""
        position = cls.start(game, 1, first_player)
        position.play_written(moves)
        return position

    @classmethod
    def from_observations(cls, game: Game | str, observations: Any) -> Self:
        """The positions that these observations of the player to move show; it becomes seat 0."""
        game, observations = get_game(game), np.asarray(observations)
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
        if (index := batches.restore(game.rules, flat, states)) >= 0:
            raise ValueError(
                f"observation {index} is not a position of {game.name} with its observer to move"
            )
        return cls(game, states)

    @classmethod
    def concatenate(cls, parts: Iterable["Positions"]) -> Self:
        """The positions of all the parts, in order."""
        parts = list(parts)
        if len({part.game.name for part in parts}) != 1:
            raise ValueError("only positions of one game can be joined, and there must be some")
        return cls(parts[0].game, np.concatenate([part.states for part in parts]))

    def checked_states(self) -> np.ndarray:
        """`states`, once it is certain that compiled code can index by them."""
        states, game = self.states, self.game
        if states.dtype != np.int64 or states.shape[1:] != (game.state_size,):
            raise ValueError(
                f"states of {game.name} must be int64 of shape (positions, {game.state_size}), "
                f"not {states.dtype} of shape {states.shape}"
            )
        if not (states.flags.c_contiguous and states.flags.writeable):
            self.states = states = states.copy()
        if states[:, PLAYER].view(np.uint64).max(initial=0) >= game.seats:  # Or negative.
            raise ValueError(f"in a state of {game.name}, PLAYER must be below {game.seats}")
        return states

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: Index) -> "Positions":
        return Positions(self.game, self.states[_rows(index)].copy())

    def __setitem__(self, index: Index, positions: "Positions") -> None:
        """As in `positions[positions.over] = Positions.start(game)`."""
        if not isinstance(positions, Positions) or positions.game.name != self.game.name:
            raise ValueError(f"expected Positions of {self.game.name}, not {positions!r}")
        self.states[_rows(index)] = positions.states

    def __iter__(self) -> Iterator["Positions"]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        if len(self) != 1:
            return f"<{len(self):,} positions of {self.game.name}>"
        return f"{self.game.draw_text(self.states[0])}\n{describe_turn(self)}"

    def _repr_png_(self) -> bytes | None:
        shown = self[:MOST_PICTURES]
        scenes = [
            Scene(each.states[0], each.states[0], None, describe_turn(each)) for each in shown
        ]
        caption = f"The first {len(shown)} of {len(self):,}" * (len(shown) < len(self))
        return as_png([self.game.draw_picture(scene) for scene in scenes], caption)

    @property
    def players(self) -> np.ndarray:
        """`int64` (positions,): the seat to move."""
        return self.states[:, PLAYER].copy()

    @property
    def over(self) -> np.ndarray:
        """`bool` (positions,): whether the game has ended."""
        return self.states[:, OVER] != 0

    def mover_first(self, by_seat: np.ndarray) -> np.ndarray:
        """Values (positions, seats) in seat order, turned into the order that networks use."""
        return self._turned(by_seat, self.players)

    def seat_order(self, mover_first: np.ndarray) -> np.ndarray:
        """The inverse of `mover_first`."""
        return self._turned(mover_first, -self.players)

    def observations(self, seats: np.ndarray | int | None = None) -> np.ndarray:
        """`int8` (positions, rows, columns, planes), as `seats` see them: by default the movers."""
        observers = self.players
        if seats is not None:
            observers[:] = self._in_range("seat", seats, self.game.seats)
        flat = np.empty((len(self), self.game.observation_high.size), np.int8)
        batches.observe(self.game.rules, self.checked_states(), observers, flat)
        return flat.reshape(len(self), *self.game.observation_shape)

    def masks(self) -> np.ndarray:
        """`int8` (positions, actions): 1 for each legal move. A finished game has none."""
        masks = np.zeros((len(self), self.game.actions), np.int8)
        batches.write_masks(self.game.rules, self.checked_states(), masks)
        return masks

    def totals(self) -> np.ndarray:
        """`int64` (positions, seats), in seat order. At the end, the highest totals win."""
        return self._standings()[0]

    def rewards(self) -> np.ndarray:
        """`float64` (positions, seats), in seat order: each outcome, or 0 before the end."""
        return self._standings()[1]

    def random_moves(self, streams: Chance = None) -> np.ndarray:
        """A uniformly drawn legal move for each unfinished game, and -1 for the others.

        `streams` is a seed, a NumPy generator, or a `uint64` random state for each position.
        """
        streams = as_streams(streams, len(self))
        actions = np.full(len(self), -1, np.int64)
        batches.random_moves(self.game.rules, self.checked_states(), streams, actions)
        return actions

    def play(self, actions: Any) -> None:
        """Make one move in each position. If any is illegal, raise `ValueError` and make none."""
        actions = self._in_range("action", actions, self.game.actions)
        if (index := batches.play(self.game.rules, self.checked_states(), actions)) >= 0:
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
        states = self.checked_states().copy()
        if (place := batches.replay(self.game.rules, states, actions, ends)) >= 0:
            index = int(np.searchsorted(ends, place, side="right"))
            number = place - ends[index] + len(games[index]) + 1
            reason = why_illegal(self.game, states[index], flat[place])
            raise IllegalMoveError(f"move {number}: {reason}", index)
        self.states[:] = states

    def transformed(self, symmetries: Any) -> "Positions":
        """Each position under its symmetry."""
        symmetries = self._in_range("symmetry", symmetries, self.game.symmetries)
        images = np.zeros_like(self.states)
        batches.transform(self.game.rules, self.checked_states(), symmetries, images)
        return Positions(self.game, images)

    def _turned(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        seats = self.game.seats
        if np.shape(values) != (len(self), seats):
            raise ValueError(f"expected values of shape {len(self), seats}, not {np.shape(values)}")
        rows = np.arange(len(self))[:, None]
        return np.asarray(values)[rows, (places[:, None] + np.arange(seats)) % seats]

    def _standings(self) -> tuple[np.ndarray, np.ndarray]:
        totals = np.zeros((len(self), self.game.seats), np.int64)
        rewards = np.zeros(totals.shape)
        batches.standings(self.game.rules, self.checked_states(), totals, rewards)
        return totals, rewards

    def _in_range(self, what: str, values: Any, bound: int) -> np.ndarray:
        """One integer in [0, bound) for each position, from as many or from a single one."""
        if np.ndim(values) == 0:
            values = np.full(len(self), values)
        return check_indices(what, values, len(self), bound)


def _rows(index: Index) -> Any:
    """An index that keeps the first axis, and picks only along it."""
    if isinstance(index, slice):
        return index
    if isinstance(index, tuple) or np.ndim(index) > 1:
        raise IndexError("positions have one axis")
    return np.atleast_1d(index) if np.size(index) else []


def why_illegal(game: Game, state: np.ndarray, action: int) -> str:
    """A move that is in range but illegal, with the rule that it breaks."""
    reason = "the game is over" if state[OVER] else game.explain_illegal(state, action)
    return f"{game.format_move(action)} (action {action}) cannot be played: {reason}"


def action_images(game: Game | str) -> np.ndarray:
    """`int64` (symmetries, actions): what each symmetry turns each action into."""
    game = get_game(game)
    images = np.empty((game.symmetries, game.actions), np.int64)
    batches.transform_actions(game.rules, images)
    return images


def describe_turn(position: Positions) -> str:
    """Who is to move in a single position, or how its game ended."""
    if not position.over[0]:
        return f"{position.game.seat_name(position.players[0])} to move"
    winners = np.flatnonzero(position.rewards()[0] > 0).tolist()
    if not winners:
        return "Draw"
    names = " and ".join(map(position.game.seat_name, winners))
    return f"{names} {'wins' if len(winners) == 1 else 'win'}"


def varied_positions(game: Game, games: int = 4) -> Positions:
    """The unfinished positions of some random games, which are always the same."""
    positions, met = Positions.start(game, games), []
    while len(positions := positions[~positions.over]):
        met.append(positions[:])
        positions.play(positions.random_moves(len(met)))
    return Positions.concatenate(met)
