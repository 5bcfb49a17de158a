"""What all environments do alike: their spaces, their rewards and their errors."""

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ...core.checks import check_choice
from ..game import Game

FORFEIT = -1.0  # What an illegal move pays its side. The others get 0.


class ResetNeededError(ResetNeeded, RuntimeError):
    """An environment was used before `reset`, or after its game had ended."""


class NeedsReset:
    """A mixin for an environment whose `reset` sets `_started`, and must be called first."""

    _started = False

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise ResetNeededError(f"call reset() before {method}()")


def board_space(game: Game) -> spaces.Box:
    """Return the space of a game's observations, without the action mask."""
    return spaces.Box(0, game.observation_high, game.observation_shape, np.int8)


def check_reward(game: Game, reward: str) -> str:
    """Return the `reward` option as "outcome", or as "points" if the game has points."""
    valid = ("outcome", "points") if game.has_points else ("outcome",)
    return check_choice("reward", reward, valid)


def pays_points(game: Game, reward: str) -> bool:
    """Return whether the `reward` option asks for points rather than the outcome."""
    return check_reward(game, reward) == "points"
