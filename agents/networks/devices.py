"""Where and how torch runs: devices, CUDA streams, threads and random states."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch

from ...core.checks import check_choice

Argument = TypeVar("Argument")
Result = TypeVar("Result")

CPU = torch.device("cpu")
MIN_PADDED_BATCH = 16


def resolve_device(name: str) -> str:
    """Return the device that "auto", "cpu", "cuda" or "mps" stands for on this machine."""
    is_available = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    name = check_choice("device", name, ("auto", *is_available))
    if name == "auto":
        return next(device for device in is_available if is_available[device]())
    if not is_available[name]():
        raise ValueError(f"device {name!r} is not available on this machine; try device=cpu")
    return name


def padded_size(device: torch.device, count: int) -> int:
    """Return the size to which a batch is padded: off the CPU, the next power of two.

    There, torch keeps a plan for each size of batch, so there must be few sizes.
    """
    if device.type == "cpu" or count == 0:
        return count
    return max(MIN_PADDED_BATCH, 1 << (count - 1).bit_length())


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """Return an array as a tensor on a device. A copy to CUDA does not wait for earlier work."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor if device.type == "cpu" else tensor.to(device)


def as_array(numbers: Any) -> np.ndarray:
    """Return a tensor on any device, or anything like an array, as a NumPy array."""
    if not isinstance(numbers, torch.Tensor):
        return np.asarray(numbers)
    if numbers.dtype == torch.bfloat16:  # NumPy has no such type.
        numbers = numbers.float()
    return numbers.numpy(force=True)


def on_own_stream(
    function: Callable[[Argument], Result], device: torch.device
) -> Callable[[Argument], Result]:
    """Wrap a function so that on CUDA it waits only for its own work, and not other threads'.

    So one thread's trees grow, and the learner learns, while another's batch is on the device.
    """
    if device.type != "cuda":
        return function
    stream = torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.default_stream(device))  # The weights may still be on their way.

    def call(argument: Argument) -> Result:
        with torch.cuda.stream(stream):
            return function(argument)

    return call


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Keep each torch operation on its caller's thread.

    Small batches gain more from our own threads, and torch's would hang a forked process.
    """
    threads = torch.get_num_threads()
    if threads == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded_torch(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed torch on the CPU and on `device`, and put its random state back afterwards."""
    backends = _backends(device)
    states = random_state(device)
    torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would seed every device.
    for accelerator in backends[1:]:
        accelerator.manual_seed(seed)
    try:
        yield
    finally:
        for backend, state in zip(backends, states, strict=True):
            backend.set_rng_state(state)


def random_state(device: torch.device) -> list[torch.Tensor]:
    """Return torch's random state on the CPU, and on `device` if that is another."""
    return [backend.get_rng_state() for backend in _backends(device)]


def _backends(device: torch.device) -> list[Any]:
    """Return the modules of torch that hold the random states of the CPU and of a device."""
    if device.type in ("cuda", "mps"):
        return [torch, getattr(torch, device.type)]
    return [torch]


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Treat tiny numbers as zero on this thread.

    The gradients of unlikely moves, and Adam's moments for rare patterns, get small enough to send
    the processor down a very slow path.
    """
    was_flushing = sys.float_info.min / 2 == 0  # Torch has no call that tells.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
