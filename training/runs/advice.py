"""Saying how to go on with a run, in a command that can be pasted."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from rich.console import Console

from ...agents.registry import as_name
from ...core.console import say
from ...core.folders import command_line
from ...core.import_paths import is_allowed, users_line
from ...core.settings import Flat
from ..config import LearnerConfig, TrainConfig
from .folder import RunFolder
from .inputs import Inputs


class Resumption(NamedTuple):
    """What it takes to resume a run in another process."""

    folder: RunFolder
    code: list[str]
    has_objects: bool = False
    """Whether it plays an agent that was given as an object, which only that process had."""

    def command(self, settings: Flat | None = None, *flags: str) -> str:
        allowed = [word for name in self.code for word in ("--allow-code", name)]
        words = [f"{key}={_typed(value)}" for key, value in (settings or {}).items()]
        return command_line(
            "fourfold", "train", "--resume", self.folder.path, *allowed, *flags, *words
        )

    def require_allowed(self, settings: Flat, *flags: str) -> None:
        if refused := [name for name in self.code if not is_allowed(name)]:
            raise ValueError(
                f"resuming {self.folder.path} would run the code of {', '.join(refused)}. If you "
                "trust it, call fourfold.agents.allow_code, or run: "
                f"{self.command(settings, *flags)}"
            )

    def require_unedited(self, inputs: Inputs, settings: Flat) -> None:
        if edited := self.folder.inputs.edited_files(inputs):
            kept = self.folder.inputs.code_folder(self.folder.inputs.records()[-1])
            raise ValueError(
                f"{', '.join(edited)} changed since {self.folder.path} began, whose own copy is in "
                f"{kept}. To go on with the edit, which the run will record: "
                f"{self.command(settings, '--accept-edits')}"
            )

    def to_go_on(self, settings: Flat | None = None, *flags: str) -> str:
        if self.has_objects:
            return "It cannot be resumed, since its opponent was an object."
        if any(":__main__:" in name for name in self.code):  # No command could import that.
            arguments = [repr(str(self.folder.path)), *([repr(settings)] if settings else [])]
            return (
                "To go on, call allow_code for each of its python: names in the program that "
                f"defines them, and then: resume({', '.join(arguments)})"
            )
        return f"To go on{', try' * bool(settings)}: {self.command(settings, *flags)}"

    @contextmanager
    def advised(self, config: TrainConfig, output: Console) -> Iterator[None]:
        """Say how to go on, whatever stops the run. An error's `__cause__` has no advice."""
        try:
            yield
        except KeyboardInterrupt:
            say(output, f"Stopped. {self.to_go_on()}")
            raise
        except FloatingPointError as error:
            usual = LearnerConfig.model_fields["learning_rate"].default
            rate = float(f"{min(config.learner.learning_rate / 10, usual):g}")
            raise FloatingPointError(
                f"{error}, so training stopped, and its last good checkpoint is kept. "
                f"{self.to_go_on({'learner.learning_rate': rate})}"
            ) from error
        except torch.OutOfMemoryError as error:
            smaller = {"learner.batch_size": max(1, config.learner.batch_size // 2)}
            cause = f"the {config.device} device is full. {self.to_go_on(smaller)}"
            raise MemoryError(cause) from error
        except Exception as error:
            if users_line(error):
                say(output, f"Mend your code first. {self.to_go_on(None, '--accept-edits')}")
            elif isinstance(error, OSError):
                cause = f"{error.strerror or error}, so training stopped. {self.to_go_on()}"
                raise OSError(
                    error.errno, cause, error.filename or str(self.folder.path)
                ) from error
            raise


def _typed(value: Any) -> str:
    if isinstance(value := as_name(value), str | None):
        return str(value)
    return json.dumps(value, default=as_name)
