"""Finding the networks in a folder that may mix model files, runs and experiments."""

from pathlib import Path

from ..core.storage import CHECKPOINTS_NAME, CONFIG_NAME, INPUTS_NAME, METRICS_NAME, MODEL_NAME

# Beside its model, a run keeps earlier forms of its network, and copies of its opponents.
_SUBFOLDERS_OF_A_RUN = (CHECKPOINTS_NAME, INPUTS_NAME)


def networks_in(folder: Path) -> list[Path]:
    """Return a path for each network in a folder, at any depth, in sorted order.

    A run is one network, and its path is its folder. Hidden files and folders are left out.
    """
    if _is_run(folder):
        return [folder]
    return _search(folder, visited=set())


def _search(folder: Path, visited: set[Path]) -> list[Path]:
    """Return the networks in a folder, unless a link has led to that folder before."""
    if folder.resolve() in visited:
        return []
    visited.add(folder.resolve())

    is_run = _is_run(folder)
    model = folder / MODEL_NAME
    skipped = _SUBFOLDERS_OF_A_RUN if is_run or model.exists() else ()

    networks = []
    # A run that has lost its model is listed all the same, so that loading it reports the loss.
    if is_run and (model.exists() or any(folder.glob(f"{CHECKPOINTS_NAME}/*.safetensors"))):
        networks.append(folder)
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in skipped:
            continue
        if path.is_dir():
            networks += _search(path, visited)
        elif path.suffix.lower() == ".safetensors" and not is_run:
            networks.append(path)
    return [folder] if networks == [model] else networks


def _is_run(folder: Path) -> bool:
    """Return whether training wrote this folder. A file called `model.safetensors` is no proof."""
    has_output = any((folder / name).exists() for name in (METRICS_NAME, *_SUBFOLDERS_OF_A_RUN))
    return has_output and (folder / CONFIG_NAME).is_file()
