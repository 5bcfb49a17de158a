"""An experiment's runs as Ray tasks. Their files travel with them, so nodes share no disk."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from ...core.storage import write_atomically
from ..cluster.connection import Driver, connected
from ..config import TrainConfig
from ..runs.folder import RunFolder
from .processes import SECONDS_BETWEEN_CHECKS, train_all

Files = dict[str, bytes]
"""The content of a run's files, by their paths within its folder."""


def train_on_cluster(
    configs: Mapping[Path, TrainConfig],
    address: str | None,
    on_check: Callable[[list[Path], dict[Path, str]], None],
) -> dict[Path, str]:
    """Do as `train_all` does, on a cluster. Ray starts a run again if its node is lost."""
    ended: dict[Path, str] = {}
    with connected(address):
        running = {_submit(folder, config): folder for folder, config in configs.items()}
        try:
            while running:
                answers, _ = ray.wait(list(running), timeout=SECONDS_BETWEEN_CHECKS)
                for answer in answers:
                    folder = running.pop(answer)
                    ended[folder] = _bring_back(answer, folder)
                on_check(list(running.values()), ended)
        finally:
            for answer in running:
                ray.cancel(answer, force=True)
    return ended


def _submit(folder: Path, config: TrainConfig) -> Any:
    """Start a run as a task, and return the reference to its answer."""
    has_gpus = "GPU" in ray.cluster_resources()
    uses_gpu = config.device == "cuda" or (config.device == "auto" and has_gpus)
    needs = {"CPU": config.threads, "GPU": int(uses_gpu)}
    if not any(_has_room(node, needs) for node in ray.nodes()):
        wanted = " and ".join(f"{count} {kind}" for kind, count in needs.items() if count)
        raise ValueError(f"{folder} needs {wanted}, which no node of the cluster has")

    task: Any = ray.remote(_train)
    placed = task.options(num_cpus=needs["CPU"], num_gpus=needs["GPU"])
    return placed.remote(Driver.here(), config.threads, _read(folder))


def _has_room(node: Any, needs: dict[str, int]) -> bool:
    return node["Alive"] and all(node["Resources"].get(kind, 0) >= needs[kind] for kind in needs)


def _train(driver: Driver, threads: int, files: Files) -> tuple[str, Files]:
    """Finish a run on this node, and return the cause of any failure, and the run's files."""
    driver.join()
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(scratch)
        _write(folder.path, files)
        causes = train_all({folder.path: threads}, cores=threads, on_check=lambda *_: None)
        folder.config.unlink()  # The driver keeps its own.
        return causes[folder.path], _read(folder.path)


def _bring_back(answer: Any, folder: Path) -> str:
    """Write a task's files into the run's folder, and return the cause of any failure."""
    try:
        result: Any = ray.get(answer)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        return str(cause).partition("\n")[0]
    cause, files = result
    _write(folder, files)
    return cause


def _read(folder: Path) -> Files:
    paths = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Path, files: Files) -> None:
    # The results mark a run as finished, so they go last.
    for name in sorted(files, key=lambda name: folder / name == RunFolder(folder).results):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])
