"""Starting, resuming and finishing runs."""

import os
import pkgutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from ...agents.networks.devices import one_torch_thread
from ...agents.networks.model_file import load_model
from ...core.console import console, progress_bar, say
from ...core.folders import locked, unused_folder
from ...core.settings import flatten
from ...core.storage import Arrays
from ..config import TrainConfig
from ..config_files import changed_settings, override
from ..evaluation.matches import MatchResult
from ..registry import ALGORITHMS
from .checkpoints import Progress
from .folder import RunFolder
from .loop import Callback, Loop
from .monitor import monitor
from .preparation import check_ready, first_network, settled
from .report import write_run_report
from .strength import Examiner

# A checkpoint only makes sense under the values that these had when it was written.
FIXED_KEYS = (
    "game",
    "algorithm",
    "seed",
    "start_from",
    "network.",
    "selfplay.games",
    "selfplay.children",
)


@dataclass(frozen=True)
class Run:
    """A finished run. It can stand wherever its folder's path can."""

    folder: Path
    config: TrainConfig
    iterations: int
    seconds: float
    results: list[MatchResult]

    @property
    def model(self) -> Path:
        return RunFolder(self.folder).model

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
    config = check_ready(config)
    folder = RunFolder(unused_folder(config.game) if out is None else out)
    folder.require_empty()
    with _backend(config), locked(folder.path):
        folder.require_empty()  # Another process may have come and gone in between.
        folder.write_config(config)
        return _carry_on(folder, config, Progress(), None, callback, console(True, quiet))


def resume(
    path: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    callback: Callback | None = None,
    quiet: bool = False,
) -> Run:
    """Go on with a run from its newest whole checkpoint. A larger budget extends it."""
    folder = RunFolder(path)
    stored = folder.read_config()
    config = override(stored, overrides or {})
    for key, (before, _) in changed_settings(stored, config).items():
        if key.startswith(FIXED_KEYS):
            raise ValueError(f"{key} cannot change when resuming: this run has {before!r}")
    if config.device != stored.device and "precision" not in flatten(overrides or {}):
        config = override(config, {"precision": "auto"})
    config = settled(config)
    with _backend(config), locked(folder.path):
        return _carry_on(folder, config, *folder.checkpoints.read(), callback, console(True, quiet))


def _backend(config: TrainConfig) -> AbstractContextManager[None]:
    if config.backend == "local":
        return nullcontext()
    from ..cluster.connection import connected

    return connected(config.ray_address)


def _carry_on(
    folder: RunFolder,
    config: TrainConfig,
    progress: Progress,
    checkpoint: Arrays | None,
    callback: Callback | None,
    output: Console,
) -> Run:
    go_on = f"fourfold train --resume {folder.path}"
    try:
        if config.fraction_spent(progress.iteration, progress.seconds) >= 1:
            say(output, f"{folder.path} is already finished. A larger budget would extend it.")
        else:
            progress = _train(folder, config, progress, checkpoint, callback, output)
        results = folder.read_results()
        if results is None:
            results = _final_matches(folder, config, output)
            folder.write_results(results)
        write_run_report(folder)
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
    return Run(folder.path, config, progress.iteration, progress.seconds, results)


def _train(
    folder: RunFolder,
    config: TrainConfig,
    progress: Progress,
    checkpoint: Arrays | None,
    callback: Callback | None,
    output: Console,
) -> Progress:
    network = first_network(config, checkpoint)
    algorithm = pkgutil.resolve_name(ALGORITHMS[config.algorithm].import_path)(config, network)
    if checkpoint:
        algorithm.restore(checkpoint)
        checkpoint.clear()  # It is as large as the buffer.
    examiner = Examiner(network, config.evaluation, config.seed, config.threads)
    loop = Loop(config, folder, network, algorithm, examiner.measure, progress)

    folder.write_config(config)
    folder.rewind(progress.iteration)
    plan = f"Training {config.game} for {config.budget} in {folder.path}."
    say(output, f"{plan} Ctrl-C saves and stops.")
    with one_torch_thread(), monitor(output, config) as report:
        loop.run([report, callback] if callback else [report])
    return loop.progress


def _final_matches(folder: RunFolder, config: TrainConfig, output: Console) -> list[MatchResult]:
    if not (config.evaluation.final_games and config.evaluation.final_opponents):
        return []
    say(output, "Playing the final matches.")
    network = load_model(folder.model).placed(config.device, config.precision)
    examiner = Examiner(network, config.evaluation, config.seed, config.threads)
    with progress_bar(output, "Final matches", None) as show:
        return examiner.final_matches(lambda done, total: show(completed=done, total=total))
