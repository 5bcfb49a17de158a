"""Starting, resuming and finishing runs."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from rich.console import Console

from ...agents.networks.base import Network
from ...agents.networks.devices import one_torch_thread
from ...agents.networks.model_file import read_network, weights_of
from ...core.console import console, progress_bar, say
from ...core.folders import locked, shell_word, unused_folder
from ...core.settings import Flat, flatten
from ...core.storage import checksum
from ...core.tables import Rows, Tabular
from ...envs import get_game
from ..config import TrainConfig
from ..config_files import override, settings_of, warn_of_ignored
from ..evaluation.matches import MatchResult, match_rows
from ..learning.algorithm import Algorithm
from .checkpoints import Checkpoint, Progress
from .folder import RunFolder
from .loop import Callback, Loop
from .monitor import monitor
from .preparation import prepare, settled
from .report import write_run_report
from .strength import Examiner

# A checkpoint only makes sense under the values that these had when it was written.
FIXED_KEYS = (
    "game",
    "algorithm",
    "reward",
    "seed",
    "start_from",
    "network.",
    "selfplay.games",
    "selfplay.children",
)

_log = logging.getLogger("fourfold")


@dataclass(frozen=True)
class Run(Tabular):
    """A finished run. It can stand wherever its folder's path can."""

    folder: Path
    config: TrainConfig
    iterations: int
    seconds: float
    results: list[MatchResult]

    @property
    def model(self) -> Path:
        return RunFolder(self.folder).model

    def tables(self) -> dict[str, Rows]:
        summary = f"{self.folder}: {self.iterations:,} iterations in {self.seconds:.0f} seconds"
        return {summary: match_rows(self.results)}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        return str(self.folder)


def train(
    config: TrainConfig,
    out: str | os.PathLike[str] | None = None,
    *,
    callback: Callback | None = None,
    quiet: bool = False,
) -> Run:
    """Train a network by self-play. On Ctrl-C, save the run and then raise `KeyboardInterrupt`.

    Args:
        config: From `load_config`.
        out: A new or empty folder. By default, a new one under `runs`.
        callback: Called after each iteration, with its line of metrics.
        quiet: Show no progress.
    """
    if not isinstance(config, TrainConfig):
        raise ValueError(f"train() takes a config from load_config(), not {config!r}")
    config.check_placement()
    config, output = settled(config), console(True, quiet)
    folder = RunFolder(unused_folder(get_game(config.game).name) if out is None else out)
    folder.require_empty()
    with _backend(config):
        prepared = prepare(config)
        with locked(folder.path), _advice(folder, config, output):
            folder.require_empty()  # Another process may have come and gone in between.
            progress = _train(folder, config, *prepared, Progress(), callback, output)
            return _finish(folder, config, progress, output)


def resume(
    path: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    callback: Callback | None = None,
    quiet: bool = False,
) -> Run:
    """Go on with a run from its newest whole checkpoint. A larger budget extends it."""
    folder, output = RunFolder(path), console(True, quiet)
    folder.read_settings()
    with locked(folder.path):
        checkpoint = folder.read_checkpoint()
        config = _resumed_config(folder, checkpoint, flatten(overrides or {}))
        progress = checkpoint.progress if checkpoint else Progress()
        trains_on = config.fraction_spent(progress.iteration, progress.seconds) < 1
        with _advice(folder, config, output):
            if checkpoint:
                folder.secure_model(checkpoint, trains_on)
            if trains_on:
                with _backend(config):
                    prepared = prepare(config, checkpoint.arrays if checkpoint else None)
                    progress = _train(folder, config, *prepared, progress, callback, output)
            else:
                say(output, f"{folder.path} is already finished. A larger budget would extend it.")
            return _finish(folder, config, progress, output)


def _resumed_config(folder: RunFolder, checkpoint: Checkpoint | None, changes: Flat) -> TrainConfig:
    stored = folder.read_config(checkpoint)
    config = override(stored, changes)
    trained = settings_of(stored) | (checkpoint.settings if checkpoint else {})
    for key, value in settings_of(config).items():
        if key == "start_from" and key not in changes:
            continue  # A cluster's node had its own copy.
        if key.startswith(FIXED_KEYS) and value != (before := trained.get(key)):
            raise ValueError(f"{key} cannot change when resuming: this run has {before!r}")
    warn_of_ignored(config, changes)
    if config.device != stored.device and "precision" not in changes:
        config = override(config, {"precision": "auto"})
    return settled(config)


def _backend(config: TrainConfig) -> AbstractContextManager[None]:
    if config.backend == "local":
        return nullcontext()
    from ..cluster.connection import connected

    return connected(config.ray_address)


@contextmanager
def _advice(folder: RunFolder, config: TrainConfig, output: Console) -> Iterator[None]:
    """Say how to go on, whatever stops a run."""
    go_on = f"fourfold train --resume {shell_word(folder.path)}"
    try:
        yield
    except KeyboardInterrupt:
        if folder.config.exists():
            say(output, f"Stopped. To go on: {go_on}")
        raise
    except OSError as error:
        cause = f"{error.strerror or error}, so training stopped. To go on: {go_on}"
        raise OSError(error.errno, cause, error.filename or str(folder.path)) from error
    except FloatingPointError as error:
        raise FloatingPointError(
            f"{error}, so training stopped. To go on from the last good checkpoint, try: "
            f"{go_on} learner.learning_rate={config.learner.learning_rate / 10:g}"
        ) from None
    except torch.OutOfMemoryError:
        raise MemoryError(
            f"the {config.device} device is full. To go on with smaller batches, try: "
            f"{go_on} learner.batch_size={max(1, config.learner.batch_size // 2)}"
        ) from None


def _train(
    folder: RunFolder,
    config: TrainConfig,
    network: Network,
    algorithm: Algorithm,
    progress: Progress,
    callback: Callback | None,
    output: Console,
) -> Progress:
    examiner = Examiner(network, config)
    loop = Loop(config, folder, network, algorithm, examiner.measure, progress)
    first_weights = checksum(weights_of(network))

    folder.write_config(config)
    folder.rewind(progress.iteration)
    where = f"on {config.device} in {config.precision}, with threads={config.threads}"
    plan = f"Training {network.game.name} for {config.budget} in {folder.path}, {where}."
    say(output, f"{plan} Ctrl-C saves and stops.")
    if advice := getattr(algorithm, "advice", None):
        settings = " ".join(f"{key}={value}" for key, value in advice.items())
        say(output, f"{config.threads} threads need more work at a time to pay. Try: {settings}")
    with one_torch_thread(), monitor(output, config) as report:
        loop.run([report, callback] if callback else [report])
    if checksum(weights_of(network)) == first_weights:
        _log.warning("No learning step was taken, so the weights are unchanged: train for longer.")
    return loop.progress


def _finish(folder: RunFolder, config: TrainConfig, progress: Progress, output: Console) -> Run:
    results = folder.read_results()
    if results is None:
        folder.write_results(results := _final_matches(folder, config, output))
    write_run_report(folder)
    return Run(folder.path, config, progress.iteration, progress.seconds, results)


def _final_matches(folder: RunFolder, config: TrainConfig, output: Console) -> list[MatchResult]:
    if not (config.evaluation.final_games and config.evaluation.final_opponents):
        return []
    say(output, "Playing the final matches.")
    network = read_network(folder.model).placed(config.device, config.precision)
    examiner = Examiner(network, config)
    with progress_bar(output, "Final matches", None) as show:
        return examiner.final_matches(lambda done, total: show(completed=done, total=total))
