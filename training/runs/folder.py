"""The files of a run. One process at a time may write them."""

import json
import os
from pathlib import Path
from typing import Any

from ...agents.networks.model_file import MODEL_NAME
from ...core.folders import require_empty
from ...core.storage import write_atomically
from ..config import TrainConfig
from ..config_files import dump_config, load_config
from ..evaluation.matches import MatchResult
from .checkpoints import Checkpoints

METRICS_VERSION = 1
RESULTS_VERSION = 1

Metrics = dict[str, Any]


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(path)
        self.config = path / "config.toml"
        self.metrics = path / "metrics.jsonl"
        self.model = path / MODEL_NAME
        self.checkpoints = Checkpoints(path / "checkpoints")
        self.tensorboard = path / "tensorboard"
        self.results = path / "results.json"

    @property
    def is_finished(self) -> bool:
        return self.results.exists() and self.model.exists()

    def require_empty(self) -> None:
        hint = ", or go on with --resume" if self.config.exists() else ""
        require_empty(self.path, hint)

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
        self.checkpoints.rewind(iteration)

    def flush_metrics(self) -> None:
        with self.metrics.open("ab") as file:
            os.fsync(file.fileno())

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
