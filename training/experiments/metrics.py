"""The metrics of a run or of an experiment, as rows."""

import os
from pathlib import Path

from ..evaluation.paths import typed_path
from ..runs.folder import Metrics, RunFolder
from .results import RESULTS_FILE, ExperimentResult


def read_metrics(folder: str | os.PathLike[str]) -> list[Metrics]:
    """A dict for each iteration of a run or an experiment, as `pandas.DataFrame` takes them.

    An experiment's also hold `variant`, `seed`, and the settings that vary.
    """
    folder = typed_path(folder)
    if not Path(folder, RESULTS_FILE).is_file():
        RunFolder(folder).read_settings()  # Refuses any other folder.
        return RunFolder(folder).read_metrics()
    result = ExperimentResult.read(Path(folder))
    return [
        {"variant": variant, "seed": int(run.rpartition("-")[2])}
        | result.settings.get(variant, {})
        | line
        for variant, runs in result.runs.items()
        for run in runs
        for line in RunFolder(Path(folder, run)).read_metrics()
    ]
