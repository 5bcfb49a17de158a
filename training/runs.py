"""Starting, resuming and finishing runs."""

import itertools
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from ..agents import allow_network, make_agent
from ..agents.devices import one_torch_thread, resolve_device
from ..agents.model_file import load_model
from ..agents.network_agent import NetworkAgent
from ..agents.precision import fastest_precision
from ..agents.registry import with_threads
from ..agents.storage import Arrays
from ..agents.users_code import is_import_path
from ..envs import get_game
from .checkpoints import Progress
from .cluster import require_ray
from .config import TrainConfig
from .config_files import flatten, override, settings_of
from .display import console, progress_bar, say
from .evaluation import MatchResult, evaluate
from .folders import locked, unused_folder
from .report import write_report
from .run_folder import RunFolder
from .trainer import Callback, Trainer, first_network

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
    before, after = settings_of(stored), settings_of(config)
    for key in before | after:
        if key.startswith(FIXED_KEYS) and before.get(key) != after.get(key):
            raise ValueError(f"{key} cannot change when resuming: this run has {before.get(key)!r}")
    if config.device != stored.device and "precision" not in flatten(overrides or {}):
        config = override(config, {"precision": "auto"})
    config = _settled(config)
    with _backend(config), locked(folder.path):
        return _carry_on(folder, config, *folder.checkpoints.read(), callback, console(True, quiet))


def check_ready(config: TrainConfig) -> TrainConfig:
    """Check all that a new run depends on besides its config, and settle the device."""
    config.check_placement()
    config = _settled(config)
    first_network(config)
    return config


def _settled(config: TrainConfig) -> TrainConfig:
    evaluation = config.evaluation
    if is_import_path(config.network.kind):
        allow_network(config.network.kind)  # To train with it is to ask for it.
    for name in (evaluation.opponent, *evaluation.final_opponents, *config.opponents.agents):
        make_agent(name, config.game, config.seed)
    if config.backend == "ray":
        require_ray()
    device, precision = resolve_device(config.device), config.precision
    if precision == "auto":
        precision = fastest_precision(get_game(config.game), config.network, device)
    return override(config, {"device": device, "precision": precision})


def _backend(config: TrainConfig) -> AbstractContextManager[None]:
    if config.backend == "local":
        return nullcontext()
    from .cluster.connection import connected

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
            trainer = Trainer(config, folder, output, progress, checkpoint)
            if checkpoint:
                checkpoint.clear()  # It is as large as the buffer.
            folder.write_config(config)
            folder.rewind(progress.iteration)
            plan = f"Training {config.game} for {config.budget} in {folder.path}."
            say(output, f"{plan} Ctrl-C saves and stops.")
            with one_torch_thread():
                trainer.run(callback)
            progress = trainer.progress
        results = folder.read_results()
        if results is None:
            results = _final_matches(folder, config, output)
            folder.write_results(results)
        write_report(folder.path)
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


def _final_matches(folder: RunFolder, config: TrainConfig, output: Console) -> list[MatchResult]:
    """The network alone and with search, against each of the config's final opponents."""
    settings, network = config.evaluation, load_model(folder.model)
    network.placed(config.device, config.precision)
    searches = dict.fromkeys([0, settings.final_simulations] if settings.final_games else [])
    pairs = list(itertools.product(searches, settings.final_opponents))
    results = []
    if pairs:
        say(output, "Playing the final matches.")
    with progress_bar(output, "Final matches", len(pairs) * settings.final_games) as show:
        for simulations, name in pairs:
            label = f"network@{simulations}" if simulations else "network"
            agent = with_threads(NetworkAgent(label, network, None, simulations), config.threads)
            opponent = with_threads(make_agent(name, config.game, config.seed), config.threads)
            # Another seed than the matches along the way, so that these openings are new.
            games, seed = settings.final_games, config.seed + 1
            results.append(
                evaluate(
                    agent, opponent, config.game, games, seed, on_game=lambda _: show(advance=1)
                )
            )
    return results
