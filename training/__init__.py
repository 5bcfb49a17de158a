"""Self-play training and evaluation. Torch is imported only once training is asked for."""

import importlib
from typing import TYPE_CHECKING, Any

from .config import TrainConfig
from .config_files import load_config
from .evaluation.matches import MatchResult, evaluate
from .evaluation.mistakes import AccuracyResult, accuracy
from .evaluation.records import GameRecord, read_games
from .evaluation.tournaments import TournamentResult, tournament

if TYPE_CHECKING:
    from .experiments.runner import run_experiment
    from .runs.launch import Run, resume, train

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
    "run_experiment",
    "tournament",
    "train",
]


_NEED_TORCH = {
    "Run": "runs.launch",
    "resume": "runs.launch",
    "train": "runs.launch",
    "run_experiment": "experiments.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_NEED_TORCH[name]}", __name__), name)
