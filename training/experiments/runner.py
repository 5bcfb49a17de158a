"""Running an experiment, or what is missing from it."""

import itertools
import logging
import os
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from ...core.console import console, each_warning_once, progress_bar, say
from ...core.folders import locked, require_empty
from ...core.storage import DamagedFileError
from ...core.threads import available_cores
from ..cluster import prepare_ray
from ..config import TrainConfig
from ..config_files import BUDGETS, changed_settings, override, validate
from ..runs.folder import RunFolder
from ..runs.inputs import Inputs
from .comparison import Referee
from .plan import Plan, Variant, changes_since, read_plan
from .processes import LOG_FILE, train_all, warnings_in
from .report import write_experiment_report
from .results import RESULTS_FILE, ExperimentResult

_log = logging.getLogger("fourfold")


def run_experiment(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    quiet: bool = False,
    backend: str | None = None,
    ray_address: str | None = None,
    accept_edits: bool = False,
) -> ExperimentResult:
    """Train every variant with every seed, compare them, and write a report and `results.csv`.

    A run that fails is listed in the result's `failures`, and left out of the comparison.

    Args:
        source: A TOML file, or the name of a shipped experiment.
        out: A new folder, or one that holds this experiment. By default, `runs/` and its name.
        backend: `local` or `ray`, in place of the file's.
        ray_address: Likewise.
        accept_edits: Keep the runs so far although your code was edited, as that changes no result.
    """
    placement = {"backend": backend, "ray_address": ray_address}
    out = None if out is None else Path(out)
    plan = read_plan(source, {key: value for key, value in placement.items() if value}, out)
    output = console(True, quiet)
    if plan.backend == "ray":
        prepare_ray(plan.ray_address)
    if not ((out := plan.out) / RESULTS_FILE).is_file():
        require_empty(out)

    with locked(out):
        result = _planned_result(plan, out)
        begun = [
            (folder, variant)
            for variant in plan.variants
            for path in sorted((out / variant.folder).glob("seed-*"))
            if (folder := RunFolder(path)).config.exists()
        ]
        meanwhile = _with_earlier_scores(result, out)
        for folder, variant in begun:
            _require_unchanged(folder, variant, accept_edits)
        for folder, variant in begun:
            _record_inputs(folder, variant.inputs, accept_edits)
        meanwhile.write(out)
        try:
            failures = _train(plan, out, output)
            with progress_bar(output, "Comparing", None) as show:
                referee = Referee(plan, out, failures)
                referee.compare(result, lambda done, total: show(completed=done, total=total))
        except KeyboardInterrupt:
            say(output, "Stopped. Run the same command to go on.")
            raise
        result.failures = {path.relative_to(out).as_posix(): failures[path] for path in failures}
        result.write(out)
        write_experiment_report(out)
    return result


def _planned_result(plan: Plan, out: Path) -> ExperimentResult:
    source = plan.name
    if plan.file:
        source = str(plan.file.resolve())
        with suppress(ValueError):  # On Windows, they may be on different drives.
            source = Path(os.path.relpath(source, out.resolve())).as_posix()
    return ExperimentResult(
        name=plan.name,
        source=source,
        comparison=plan.comparison,
        runs={
            variant.name: [variant.run_folder(Path(), seed).as_posix() for seed in plan.seeds]
            for variant in plan.variants
        },
        settings=plan.varying(),
        grid=plan.grid,
        points={each.name: each.point for each in plan.variants},
    )


def _with_earlier_scores(result: ExperimentResult, out: Path) -> ExperimentResult:
    """They stand until there are new ones."""
    try:
        earlier = ExperimentResult.read(out)
    except (OSError, DamagedFileError):
        return result
    if not _goes_on_with(result, earlier):
        raise ValueError(
            f"{out} holds the results of another experiment, which these would replace: choose "
            "another folder with --out"
        )
    both = {"runs": earlier.runs | result.runs, "settings": earlier.settings | result.settings}
    return earlier.model_copy(update=both)


