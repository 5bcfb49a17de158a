"""Self-play training and evaluation. Torch is imported only once training is asked for."""

from typing import TYPE_CHECKING

from ..core.import_paths import lazy_exports
from .config import TrainConfig
from .config_files import load_config
from .evaluation.differences import Difference, compare
from .evaluation.lineups import LineupResult, lineup
from .evaluation.matches import MatchResult, evaluate
from .evaluation.mistakes import AccuracyResult, accuracy
from .evaluation.records import GameRecord, read_games
from .evaluation.scorecards.result import Scorecard
from .evaluation.tournaments.round_robin import tournament
from .evaluation.tournaments.standings import TournamentResult
from .learning.algorithm import Algorithm

if TYPE_CHECKING:
    from . import alphazero, ppo
    from .alphazero.selfplay import SelfPlay
    from .evaluation.scorecards.play import scorecard
    from .experiments.metrics import read_metrics
    from .experiments.runner import run_experiment
    from .learning.optimiser import Optimiser
    from .learning.replay import ReplayBuffer
    from .runs.exploit import exploit
    from .runs.launch import Run, resume, train

__all__ = [
    "AccuracyResult",
    "Algorithm",
    "Difference",
    "GameRecord",
    "LineupResult",
    "MatchResult",
    "Optimiser",
    "ReplayBuffer",
    "Run",
    "Scorecard",
    "SelfPlay",
    "TournamentResult",
    "TrainConfig",
    "accuracy",
    "alphazero",
    "compare",
    "evaluate",
    "exploit",
    "lineup",
    "load_config",
    "ppo",
    "read_games",
    "read_metrics",
    "resume",
    "run_experiment",
    "scorecard",
    "tournament",
    "train",
]

__getattr__ = lazy_exports(
    __name__,
    {
        ".alphazero": ["alphazero"],
        ".alphazero.selfplay": ["SelfPlay"],
        ".evaluation.scorecards.play": ["scorecard"],
        ".experiments.metrics": ["read_metrics"],
        ".experiments.runner": ["run_experiment"],
        ".learning.optimiser": ["Optimiser"],
        ".learning.replay": ["ReplayBuffer"],
        ".ppo": ["ppo"],
        ".runs.exploit": ["exploit"],
        ".runs.launch": ["Run", "resume", "train"],
    },
)
