"""Reading the metrics of a run or of an experiment, as rows."""

import os

from ...core.paths import typed_path
from ..runs.folder import Metrics, RunFolder
from .results import RESULTS_FILE, ExperimentResult


def read_metrics(folder: str | os.PathLike[str]) -> list[Metrics]:
    """Return a dict for each iteration of a run or an experiment, as `pandas.DataFrame` takes them.

    An experiment's rows also hold `variant`, `seed`, and the settings that vary.
    """
    folder = typed_path(folder)
    if not (folder / RESULTS_FILE).is_file():
        run = RunFolder(folder)
        run.read_settings()  # This refuses a folder that is no run.
        return run.read_metrics()

    result = ExperimentResult.read(folder)
    rows = []
    for variant, run_paths in result.runs.items():
        for run_path in run_paths:
            seed = int(run_path.rpartition("-")[2])  # A run's folder is named like seed-3.
            labels = {"variant": variant, "seed": seed} | result.settings.get(variant, {})
            rows += [labels | line for line in RunFolder(folder / run_path).read_metrics()]
    return rows
