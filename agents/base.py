"""What an agent is, and what the built-in ones share."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..core.checks import check_seed
from ..core.threads import ThreadPool, available_cores
from ..envs import Game, Positions
from ..envs.contract import Rules
from ..envs.jit import entry
from ..envs.kernels.randomness import Chance, as_streams, random_below

MAX_SIMULATIONS = 100_000

PositionsOrMoves = Positions | str | Sequence[str]
"""Positions, the written moves that lead to one, or a list with the written moves for each."""


@runtime_checkable
class Agent(Protocol):
    """Anything that picks a move. It may also have `act_batch` and `reset(seed)`."""

    def act(self, observation: Mapping[str, Any], /) -> int:
        """The action for the dict that `env.last()` gives the player to move."""
        ...


class AgentError(ValueError):
    """An agent raised an exception, or chose an illegal move."""


class BatchAgent(ABC):
    """A built-in agent. It plays legally, and keeps nothing between moves but its random state."""

    chunk_size = 1024
    """How many positions `choose` gets at once, which bounds memory."""

    def __init__(self, name: str, game: Game, seed: int | None = None) -> None:
        self.name = name
        self.game = game
        self.threads = available_cores()
        self.reset(seed)

    @abstractmethod
    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """One of the moves that `masks` allows in each position. Several threads may call this."""

    def reset(self, seed: int | None = None) -> None:
        """Restart the random state that breaks ties."""
        self._random = np.random.default_rng(check_seed(seed))

    def act(self, observation: Mapping[str, Any]) -> int:
        """The action for the dict that `env.last()` gives the player to move."""
        if not isinstance(observation, Mapping) or {"observation", "action_mask"} - {*observation}:
            raise ValueError("act() takes a dict with the keys 'observation' and 'action_mask'")
        return int(self.act_batch([observation["observation"]], [observation["action_mask"]])[0])

    def act_batch(self, observations: Any, action_masks: Any) -> np.ndarray:
        """An action for each of any number of stacked observations and masks."""
        observations, masks = np.asarray(observations), np.asarray(action_masks)
        count = len(observations) if observations.ndim else 0
        if masks.shape != (count, self.game.actions):
            raise ValueError(
                f"expected masks of shape {(count, self.game.actions)} for {self.game.name}, "
                f"not {masks.shape}"
            )
        streams = as_streams(self._random, count)

        def choose(chunk: slice) -> np.ndarray:
            positions = Positions.from_observations(self.game, observations[chunk])
            allowed = positions.masks() & (masks[chunk] != 0)
            if not (movable := allowed.any(axis=1)).all():
                raise ValueError(
                    f"observation {chunk.start + movable.argmin()} allows no move: the game is "
                    "over, or it is not the observer's turn"
                )
            return self.choose(positions, allowed, streams[chunk])

        return self._in_chunks(choose, count)

    def act_on(self, positions: PositionsOrMoves, streams: Chance = None) -> np.ndarray:
        """`int64` (positions,): a move in each. `streams` is as in `Positions.random_moves`."""
        positions = unfinished_positions(self.game, positions, self.name)
        chance = as_streams(self._random if streams is None else streams, len(positions))

        def choose(chunk: slice) -> np.ndarray:
            part = positions[chunk]
            return self.choose(part, part.masks(), chance[chunk])

        return self._in_chunks(choose, len(positions))

    def _in_chunks(self, choose: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
        size = self.chunk_size
        chunks = [slice(first, first + size) for first in range(0, count, size)]
        with ThreadPool(self.threads) as pool:
            parts = pool.map(choose, chunks)
        return np.concatenate(parts) if parts else np.empty(0, np.int64)

    def __repr__(self) -> str:
        return f"<Agent {self.name} for {self.game.name}>"


def unfinished_positions(game: Game, given: PositionsOrMoves, taker: str) -> Positions:
    """Return `given` as unfinished positions of `game`, or raise an error that names `taker`."""
    if isinstance(given, Positions):
        positions = given
    elif isinstance(given, str):
        positions = Positions.after(game, given)
    elif isinstance(given, list | tuple) and all(isinstance(moves, str) for moves in given):
        positions = Positions.start(game, len(given))
        positions.replay([game.parse_moves(moves) for moves in given])
    else:
        raise ValueError(
            f"{taker} takes Positions, a string of written moves, or a list of such strings, "
            f"not {reprlib.repr(given)}. For observations, use Positions.from_observations"
        )

    if positions.game.name != game.name or positions.over.any():
        raise ValueError(f"{taker} takes only unfinished positions of {game.name}")
    return positions


def pick_best(game: Game, scores: np.ndarray, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """The allowed move with the highest score in each row, with ties broken at random."""
    actions = np.empty(len(masks), np.int64)
    _pick_best(game.rules, np.ascontiguousarray(scores), masks, streams, actions)
    return actions


@entry
def _pick_best(
    rules: Rules, scores: np.ndarray, masks: np.ndarray, streams: np.ndarray, actions: np.ndarray
) -> None:
    """Fill `actions` (positions,) from `scores` and `masks`, both (positions, actions)."""
    for index in range(len(actions)):
        best, ties = -np.inf, 0
        for action in range(rules.actions):
            if masks[index, action] and not scores[index, action] < best:
                ties = 1 if scores[index, action] > best else ties + 1
                best = scores[index, action]
                if random_below(streams, index, ties) == 0:
                    actions[index] = action


class GameNeededError(ValueError):
    """The agent could play any game, and none was named."""


def required_game(game: Game | None, name: str) -> Game:
    if game is None:
        raise GameNeededError(
            f"name the game (--game): {name!r} is not a model, which knows its own"
        )
    return game
