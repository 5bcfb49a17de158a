"""Starting, resuming and finishing runs."""

import logging
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from ...agents import load_model
from ...agents.networks.base import Network
from ...agents.networks.devices import one_torch_thread
from ...agents.networks.model_file import weights_of
from ...agents.registry import BoundName
from ...core.console import console, progress_bar, say
from ...core.folders import locked, new_folder
from ...core.import_paths import allow_code
from ...core.settings import Flat, flatten
from ...core.storage import checksum
from ...core.tables import Rows, Tabular
from ...envs import get_game
from ..algorithm import Algorithm
from ..config import Role, TrainConfig, rules_of
from ..config_files import (
    BUDGETS,
    changed_settings,
    named_code,
    override,
    settings_of,
    validate,
    warn_of_ignored,
)
from ..evaluation.matches import MatchResult, match_rows
from ..evaluation.scorecards.play import scorecard
from ..evaluation.scorecards.protocol import has_scorecard
from ..evaluation.scorecards.result import Scorecard
from .advice import Resumption
from .callbacks import Callback
from .checkpoints import Checkpoint, Progress
from .evaluator import Evaluator
from .folder import Results, RunFolder
from .inputs import Inputs, network_code
from .loop import Loop
from .monitor import monitor
from .preparation import prepare, settled
from .report import write_run_report

_log = logging.getLogger("fourfold")


@dataclass(frozen=True)
class Run(Tabular):
    """A finished run. It can stand wherever its folder's path can."""

    folder: Path
    """Where its files are."""
    config: TrainConfig
    """Its settings."""
    iterations: int
    """How many it has done."""
    seconds: float
    """Of training, as its budget counts them."""
    results: list[MatchResult]
    """Its final matches."""
    scorecard: Scorecard | None = None
    """Its standard score, unless that was turned off."""

    @property
    def model(self) -> Path:
        """The path of its model file."""
        return RunFolder(self.folder).model

    def tables(self) -> dict[str, Rows]:
        summary = f"{self.folder}: {self.iterations:,} iterations in {self.seconds:.0f} seconds"
        return {summary: match_rows(self.results)} | (
            self.scorecard.tables() if self.scorecard else {}
        )

    def notes(self) -> list[str]:
        return self.scorecard.notes() if self.scorecard else []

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
        callback: Called after each iteration with its metrics, and if it needs one a `LiveRun`.
        quiet: Show no progress.
    """
    if not isinstance(config, TrainConfig):
        raise ValueError(f"train() takes a config from load_config(), not {config!r}")
    return start(config, {}, out, get_game(config.game).name, callback, quiet)


def start(
    config: TrainConfig,
    objects: Mapping[str, BoundName],
    out: str | os.PathLike[str] | None,
    name: str,
    callback: Callback | None,
    quiet: bool,
) -> Run:
    """`train`, where some names stand for `objects`, and a new folder is called after `name`."""
    config.check_placement()
    if out is not None and RunFolder(out).config.exists():
        raise ValueError(f"{out} is not empty: choose another folder, or go on with --resume")
    inputs, output = Inputs.of(config, objects), console(True, quiet)
    config = settled(inputs.bind(config))
    with new_folder(out, name) as path, _backend(config):
        folder, prepared = RunFolder(path), prepare(config)
        folder.begin(config, inputs)
        code = _code_of(settings_of(config), inputs.agents)
        with Resumption(folder, code, bool(objects)).advised(config, output):
            progress = _train(folder, config, *prepared, None, callback, output)
            return _finish(folder, config, progress, output)


def resume(
    path: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    callback: Callback | None = None,
    quiet: bool = False,
    accept_edits: bool = False,
) -> Run:
    """Go on with a run from its newest whole checkpoint. A larger budget extends it.

    Code that it names must have been named in this process too, as by `allow_code`.

    Args:
        accept_edits: Go on although that code was edited. The run records that it was.
    """
    folder, output, changes = RunFolder(path), console(True, quiet), flatten(overrides or {})
    written = folder.read_settings()
    for name in named_code(changes):
        allow_code(name)
    with locked(folder.path):
        checkpoint, agents = folder.read_checkpoint(), folder.inputs.agents()
        progress = checkpoint.progress if checkpoint else Progress()
        folder.metrics_size(progress.iteration)  # A damaged line must not show only at the end.
        # A key that the config lacks has the value that it ran with, and never a newly tuned one.
        layers = checkpoint.settings if checkpoint else {}, written
        # The stored game is imported even if the overrides name another.
        code = _code_of(layers[0] | written | changes | {"": written.get("game")}, agents)
        (resumption := Resumption(folder, code)).require_allowed(
            changes, *["--accept-edits"] * accept_edits
        )
        stored = validate(*layers)
        config = _resumed_config(stored, checkpoint, changes)
        if not (trains_on := config.fraction_spent(progress.iteration, progress.seconds) < 1):
            say(output, f"{folder.path} is already finished. A larger budget would extend it.")
            config = _with_other_results(stored, config)
        is_begun = checkpoint and config.start_from not in agents
        inputs = Inputs.of(override(config, {"start_from": None}) if is_begun else config, agents)
        if not accept_edits:
            resumption.require_unedited(inputs, changes)
        config = settled(inputs.bind(config))

        with resumption.advised(config, output):
            folder.secure_model(checkpoint, trains_on)
            if trains_on:
                with _backend(config):
                    prepared = prepare(config, checkpoint)
                    folder.inputs.write(inputs, progress.iteration)
                    folder.write_config(config)
                    progress = _train(folder, config, *prepared, checkpoint, callback, output)
            elif folder.inputs.edited_files(inputs) or _results_are_outdated(
                folder, stored, config
            ):
                folder.drop_results()
                folder.inputs.write(inputs, progress.iteration)
                folder.write_config(override(stored, _of_the_results(config)))
            return _finish(folder, config, progress, output)


def _code_of(settings: Flat, agents: Mapping[str, BoundName]) -> list[str]:
    return sorted({*named_code(settings), *network_code(agents)})


def _resumed_config(
    stored: TrainConfig, checkpoint: Checkpoint | None, changes: Flat
) -> TrainConfig:
    config = override(stored, changes)
    trained = settings_of(stored) | (checkpoint.settings if checkpoint else {})
    for key, value in settings_of(config).items():
        if key == "start_from" and key not in changes:
            continue  # Before 0.2, a cluster's node had a path of its own.
        if Role.FIXED in rules_of(key) and value != (before := trained.get(key)):
            raise ValueError(f"{key} cannot change when resuming: this run has {before!r}")
    warn_of_ignored(config, changes)
    if config.device != stored.device and "precision" not in changes:
        config = override(config, {"precision": "auto"})
    return config


def _with_other_results(stored: TrainConfig, wanted: TrainConfig) -> TrainConfig:
    """A finished run's config, with those changes that can still take effect."""
    heeded = {}
    for key, (_, value) in changed_settings(stored, wanted).items():
        if Role.RESULTS in rules_of(key) or Role.PLACEMENT in rules_of(key):
            heeded[key] = value
        elif key not in BUDGETS:
            _log.warning("%s has no effect: it needs a larger budget.", key)
    return override(stored, heeded)


