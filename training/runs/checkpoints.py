"""A run's checkpoints. Each is a model file that also holds all that training needs to go on.

The newest two are kept whole. Older ones shrink to their network, and are thinned out.
"""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.networks.model_file import Model
from ...core.checks import check_format
from ...core.folders import first_unused
from ...core.settings import Flat, flatten
from ...core.storage import Arrays, DamagedFileError
from ..config import TrainConfig
from ..config_files import BUDGETS

CHECKPOINT_VERSION = 4
WHOLE_KEPT = 2
NETWORKS_KEPT = 6
LIVE = "live_weights"  # Their section, where the model is their average.

_WHOLE, _NETWORK = ".safetensors", ".model.safetensors"

_log = logging.getLogger("fourfold")


class Progress(NamedTuple):
    """How far a run has come."""

    iteration: int = 0
    seconds: float = 0.0
    games: int = 0
    positions: int = 0
    simulations: int | None = None
    """None as long as the algorithm has counted none."""


class Checkpoint(NamedTuple):
    progress: Progress
    model: Model
    """Its extras are the algorithm's snapshot."""
    settings: Flat
    """Those that it was trained under."""

    def budgets_before(self, config: TrainConfig) -> list[str]:
        """Those that the run has had, if it now goes on under `config`."""
        had = config.model_copy(update={key: self.settings.get(key) for key in BUDGETS}).budget
        earlier = self.model.header["training"].get("extended_from", [])
        return earlier + [had] * (had != config.budget)


def describe_training(
    config: TrainConfig, progress: Progress, extended_from: list[str]
) -> dict[str, Any]:
    return {"config": config.model_dump(), "extended_from": extended_from, **progress._asdict()}


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, model: Model, snapshot: Arrays) -> None:
        """`model` has `describe_training` in its header."""
        training = model.header["training"] | {"checkpoint": CHECKPOINT_VERSION}
        marked = replace(model, header=model.header | {"training": training})
        marked.write(self._file(training["iteration"], _WHOLE), snapshot)
        with suppress(PermissionError):  # On Windows, someone is reading one. Next time, then.
            self._thin_out(training["iteration"])

    def _thin_out(self, latest: int) -> None:
        for iteration in self._iterations(_WHOLE)[:-WHOLE_KEPT]:
            whole = self._file(iteration, _WHOLE)
            with suppress(DamagedFileError):
                Model.read(whole).without_extras().write(self._file(iteration, _NETWORK))
            whole.unlink()
        while len(kept := self._iterations(_NETWORK)) > NETWORKS_KEPT:
            gaps_left = np.subtract([*kept[2:], latest], kept[:-1])
            self._file(kept[1 + int(gaps_left.argmin())], _NETWORK).unlink()

    def read(self) -> Checkpoint | None:
        """The newest undamaged one, if there are any."""
        iterations = self._iterations(_WHOLE)
        while iterations:
            try:
                return _read(self._file(iterations.pop(), _WHOLE))
            except DamagedFileError as error:
                if not iterations:
                    raise DamagedFileError(
                        f"{error}, and there is no whole checkpoint before it"
                    ) from None
                _log.warning("%s. Trying the checkpoint before it.", error)
        return None

    def rewind(self, iteration: int) -> None:
        """Set aside what is left from after `iteration`."""
        self.path.mkdir(exist_ok=True)
        for partial in self.path.glob(".*.partial"):
            partial.unlink()
        for suffix in (_WHOLE, _NETWORK):
            for later in self._iterations(suffix):
                if later > iteration:
                    path = self._file(later, suffix)
                    path.replace(first_unused(self.path, path.stem, ".abandoned"))

    def _file(self, iteration: int, suffix: str) -> Path:
        return self.path / f"iteration-{iteration:07d}{suffix}"

    def _iterations(self, suffix: str) -> list[int]:
        pattern = re.compile(rf"iteration-([0-9]{{7,}}){re.escape(suffix)}")
        found = (pattern.fullmatch(path.name) for path in self.path.glob("*"))
        return sorted(int(each[1]) for each in found if each)


def _read(path: Path) -> Checkpoint:
    model = Model.read(path)
    try:
        training = model.header["training"]
        check_format(path, "checkpoint", training["checkpoint"], CHECKPOINT_VERSION)
        counts = {"simulations": None} | training
        progress = Progress(*(counts[field] for field in Progress._fields))
        return Checkpoint(progress, model, flatten(training["config"]))
    except (KeyError, TypeError):
        raise DamagedFileError(f"{path} is not a checkpoint") from None
