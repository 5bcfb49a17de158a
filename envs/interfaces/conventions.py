"""What all environments do alike: their spaces, their rewards and their errors."""

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ...core.checks import check_choice
from ..game import Game

FORFEIT = -1.0  # What an illegal move pays its side. The others get 0.


class ResetNeededError(ResetNeeded, RuntimeError):
    """An environment was used before `reset`, or after its game had ended."""


def board_space(game: Game) -> spaces.Box:
    """Return the space of a game's observations, without the action mask."""
    return spaces.Box(0, game.observation_high, game.observation_shape, np.int8)


def pays_points(game: Game, reward: str) -> bool:
    """Return whether the `reward` option asks for points rather than the outcome."""
    valid = ("outcome", "points") if game.has_points else ("outcome",)
    return check_choice("reward", reward, valid) == "points"
