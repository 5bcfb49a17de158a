"""Running an experiment, or what is missing from it."""

import os
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from ...core.console import console, progress_bar, say
from ...core.folders import locked, require_empty
from ...core.import_paths import require_extra
from ...core.storage import DamagedFileError
from ...core.threads import available_cores
from ..config import TrainConfig
from ..config_files import changed_settings
from ..runs.folder import RunFolder
from .comparison import Referee
from .plan import Plan, read_plan
from .processes import LOG_FILE, train_all
from .report import write_experiment_report
from .results import RESULTS_FILE, ExperimentResult


def run_experiment(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    quiet: bool = False,
    backend: str | None = None,
    ray_address: str | None = None,
) -> ExperimentResult:
    """Train every variant with every seed, compare them, and write a report and `results.csv`.

    A run that fails is listed in the result's `failures`, and left out of the comparison.

    Args:
        source: A TOML file, or the name of a shipped experiment.
        out: A new folder, or one that holds this experiment. By default, `runs/` and its name.
        backend: `local` or `ray`, in place of the file's.
        ray_address: Likewise.
    """
    placement = {"backend": backend, "ray_address": ray_address}
    plan = read_plan(source, {key: value for key, value in placement.items() if value})
    output = console(True, quiet)
    if plan.backend == "ray":
        require_extra("ray", "ray")
    out = default_folder(plan.name) if out is None else Path(out)
    if not (out / RESULTS_FILE).is_file():
        require_empty(out)
    # Seed by seed, so that variants meet the same conditions on the machine.
    configs = {
        variant.run_folder(out, seed): variant.run_config(seed)
        for seed in plan.seeds
        for variant in plan.variants
    }
    for path, config in configs.items():
        _require_unchanged(RunFolder(path), config)

    runs = {
        variant.name: [variant.run_folder(Path(), seed).as_posix() for seed in plan.seeds]
        for variant in plan.variants
    }
    with locked(out):
        result = ExperimentResult(
            name=plan.name,
            runs=runs,
            settings=plan.varying(),
            grid=plan.grid,
            points={each.name: each.point for each in plan.variants},
        )
        _with_earlier_scores(result, out).write(out)
        try:
            failures = _train(plan, configs, output)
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


def _with_earlier_scores(result: ExperimentResult, out: Path) -> ExperimentResult:
    """They stand until there are new ones."""
    with suppress(OSError, DamagedFileError):
        earlier = ExperimentResult.read(out)
        both = {"runs": earlier.runs | result.runs, "settings": earlier.settings | result.settings}
        return earlier.model_copy(update=both)
    return result


def default_folder(name: str) -> Path:
    return Path("runs", name)


def _require_unchanged(folder: RunFolder, config: TrainConfig) -> None:
    """Seeds that were trained under other settings would not be comparable."""
    if not folder.config.exists():
        return
    for key, (before, now) in changed_settings(folder.read_config(), config).items():
        if not (key in ("device", "precision") and now == "auto"):
            raise ValueError(
                f"{folder.path} was started with {key} = {before!r}, not {now!r}: rename the "
                "variant, or choose another folder"
            )


def _train(plan: Plan, configs: dict[Path, TrainConfig], output: Console) -> dict[Path, str]:
    """Finish the unfinished runs, and return the cause of each failure."""
    missing = {path: config for path, config in configs.items() if not RunFolder(path).is_finished}
    for path, config in missing.items():
        path.mkdir(parents=True, exist_ok=True)
        if not RunFolder(path).config.exists():
            RunFolder(path).write_config(config)
    on_stop = "stops, and keeps the finished ones" if plan.backend == "ray" else "saves and stops"
    say(output, f"{len(missing)} of {len(configs)} runs to train. Ctrl-C {on_stop}.")
    told: set[Path] = set()
    with progress_bar(output, "Training", len(missing)) as show:

        def on_check(running: list[Path], ended: dict[Path, str]) -> None:
            for path in ended.keys() - told:
                failed = f"failed: {ended[path]} (see {path / LOG_FILE})"
                say(output, f"{path} {failed if ended[path] else 'is done.'}")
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
