"""The files of a run. One process at a time may write them."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from ..agents.model_file import MODEL_NAME
from ..agents.storage import Arrays, DamagedFileError, read_arrays, write_arrays, write_atomically
from .config import TrainConfig
from .config_files import dump_config, load_config
from .evaluation import MatchResult

CHECKPOINT_VERSION = 1
METRICS_VERSION = 1
RESULTS_VERSION = 1
CHECKPOINTS_KEPT = 2

Metrics = dict[str, Any]

_log = logging.getLogger("fourfold")


class Progress(NamedTuple):
    """How far a run has come."""

    iteration: int = 0
    seconds: float = 0.0
    games: int = 0
    positions: int = 0


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(path)
        self.config = path / "config.toml"
        self.metrics = path / "metrics.jsonl"
        self.model = path / MODEL_NAME
        self.checkpoints = path / "checkpoints"
        self.tensorboard = path / "tensorboard"
        self.results = path / "results.json"
        self.report = path / "report.html"
        self._lock = path / ".lock"

    def require_empty(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file: choose a new or empty folder")
        if self.path.exists() and any(each != self._lock for each in self.path.iterdir()):
            hint = ", or go on with --resume" if self.config.exists() else ""
            raise ValueError(f"{self.path} is not empty: choose another folder{hint}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the right to write. The system takes it back if the process dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self._lock).acquire(blocking=False)
        except filelock.Timeout:
            raise ValueError(f"another process is training in {self.path}") from None
        with lock:
            yield

    def read_config(self) -> TrainConfig:
        if not self.config.is_file():
            raise ValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return load_config(self.config)

    def write_config(self, config: TrainConfig) -> None:
        write_atomically(self.config, dump_config(config))

    def append_metrics(self, metrics: Metrics) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"version": METRICS_VERSION, **metrics}) + "\n")

    def read_metrics(self) -> list[Metrics]:
        """Every whole line. A crash may have left half of one at the end."""
        try:
            return [json.loads(line) for line in self._metrics_lines() if line.strip()]
        except ValueError as error:
            raise ValueError(f"{self.metrics} is damaged: {error}") from None

    def rewind(self, iteration: int) -> None:
        """Drop what was written after `iteration`, as the run will do that part again."""
        write_atomically(self.metrics, b"".join(self._metrics_lines()[:iteration]))
        self.results.unlink(missing_ok=True)
        self.checkpoints.mkdir(exist_ok=True)
        for partial in self.checkpoints.glob(".*.partial"):
            partial.unlink()
        for path in self._checkpoint_files():
            if path.name > self._checkpoint_file(iteration).name:
                path.rename(path.with_suffix(".damaged"))

    def write_checkpoint(self, progress: Progress, arrays: Arrays) -> None:
        # The metrics must reach the disk first, or a power cut could leave a gap in them.
        with self.metrics.open("ab") as file:
            os.fsync(file.fileno())
        header = {"progress": progress._asdict()}
        path = self._checkpoint_file(progress.iteration)
        write_arrays(path, "checkpoint", CHECKPOINT_VERSION, header, arrays)
        for old in self._checkpoint_files()[:-CHECKPOINTS_KEPT]:
            old.unlink()

    def read_checkpoint(self) -> tuple[Progress, Arrays | None]:
        """The newest whole checkpoint, or the start of the run if it never wrote one."""
        paths = self._checkpoint_files()
        while paths:
            try:
                header, arrays = read_arrays(paths.pop(), "checkpoint", CHECKPOINT_VERSION)
            except DamagedFileError as error:
                if not paths:
                    raise ValueError(
                        f"{error}, and there is no whole checkpoint before it"
                    ) from None
                _log.warning("%s. Trying the checkpoint before it.", error)
            else:
                return Progress(**header["progress"]), arrays
        return Progress(), None

    def write_results(self, results: list[MatchResult]) -> None:
        document = {"version": RESULTS_VERSION, "matches": [each.to_dict() for each in results]}
        write_atomically(self.results, json.dumps(document, indent=1))

    def read_results(self) -> list[MatchResult] | None:
        """The final table, if the run has got that far."""
        if not self.results.exists():
            return None
        try:
            matches = json.loads(self.results.read_bytes())["matches"]
            return [MatchResult.from_dict(match) for match in matches]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.results} is damaged: delete it and resume the run") from None

    def _metrics_lines(self) -> list[bytes]:
        content = self.metrics.read_bytes() if self.metrics.exists() else b""
        return [line for line in content.splitlines(keepends=True) if line.endswith(b"\n")]

    def _checkpoint_file(self, iteration: int) -> Path:
        return self.checkpoints / f"iteration-{iteration:010d}.safetensors"

    def _checkpoint_files(self) -> list[Path]:
        return sorted(self.checkpoints.glob("iteration-*.safetensors"))
