"""What an agent is, and what the built-in ones share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..envs import Game, Positions
from ..envs.checks import check_seed
from ..envs.randomness import make_streams
from .threads import available_cores, map_in_threads


@runtime_checkable
class Agent(Protocol):
    """Anything that picks a move. It may also have `act_batch` and `reset(seed)`."""

    def act(self, observation: Mapping[str, Any], /) -> int:
        """The action for the dict that `env.last()` gives the player to move."""
        ...


class BatchAgent(ABC):
    """A built-in agent. It keeps nothing between moves but its random state."""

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

    def act_batch(
        self, observations: Any, action_masks: Any, streams: np.ndarray | None = None
    ) -> np.ndarray:
        """An action for each of any number of stacked observations and masks.

        `streams` gives each position a random stream of its own, in place of the agent's.
        """
        observations, masks = np.asarray(observations), np.asarray(action_masks)
        count = len(observations) if observations.ndim else 0
        if masks.shape != (count, self.game.actions):
            raise ValueError(
                f"expected masks of shape {(count, self.game.actions)} for {self.game.name}, "
                f"not {masks.shape}"
            )
        if streams is None:
            streams = make_streams(int(self._random.integers(2**63)), count)
        elif streams.shape != (count,) or streams.dtype != np.uint64:
            raise ValueError(f"streams must be {count} numbers of type uint64")
        actions = np.empty(count, np.int64)

        def fill(first: int) -> None:
            chunk = slice(first, first + self.chunk_size)
            positions = Positions.from_observations(self.game, observations[chunk])
            allowed = positions.masks() & (masks[chunk] != 0)
            if not (movable := allowed.any(axis=1)).all():
                raise ValueError(
                    f"observation {first + movable.argmin()} allows no move: the game is over, "
                    "or it is not the observer's turn"
                )
            actions[chunk] = self.choose(positions, allowed, streams[chunk])

        map_in_threads(fill, range(0, count, self.chunk_size), self.threads)
        return actions

    def __repr__(self) -> str:
        return f"<Agent {self.name} for {self.game.name}>"
