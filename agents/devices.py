"""Where torch runs, and on how many threads."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def resolve_device(name: str) -> str:
    """The device that "auto", "cpu", "cuda" or "mps" stands for on this machine."""
    present = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        return next(device for device, is_present in present.items() if is_present())
    if not present[name]():
        raise ValueError(f"device {name!r} is not available on this machine; try device=cpu")
    return name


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