def _of_the_results(config: TrainConfig) -> Flat:
    return {key: it for key, it in settings_of(config).items() if Role.RESULTS in rules_of(key)}


def _results_are_outdated(folder: RunFolder, stored: TrainConfig, config: TrainConfig) -> bool:
    results = folder.read_results()
    return not results or (results.settings or _of_the_results(stored)) != _of_the_results(config)


def _backend(config: TrainConfig) -> AbstractContextManager[None]:
    if config.backend == "local":
        return nullcontext()
    from ..cluster.connection import connected

    return connected(config.ray_address)


def _train(
    folder: RunFolder,
    config: TrainConfig,
    network: Network,
    algorithm: Algorithm,
    checkpoint: Checkpoint | None,
    callback: Callback | None,
    output: Console,
) -> Progress:
    progress = checkpoint.progress if checkpoint else Progress()
    budgets = checkpoint.budgets_before(config) if checkpoint else []
    folder.rewind(progress.iteration)
    evaluator, first_weights = Evaluator(network, config), checksum(weights_of(network))
    where = f"on {config.device} in {config.precision}, with threads={config.threads}"
    plan = f"Training {network.game.name} for {config.budget} in {folder.path}, {where}."
    say(output, f"{plan} Ctrl-C saves and stops.")
    if advice := getattr(algorithm, "advice", None):
        settings = " ".join(f"{key}={value}" for key, value in advice.items())
        say(output, f"{config.threads} threads need more work at a time to pay. Try: {settings}")
    with one_torch_thread(), monitor(output, config) as report:
        loop = Loop(config, folder, network, algorithm, evaluator.measure, progress, budgets)
        loop.run(report, callback)
    if checksum(weights_of(network)) == first_weights:
        _log.warning("No learning step was taken, so the weights are unchanged: train for longer.")
    return loop.progress


def _finish(folder: RunFolder, config: TrainConfig, progress: Progress, output: Console) -> Run:
    if (results := folder.read_results()) is None:
        folder.write_results(results := _final_results(folder, config, output))
    write_run_report(folder)
    unbound, found = override(config, {}), (results.matches, results.scorecard)
    return Run(folder.path, unbound, progress.iteration, progress.seconds, *found)


def _final_results(folder: RunFolder, config: TrainConfig, output: Console) -> Results:
    results, evaluation = Results(matches=[], settings=_of_the_results(config)), config.evaluation
    if evaluation.final_games and evaluation.final_opponents:
        say(output, "Playing the final matches.")
        evaluator = Evaluator(
            load_model(folder.model).placed(config.device, config.precision), config
        )
        with progress_bar(output, "Final matches", None) as show:
            results.matches = evaluator.final_matches(
                lambda done, of: show(completed=done, total=of)
            )
    if evaluation.final_games and evaluation.scorecard and has_scorecard(get_game(config.game)):
        say(output, "Playing the scorecard.")
        results.scorecard = scorecard(folder.path, threads=config.threads, quiet=output.quiet)
    return results
