"""The training loop: iterate, measure, log and save until the budget is spent."""

import time
from collections.abc import Callable
from contextlib import closing

from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from ..agents import make_agent
from ..agents.model_file import save_model
from ..agents.network_agent import NetworkAgent
from ..agents.registry import with_threads
from ..agents.solvers import has_solver, make_solver
from ..agents.storage import Arrays
from ..envs.players import Player
from .alphazero import AlphaZero
from .checkpoints import Progress, describe_training
from .config import TrainConfig
from .config_files import override
from .display import describe_strength, progress_bar, say
from .evaluation import evaluate
from .interrupts import Interrupts
from .mistakes import measure
from .position_files import read_positions
from .run_folder import Metrics, RunFolder

Callback = Callable[[Metrics], object]


class Trainer:
    def __init__(
        self,
        config: TrainConfig,
        folder: RunFolder,
        output: Console,
        progress: Progress,
        checkpoint: Arrays | None,
    ) -> None:
        self.config, self.folder, self.output, self.progress = config, folder, output, progress
        self.algorithm = AlphaZero(config)
        if checkpoint:
            self.algorithm.restore(checkpoint)
        self._saved = progress
        self._next_match = progress.seconds
        opponent = make_agent(config.evaluation.opponent, config.game, config.seed)
        self._opponent = with_threads(opponent, config.threads)
        game = self.algorithm.game
        self._solver = make_solver(game) if has_solver(game) else None
        files = self._solver.test_sets() if self._solver else []
        self._test_sets = [read_positions(file, game) for file in files]

    @property
    def spent(self) -> float:
        return self.config.fraction_spent(self.progress.iteration, self.progress.seconds)

    def run(self, callback: Callback | None) -> None:
        """Train until the budget ends. On Ctrl-C or SIGTERM, save and raise KeyboardInterrupt."""
        with progress_bar(self.output, "Starting", None):
            _load_kernels(self.config)
        events = SummaryWriter(str(self.folder.tensorboard), purge_step=self.progress.iteration + 1)
        self._began = time.perf_counter() - self.progress.seconds
        with (
            closing(events),
            Interrupts() as interrupts,
            progress_bar(self.output, "Training", 1) as show,
        ):
            while self.spent < 1 and not interrupts.requested:
                metrics = self._iterate(interrupts)
                self.folder.append_metrics(metrics)
                for name, value in metrics.items():
                    if not isinstance(value, str):
                        events.add_scalar(name, value, self.progress.iteration)
                show(
                    completed=self.spent,
                    detail=f"{metrics['simulations_per_second']:,.0f} simulations/s",
                )
                if self.progress.seconds - self._saved.seconds >= self.config.checkpoint_seconds:
                    self._save()
                if callback:
                    try:
                        callback(metrics)
                    except BaseException:
                        self._save()
                        raise
            self._save()
        if interrupts.requested:
            raise KeyboardInterrupt

    def _iterate(self, interrupts: Interrupts) -> Metrics:
        before, started = self.progress, time.perf_counter()
        metrics: Metrics = self.algorithm.iterate(before.iteration, self.spent)
        now, positions = time.perf_counter(), metrics.pop("new_positions")
        metrics["simulations_per_second"] = (
            positions * self.config.selfplay.simulations / (now - started)
        )
        self.progress = Progress(
            iteration=before.iteration + 1,
            seconds=now - self._began,
            games=before.games + metrics.pop("new_games"),
            positions=before.positions + positions,
        )
        metrics = self.progress._asdict() | metrics

        due = self.progress.seconds >= self._next_match or self.spent >= 1
        if due and self.config.evaluation.games and not interrupts.requested:
            with interrupts.may_cut_short():
                metrics |= self._play_match()
                say(self.output, describe_strength(metrics))
            self.progress = self.progress._replace(seconds=time.perf_counter() - self._began)
            self._next_match = self.progress.seconds + self.config.evaluation.every_seconds
        return metrics

    def _play_match(self) -> Metrics:
        config = self.config
        agent = with_threads(NetworkAgent("network", self.algorithm.network), config.threads)
        match = evaluate(agent, self._opponent, config.game, config.evaluation.games, config.seed)
        metrics: Metrics = {"opponent": config.evaluation.opponent, "score": match.score}
        metrics["score_low"], metrics["score_high"] = match.interval
        if self._solver:
            judged = measure(Player("network", agent), self._test_sets, self._solver, config.seed)
            metrics["mistake_rate"] = judged.overall.rate
        return metrics

    def _save(self) -> None:
        if self.progress != self._saved:
            # The model goes first: a finished checkpoint must never stand beside an older model.
            network, config = self.algorithm.network, self.config
            save_model(network, self.folder.model, describe_training(config, self.progress))
            self.folder.flush_metrics()  # Or a power cut could leave a gap in them.
            self.folder.checkpoints.write(network, config, self.progress, self.algorithm.snapshot())
            self._saved = self.progress


def _load_kernels(config: TrainConfig) -> None:
    """Rehearse on a tiny scale, so that compiling does not count against the budget."""
    tiny = {
        "threads": 1,
        "selfplay": {"games": 1, "simulations": 2},
        "learner": {"batch_size": 2, "buffer_size": 2, "reuse": 1, "learning_rate": 1e-6},
    }
    rehearsal = AlphaZero(override(config, tiny))
    while "policy_loss" not in rehearsal.iterate(0, 0):
        pass
    evaluate(NetworkAgent("network", rehearsal.network), "minimax:1", games=1)