def _goes_on_with(planned: ExperimentResult, earlier: ExperimentResult) -> bool:
    """Whether it is from the same file, or else would lose no result."""
    if earlier.source is None:  # Before 0.2, the file was not recorded.
        return bool(planned.runs.keys() & earlier.runs.keys())
    keeps_runs = all(
        {*runs} <= {*planned.runs.get(name, [])} for name, runs in earlier.runs.items()
    )
    is_same_file = planned.source == earlier.source
    return is_same_file or (keeps_runs and planned.comparison == earlier.comparison)


def _require_unchanged(folder: RunFolder, variant: Variant, accept_edits: bool) -> None:
    """Seeds of other settings, models or code would not be comparable."""
    way_on = "rename the variant, or choose another folder"
    for key, (before, now) in changes_since(folder.read_settings(), variant.config).items():
        raise ValueError(
            f"{folder.path} was started with {key} = {before!r}, not {now!r}: {way_on}"
        )
    for name in folder.inputs.changed_models(variant.inputs):
        raise ValueError(
            f"{name} is no longer the model that {folder.path} began with, whose own copy is in "
            f"{folder.inputs.path}. To keep its results and train anew, {way_on} with --out"
        )
    if not accept_edits and (edited := folder.inputs.edited_files(variant.inputs)):
        kept = folder.inputs.code_folder(folder.inputs.records()[-1])
        raise ValueError(
            f"{', '.join(edited)} changed since {folder.path} began, whose own copy is in {kept}. "
            f"To keep its results and train anew, {way_on} with --out. If the edit changes no "
            "result, pass --accept-edits"
        )


def _record_inputs(folder: RunFolder, inputs: Inputs, accept_edits: bool) -> None:
    """A run from before 0.2 gets a record too, so that edits show from now on."""
    if is_unrecorded := not folder.inputs.records():
        if not (inputs.code or inputs.agents):
            return
        _log.warning("%s has no record of its code and models: today's are assumed.", folder.path)
    if is_unrecorded or (accept_edits and folder.inputs.edited_files(inputs)):
        checkpoint = None
        with suppress(DamagedFileError):
            checkpoint = folder.checkpoints.read()
        folder.inputs.write(inputs, checkpoint.progress.iteration if checkpoint else 0)


def _train(plan: Plan, out: Path, output: Console) -> dict[Path, str]:
    """Finish the unfinished runs, and return the cause of each failure."""
    missing: dict[Path, TrainConfig] = {}
    # Seed by seed, so that variants meet the same conditions on the machine.
    for seed, variant in itertools.product(plan.seeds, plan.variants):
        folder, config = RunFolder(variant.run_folder(out, seed)), variant.run_config(seed)
        if not folder.config.exists():
            folder.begin(config, variant.inputs)
        stored = validate(folder.read_settings())
        if budget := {
            key: getattr(config, key) for key in changed_settings(stored, config) if key in BUDGETS
        }:
            folder.drop_results()
            folder.write_config(override(stored, budget))
        if not folder.is_finished:
            missing[folder.path] = config
    total = len(plan.seeds) * len(plan.variants)
    on_stop = "stops, and keeps the finished ones" if plan.backend == "ray" else "saves and stops"
    say(output, f"{len(missing)} of {total} runs to train. Ctrl-C {on_stop}.")
    told: set[Path] = set()
    with each_warning_once(), progress_bar(output, "Training", len(missing)) as show:

        def on_check(running: list[Path], ended: dict[Path, str]) -> None:
            for path in ended.keys() - told:
                failed = f"failed: {ended[path]} (see {path / LOG_FILE})"
                say(output, f"{path} {failed if ended[path] else 'is done.'}")
                for line in warnings_in(path):
                    _log.warning("%s: %s", path.parent, line)
            told.update(ended)
            names = (f"{path.parent.name}/{path.name}" for path in running)
            show(completed=len(ended), detail=" ".join(names))

        if plan.backend == "ray" and missing:
            from .ray_tasks import train_on_cluster

            ended = train_on_cluster(missing, plan.ray_address, on_check)
        else:
            threads = {path: config.threads for path, config in missing.items()}
            ended = train_all(threads, available_cores(), on_check)
    return {path: cause for path, cause in ended.items() if cause}
