"""The training loop: iterate, measure, record and save until the budget is spent."""

from collections.abc import Callable, Sequence
from contextlib import closing

from ...agents.networks.base import Network
from ...agents.networks.model_file import save_model
from ...core.interrupts import Interrupts
from ...envs.jit import working_clock
from ..config import TrainConfig
from ..learning.algorithm import Algorithm
from .checkpoints import Progress, describe_training
from .events import Events
from .folder import Metrics, RunFolder

Callback = Callable[[Metrics], object]


class Loop:
    """It goes on from `progress`. `measure` gives metrics of the network's strength."""

    def __init__(
        self,
        config: TrainConfig,
        folder: RunFolder,
        network: Network,
        algorithm: Algorithm,
        measure: Callable[[], Metrics],
        progress: Progress,
    ) -> None:
        self.config, self.folder, self.progress = config, folder, progress
        self.network, self.algorithm, self.measure = network, algorithm, measure
        self._saved = progress
        self._next_measurement = progress.seconds

    @property
    def spent(self) -> float:
        return self.config.fraction_spent(self.progress.iteration, self.progress.seconds)

    def run(self, callbacks: Sequence[Callback]) -> None:
        """Train until the budget ends, and report each iteration's metrics to `callbacks`.

        If one raises, or on Ctrl-C or SIGTERM, save first.
        """
        self._events = events = Events(self.folder.tensorboard, self.progress.iteration)
        self._began = working_clock() - self.progress.seconds
        with closing(events), Interrupts() as interrupts:
            while self.spent < 1 and not interrupts.requested:
                metrics = self._iterate()
                if self._measurement_is_due() and not interrupts.requested:
                    with interrupts.may_cut_short():
                        metrics |= self.measure()
                    self._note_measurement()
                self.folder.append_metrics(metrics)
                events.add_metrics(metrics)
                if self.progress.seconds - self._saved.seconds >= self.config.checkpoint_seconds:
                    self._save()
                try:
                    for callback in callbacks:
                        callback(metrics)
                except BaseException:
                    self._save()
                    raise
            self._save()
        if interrupts.requested:
            raise KeyboardInterrupt

    def _iterate(self) -> Metrics:
        before, started = self.progress, working_clock()
        metrics: Metrics = self.algorithm.iterate(before.iteration, self.spent)
        now, positions = working_clock(), metrics.pop("new_positions")
        metrics["positions_per_second"] = positions / (now - started)
        if "new_simulations" in metrics:
            metrics["simulations_per_second"] = metrics.pop("new_simulations") / (now - started)
        self.progress = Progress(
            iteration=before.iteration + 1,
            seconds=now - self._began,
            games=before.games + metrics.pop("new_games"),
            positions=before.positions + positions,
        )
        return self.progress._asdict() | metrics

    def _measurement_is_due(self) -> bool:
        due = self.progress.seconds >= self._next_measurement or self.spent >= 1
        return due and self.config.evaluation.games > 0

    def _note_measurement(self) -> None:
        self.progress = self.progress._replace(seconds=working_clock() - self._began)
        self._next_measurement = self.progress.seconds + self.config.evaluation.every_seconds

    def _save(self) -> None:
        if self.progress != self._saved:
            # The model goes first: a finished checkpoint must never stand beside an older model.
            network, config = self.network, self.config
            save_model(network, self.folder.model, describe_training(config, self.progress))
            self.folder.flush_metrics()  # Or a power cut could leave a gap in them.
            self._events.flush()
            self.folder.checkpoints.write(network, config, self.progress, self.algorithm.snapshot())
            self._saved = self.progress
