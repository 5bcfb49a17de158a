"""The games, and the environments in which they are played.

Importing this package registers the environments' ids with Gymnasium and PettingZoo. It never
imports torch.
"""

from . import connect_four_v0, contract, four_by_four_v0
from .builtin import register_builtin_games
from .canvas import Scene
from .conformance import check_game
from .game import Game
from .interfaces.aec import BoardGameEnv
from .interfaces.batch import BatchEnv, Step
from .interfaces.parallel import ParallelBoardGameEnv
from .positions import Positions, action_images
from .registry import game_names, get_game, register_game

__all__ = [
    "BatchEnv",
    "BoardGameEnv",
    "Game",
    "ParallelBoardGameEnv",
    "Positions",
    "Scene",
    "Step",
    "action_images",
    "check_game",
    "connect_four_v0",
    "contract",
    "four_by_four_v0",
    "game_names",
    "get_game",
    "register_game",
]

register_builtin_games()
