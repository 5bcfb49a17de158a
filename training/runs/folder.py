"""The files of a run. One process at a time may write them."""

import json
import logging
import math
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pydantic

from ...agents.networks.model_file import Model
from ...agents.registry import as_name
from ...core.checks import check_format
from ...core.folders import command_line, first_unused
from ...core.settings import Flat
from ...core.storage import MODEL_NAME, DamagedFileError, write_atomically
from ..config import TrainConfig
from ..config_files import dump_config, read_source
from ..evaluation.matches import MatchResult
from ..evaluation.records import GAMES_FILE, MAX_RECORD_BYTES, GameRecord, format_game
from ..evaluation.scorecards.result import Scorecard
from ..reports.page import REPORT_FILE
from .checkpoints import Checkpoint, Checkpoints
from .inputs import Inputs, InputsFolder

METRICS_VERSION = 1
RESULTS_VERSION = 1

Metrics = dict[str, Any]

_log = logging.getLogger("fourfold")


class Results(pydantic.BaseModel):
    """How a run's last network did."""

    version: int = RESULTS_VERSION
    matches: list[MatchResult]
    scorecard: Scorecard | None = None
    settings: Flat | None = None
    """Those that it was tested under. A run from before 0.2 has them only in its config."""


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path = Path(path)
        self.config = path / "config.toml"
        self.metrics = path / "metrics.jsonl"
        self.games = path / GAMES_FILE
        self.model = path / MODEL_NAME
        self.checkpoints = Checkpoints(path / "checkpoints")
        self.inputs = InputsFolder(path / "inputs")
        self.tensorboard = path / "tensorboard"
        self.results = path / "results.json"
        self._is_full = False

    @property
    def is_finished(self) -> bool:
        return self.results.exists() and self.model.exists()

    def read_settings(self) -> Flat:
        """The config as it is written. To validate it would import the game that it names."""
        if not self.config.is_file():
            raise ValueError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return read_source(self.config)

    def read_checkpoint(self) -> Checkpoint | None:
        """None only for a run that has never had one, since any other must not start over."""
        networks = sorted(self.checkpoints.path.glob("*.model.*"))
        if self.model.exists() and self._model_header().get("has_checkpoint", True):
            networks.append(self.model)
        try:
            if (checkpoint := self.checkpoints.read()) or not networks:
                return checkpoint
            problem = f"{self.path} has no checkpoint left to resume from"
        except DamagedFileError as error:
            if not networks:
                raise
            problem = str(error)
        start = command_line(f"start_from={as_name(networks[-1])}")
        raise ValueError(f"{problem}. To train its network further, start a new run with {start}")

    def write_model(self, model: Model, has_checkpoint: bool) -> None:
        mark = {} if has_checkpoint else {"has_checkpoint": False}
        replace(model, header=model.header | mark).write(self.model)

    def secure_model(self, checkpoint: Checkpoint | None, trains_on: bool) -> None:
        """Bring the model up to the checkpoint. One that is newer, or from elsewhere, is kept."""
        ahead_by = 1 if (header := self._model_header()) else -1
        training = header.get("training") or {}
        if checkpoint and training.get("config", {}).get("seed") == checkpoint.settings["seed"]:
            ahead_by = training["iteration"] - checkpoint.progress.iteration
        if ahead_by > 0 and trains_on:
            kept = first_unused(self.path, "model-kept", self.model.suffix)
            write_atomically(kept, self.model.read_bytes())
            _log.warning("The model is newer than the last checkpoint, so it is kept as %s.", kept)
        elif ahead_by < 0 and checkpoint:
            checkpoint.model.without_extras().write(self.model)
            if not header:
                _log.warning("The model was missing or damaged, so it is restored.")

    def _model_header(self) -> dict[str, Any]:
        """Empty if it is missing or damaged."""
        with suppress(OSError, DamagedFileError):
            return Model.read(self.model).header if self.model.exists() else {}
        return {}

    def begin(self, config: TrainConfig, inputs: Inputs) -> None:
        """Make it a run folder. If that fails, it is left empty, so the command can be repeated."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.inputs.write(inputs, 0)
            self.write_config(config)
        except BaseException:
            shutil.rmtree(self.inputs.path, ignore_errors=True)
            raise

    def write_config(self, config: TrainConfig) -> None:
        write_atomically(self.config, dump_config(config))

    def append_metrics(self, metrics: Metrics) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"version": METRICS_VERSION, **metrics}) + "\n")

    def append_games(self, records: list[GameRecord], iteration: int) -> None:
        text = "".join(f"{format_game(each, iteration=iteration)}\n" for each in records).encode()
        with self.games.open("ab") as file:
            if file.tell() + len(text) <= MAX_RECORD_BYTES and not self._is_full:
                file.write(text)
            elif not self._is_full:
                self._is_full = True
                _log.warning("%s has reached the limit of 500 MB, so it gets no more.", self.games)

    def read_metrics(self) -> list[Metrics]:
        """Every whole line. A crash may have left half of one at the end."""
        return [line for line, _ in self._metrics_lines()]

    def metrics_size(self, iteration: int) -> int:
        """How many bytes hold the lines up to `iteration`, all of which are checked."""
        size = 0
        for line, end in self._metrics_lines() if iteration else []:
            size = end if line["iteration"] <= iteration else size
            if line["iteration"] >= iteration:
                break
        return size

    def rewind(self, iteration: int) -> None:
        """Drop what was written after `iteration`, as the run will do that part again."""
        with self.metrics.open("ab") as file:
            file.truncate(self.metrics_size(iteration))
        if self.games.exists():
            lines = (content := self.games.read_bytes()).splitlines()
            kept = b"".join(each + b"\n" for each in lines if _iteration_of(each) <= iteration)
            if kept != content:
                write_atomically(self.games, kept)
        self.drop_results()
        self.checkpoints.rewind(iteration)

    def drop_results(self) -> None:
        for stale in (self.results, self.path / REPORT_FILE):
            stale.unlink(missing_ok=True)

    def flush_lines(self) -> None:
        for path in filter(Path.exists, (self.metrics, self.games)):
            with path.open("ab") as file:
                os.fsync(file.fileno())

    def write_results(self, results: Results) -> None:
        write_atomically(self.results, results.model_dump_json(indent=1))

    def read_results(self) -> Results | None:
        """None until the run has got that far."""
        if not self.results.exists():
            return None
        try:
            results = Results.model_validate_json(self.results.read_bytes())
        except pydantic.ValidationError:
            raise ValueError(f"{self.results} is damaged: delete it and resume the run") from None
        check_format(self.results, "results", results.version, RESULTS_VERSION)
        return results

    def _metrics_lines(self) -> Iterator[tuple[Metrics, int]]:
        """With the place in the file at which each ends."""
        content, end = self.metrics.read_bytes() if self.metrics.exists() else b"", 0
        for number, text in enumerate(content.split(b"\n")[:-1], 1):
            end += len(text) + 1
            if not text.strip():
                continue
            try:
                line = json.loads(text)
                float(line["version"] + line["iteration"] + line["seconds"] + line["games"])
            except (ValueError, KeyError, TypeError):
                raise ValueError(
                    f"{self.metrics} is damaged: line {number} is no metrics, so delete that line"
                ) from None
            check_format(self.metrics, "metrics", line["version"], METRICS_VERSION)
            yield line, end


def _iteration_of(game: bytes) -> float:
    """Of a line of saved games. One that someone added has none, and one that is cut short goes."""
    found = re.fullmatch(rb'(.*"iteration": (\d+))?.*}\s*', game)
    return int(found[2] or 0) if found else math.inf
