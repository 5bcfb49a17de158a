"""Where torch runs, and on how many threads."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch

from ...core.checks import check_choice

Item = TypeVar("Item")
Result = TypeVar("Result")

CPU = torch.device("cpu")


def resolve_device(name: str) -> str:
    """The device that "auto", "cpu", "cuda" or "mps" stands for on this machine."""
    present = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if (name := check_choice("device", name, ("auto", *present))) == "auto":
        return next(device for device, is_present in present.items() if is_present())
    if not present[name]():
        raise ValueError(f"device {name!r} is not available on this machine; try device=cpu")
    return name


def padded_size(device: torch.device, count: int) -> int:
    """Off the CPU, torch keeps a plan for each size of batch, so there must be few sizes."""
    return count if device.type == "cpu" or not count else max(16, 1 << (count - 1).bit_length())


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """With CUDA, the copy does not wait for the device's earlier work."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor if device.type == "cpu" else tensor.to(device)


def as_array(values: Any) -> np.ndarray:
    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)


def on_own_stream(
    function: Callable[[Item], Result], device: torch.device
) -> Callable[[Item], Result]:
    """With CUDA, `function` waits only for its own work, not for that of other threads.

    So one thread's trees grow, and the learner learns, while another's batch is on the device.
    """
    if device.type != "cuda":
        return function
    stream = torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.default_stream(device))  # The weights may still be on their way.

    def call(item: Item) -> Result:
        with torch.cuda.stream(stream):
            return function(item)

    return call


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Keep each torch operation on its caller's thread.

    Small batches gain more from our own threads, and torch's would hang a forked process.
    """
    if (before := torch.get_num_threads()) == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded_torch(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Torch's random state on the CPU and on `device` follows from `seed`, and is then put back."""
    generators, before = _generators(device), random_state(device)
    torch.default_generator.manual_seed(seed)
    for each in generators[1:]:
        each.manual_seed(seed)
    try:
        yield
    finally:
        for each, state in zip(generators, before, strict=True):
            each.set_rng_state(state)


def random_state(device: torch.device) -> list[torch.Tensor]:
    return [each.get_rng_state() for each in _generators(device)]


def _generators(device: torch.device) -> list[Any]:
    return [torch, getattr(torch, device.type)] if device.type in ("cuda", "mps") else [torch]


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Treat tiny numbers as zero on this thread.

    The gradients of unlikely moves, and Adam's moments for rare patterns, get small enough to send
    the processor down a very slow path.
    """
    before = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)
