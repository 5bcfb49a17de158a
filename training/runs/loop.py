"""The training loop: iterate, measure, record and save until the budget is spent."""

import copy
import math
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, cast

import numpy as np

from ...agents.networks.base import Network, not_training
from ...agents.networks.devices import seeded_torch
from ...agents.networks.model_file import Model, has_finite_weights, set_weights, weights_of
from ...core.interrupts import Interrupts
from ...core.storage import prefixed
from ...envs.compiling.waiting import working_clock
from ...envs.kernels.randomness import make_streams
from ...envs.positions import varied_positions
from ..algorithm import Algorithm
from ..config import ALGORITHMS, TrainConfig
from ..config_files import named_code, settings_of
from ..evaluation.records import GameRecord
from ..learning.average import averaged
from ..migrations.checkpoints import count_simulations
from ..selfplay.saved_games import games_to_save
from .callbacks import Callback, LiveRun, takes_the_run
from .checkpoints import LIVE, Progress, describe_training
from .events import Events
from .folder import Metrics, RunFolder
from .users_algorithm import plain_metrics, stored_snapshot

ON_INTERRUPT = "Saving after this iteration. Ctrl-C again stops at once, without saving."

SUSPECT_GROWTH = 1e6  # Of the outputs, since the start: a sign that the network is diverging.
DIVERGED = 1e15  # Outputs of this size are about to overflow in a loss.


class Loop:
    """It goes on from `progress`. `measure` gives metrics of the network's strength.

    `extended_from` lists the budgets that the run had before.
    """

    def __init__(
        self,
        config: TrainConfig,
        folder: RunFolder,
        network: Network,
        algorithm: Algorithm,
        measure: Callable[[], Metrics],
        progress: Progress,
        extended_from: list[str],
    ) -> None:
        if progress.iteration and progress.simulations is None:
            progress = progress._replace(simulations=count_simulations(folder.read_metrics()))
        self.config, self.folder, self.progress = config, folder, progress
        self.network, self.algorithm, self.measure = network, algorithm, measure
        self._extended_from, self._live = extended_from, LiveRun(folder.path, config, network)
        self._saved, self._logged = progress, progress.iteration
        self._next_measurement = progress.seconds
        # Only of a built-in algorithm is it known what an iteration changes.
        self._can_undo = config.algorithm in ALGORITHMS and bool(named_code(settings_of(config)))
        self._probe = varied_positions(network.game)
        self._largest_output = SUSPECT_GROWTH * max(1, self._output_size())

    @property
    def spent(self) -> float:
        return self.config.fraction_spent(self.progress.iteration, self.progress.seconds)

    def run(self, report: Callable[[Metrics], None], callback: Callback | None) -> None:
        """Train until the budget ends, and give each iteration's metrics to both functions.

        If a user's code raises, or on Ctrl-C or SIGTERM, save first.
        """
        # One that may log more is called before the line is written.
        before, after = (callback, None) if takes_the_run(callback) else (None, callback)
        events = Events(self.folder.tensorboard, self.progress.iteration)
        self._began = working_clock() - self.progress.seconds
        with closing(events), Interrupts(ON_INTERRUPT) as interrupts:
            while self.spent < 1 and not (interrupts.requested or self._live._is_stopped):
                undo = self._undo_point()
                try:
                    with games_to_save() as games:
                        metrics = self._iterate()
                except Exception:
                    if undo:
                        undo()
                        self._save()
                    raise
                try:
                    self._record(metrics, games, before, events, interrupts)
                    report(metrics)
                    if after:
                        after(metrics)
                except BaseException:
                    self._save()
                    raise
            if self.progress.iteration:
                self._save(is_last=True)
        if interrupts.requested:
            raise KeyboardInterrupt

    def _iterate(self) -> Metrics:
        before, started = self.progress, working_clock()
        seed = int(make_streams(self.config.seed, 1, before.iteration)[0])
        with seeded_torch(seed, self.network.device):
            metrics = plain_metrics(self.algorithm.iterate(before.iteration, self.spent))
        now, positions = working_clock(), int(metrics.get("new_positions", 0))
        simulations = before.simulations
        if "new_simulations" in metrics:
            simulations = (simulations or 0) + int(metrics["new_simulations"])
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
            simulations=simulations,
        )
        totals = {name: it for name, it in self.progress._asdict().items() if it is not None}
        return totals | metrics

    def _record(
        self,
        metrics: Metrics,
        games: list[GameRecord],
        callback: Callback | None,
        events: Events,
        interrupts: Interrupts,
    ) -> None:
        try:
            if self._measurement_is_due() and not interrupts.requested:
                with averaged(self.network), interrupts.may_cut_short():
                    metrics |= self.measure()
                self._note_measurement()
            if callback:
                self._live._line = metrics
                callback(dict(metrics), self._live)
        finally:
            if games:
                self.folder.append_games(games, self.progress.iteration)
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

    def _undo_point(self) -> Callable[[], None] | None:
        """A user's code may fail half way through an iteration. This puts back what it changed."""
        if not self._can_undo:
            return None
        snapshot = cast(Any, self.algorithm).volatile_snapshot()
        weights, arrays = copy.deepcopy((weights_of(self.network), snapshot))

        def undo() -> None:
            set_weights(self.network, weights)
            self.algorithm.restore(arrays)

        return undo

    def _output_size(self) -> float:
        """The largest of the values and the best moves' logits in some positions, or NaN."""
        with not_training(self.network):
            logits, values = self.network.evaluate(self._probe)
        best = np.where(self._probe.masks(), logits, -np.inf).max(axis=1)
        size = np.abs(np.c_[best, values]).max()
        return float(size) if has_finite_weights(self.network) else math.nan

    def _save(self, is_last: bool = False) -> None:
        """A network on its way to diverging must not push out the last good checkpoint."""
        progress = self.progress
        # A checkpoint that is ahead of the metrics would leave a gap in them.
        if progress.iteration > self._logged or (progress == self._saved and not is_last):
            return
        if not self._output_size() < (DIVERGED if is_last else self._largest_output):
            if is_last:
                raise FloatingPointError("the network's outputs are no longer finite, or nearly so")
            return
        training = describe_training(self.config, progress, self._extended_from)
        with averaged(self.network) as has_average:
            model = copy.deepcopy(Model.of(self.network, training))
        live = prefixed(LIVE, weights_of(self.network)) if has_average else {}
        try:
            if progress != self._saved:
                self.folder.flush_lines()
                self.folder.checkpoints.write(
                    model, live | stored_snapshot(self.algorithm.snapshot())
                )
                self._saved = progress
        finally:  # The model is smaller, so it may still fit on the disk.
            # On Windows, someone may have it open. The next save will bring it up to date.
            with suppress(*[] if is_last else [PermissionError]):
                self.folder.write_model(model, has_checkpoint=self._saved.iteration > 0)
