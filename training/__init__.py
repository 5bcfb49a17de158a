"""Self-play training and evaluation. Torch is imported only once training is asked for."""

from typing import TYPE_CHECKING, Any

from .config import TrainConfig
from .config_files import load_config
from .evaluation import MatchResult, evaluate
from .mistakes import AccuracyResult, accuracy
from .records import GameRecord, read_games
from .round_robin import TournamentResult, tournament

if TYPE_CHECKING:
    from .runs import Run, resume, train

__all__ = [
    "AccuracyResult",
    "GameRecord",
    "MatchResult",
    "Run",
    "TournamentResult",
    "TrainConfig",
    "accuracy",
    "evaluate",
    "load_config",
    "read_games",
    "resume",
    "tournament",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in ("Run", "resume", "train"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import runs

    return getattr(runs, name)
