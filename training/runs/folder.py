"""The files of a run. One process at a time may write them."""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...agents.networks.model_file import MODEL_NAME, copy_without_extras, read_model
from ...core.checks import check_format
from ...core.folders import first_unused, require_empty, shell_word
from ...core.settings import Flat
from ...core.storage import DamagedFileError, write_atomically
from ..config import TrainConfig
from ..config_files import dump_config, read_source, validate
from ..evaluation.matches import MatchResult
from .checkpoints import Checkpoint, Checkpoints

METRICS_VERSION = 1
RESULTS_VERSION = 1

Metrics = dict[str, Any]

_log = logging.getLogger("fourfold")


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

    def read_settings(self) -> Flat:
        """The config as it is written. Unlike `read_config`, this imports no user's game."""
        if not self.config.is_file():
            raise ValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return read_source(self.config)

    def read_config(self, checkpoint: Checkpoint | None = None) -> TrainConfig:
        """A key that it lacks has the value that it ran with, and never a newly tuned one."""
        return validate(checkpoint.settings if checkpoint else {}, self.read_settings())

    def read_checkpoint(self) -> Checkpoint | None:
        """None only for a run that has saved nothing, since any other must not start over."""
        networks = [self.model] * self.model.exists() + sorted(
            self.checkpoints.path.glob("*.model.*")
        )[::-1]
        try:
            if (checkpoint := self.checkpoints.read()) or not networks:
                return checkpoint
            problem = f"{self.path} has no checkpoint left to resume from"
        except DamagedFileError as error:
            if not networks:
                raise
            problem = str(error)
        start = shell_word(f"start_from={networks[0]}")
        raise ValueError(f"{problem}. To train its network further, start a new run with {start}")

    def secure_model(self, checkpoint: Checkpoint, trains_on: bool) -> None:
        """Bring the model up to the checkpoint. One that is newer, or from elsewhere, is kept."""
        ahead_by, is_whole = -1, False
        with suppress(OSError, DamagedFileError):
            training, is_whole = read_model(self.model)[0].get("training") or {}, True
            is_own = training.get("config", {}).get("seed") == checkpoint.settings["seed"]
            ahead_by = training["iteration"] - checkpoint.progress.iteration if is_own else 1
        if ahead_by > 0 and trains_on:
            kept = first_unused(self.path, "model-kept", self.model.suffix)
            write_atomically(kept, self.model.read_bytes())
            _log.warning("The model is newer than the last checkpoint, so it is kept as %s.", kept)
        elif ahead_by < 0:
            copy_without_extras(checkpoint.path, self.model)
            if not is_whole:
                _log.warning("The model was missing or damaged, so it is restored.")

    def write_config(self, config: TrainConfig) -> None:
        write_atomically(self.config, dump_config(config))

    def append_metrics(self, metrics: Metrics) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"version": METRICS_VERSION, **metrics}) + "\n")

    def read_metrics(self) -> list[Metrics]:
        """Every whole line. A crash may have left half of one at the end."""
        lines = []
        for number, text in enumerate(self._metrics_lines(), 1):
            try:
                lines.append(line := json.loads(text))
                float(line["version"] + line["iteration"] + line["seconds"] + line["games"])
            except (ValueError, KeyError, TypeError):
                raise ValueError(
                    f"{self.metrics} is damaged: line {number} is no metrics"
                ) from None
            check_format(self.metrics, "metrics", line["version"], METRICS_VERSION)
        return lines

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
        return [
            line
            for line in content.splitlines(keepends=True)
            if line[-1:] == b"\n" and line.strip()
        ]
