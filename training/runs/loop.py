"""The training loop: iterate, measure, record and save until the budget is spent."""

from collections.abc import Callable, Sequence
from contextlib import closing

from ...agents.networks.base import Network
from ...agents.networks.devices import seeded_torch
from ...agents.networks.model_file import write_network
from ...core.interrupts import Interrupts
from ...envs.compiling.waiting import working_clock
from ...envs.kernels.randomness import make_streams
from ..config import TrainConfig
from ..learning.algorithm import Algorithm
from .checkpoints import Progress, describe_training
from .events import Events
from .folder import Metrics, RunFolder
from .handover import plain_metrics, stored_snapshot

ON_INTERRUPT = "Saving after this iteration. Ctrl-C again stops at once, without saving."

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
        self._saved, self._logged = progress, progress.iteration
        self._next_measurement = progress.seconds

    @property
    def spent(self) -> float:
        return self.config.fraction_spent(self.progress.iteration, self.progress.seconds)

    def run(self, callbacks: Sequence[Callback]) -> None:
        """Train until the budget ends, and report each iteration's metrics to `callbacks`.

        If one raises, or on Ctrl-C or SIGTERM, save first.
        """
        events = Events(self.folder.tensorboard, self.progress.iteration)
        self._began = working_clock() - self.progress.seconds
        with closing(events), Interrupts(ON_INTERRUPT) as interrupts:
            while self.spent < 1 and not interrupts.requested:
                metrics = self._iterate()
                try:
                    self._record(metrics, events, interrupts)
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
        with seeded_torch(int(make_streams(self.config.seed, 1, before.iteration)[0])):
            metrics = plain_metrics(self.algorithm.iterate(before.iteration, self.spent))
        now, positions = working_clock(), int(metrics.get("new_positions", 0))
        for unit in ("positions", "simulations"):
            if f"new_{unit}" in metrics:
                metrics[f"{unit}_per_second"] = metrics.pop(f"new_{unit}") / (now - started)
        if not before.iteration:
            stored_snapshot(self.algorithm.snapshot())  # A mistake in it must not show only later.
        self.progress = Progress(
            iteration=before.iteration + 1,
            seconds=now - self._began,
            games=before.games + int(metrics.pop("new_games", 0)),
            positions=before.positions + positions,
        )
        return self.progress._asdict() | metrics

    def _record(self, metrics: Metrics, events: Events, interrupts: Interrupts) -> None:
        try:
            if self._measurement_is_due() and not interrupts.requested:
                with interrupts.may_cut_short():
                    metrics |= self.measure()
                self._note_measurement()
        finally:
            self.folder.append_metrics(metrics)
            self._logged = self.progress.iteration
        events.add_metrics(metrics)
        if self.progress.seconds - self._saved.seconds >= self.config.checkpoint_seconds:
            self._save()

    def _measurement_is_due(self) -> bool:
        due = self.progress.seconds >= self._next_measurement or self.spent >= 1
        return due and self.config.evaluation.games > 0

    def _note_measurement(self) -> None:
        self.progress = self.progress._replace(seconds=working_clock() - self._began)
        self._next_measurement = self.progress.seconds + self.config.evaluation.every_seconds

    def _save(self) -> None:
        network, config, progress = self.network, self.config, self.progress
        # A checkpoint that is ahead of the metrics would leave a gap in them.
        if progress == self._saved or progress.iteration > self._logged:
            return
        self._saved = progress
        try:
            self.folder.flush_metrics()
            arrays = stored_snapshot(self.algorithm.snapshot())
            self.folder.checkpoints.write(network, config, progress, arrays)
        finally:  # The model is smaller, so it may still fit on the disk.
            write_network(network, self.folder.model, describe_training(config, progress))
