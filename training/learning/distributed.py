"""Learning on several nodes, by torch's `DistributedDataParallel`.

The driver is the first learner, and has all the state. So it can go on alone when another is lost,
and a checkpoint knows nothing of them.
"""

import itertools
import logging
import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, cast

import numpy as np
import psutil
import ray
import torch
import torch.distributed
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ...agents.networks.base import Network
from ...core.storage import Arrays
from ...core.threads import ThreadPool, available_cores
from ..cluster.connection import NetworkSpec, result_of
from .optimiser import Gradients, Optimiser
from .replay import take_rows

dist: Any = torch.distributed

PATIENCE = timedelta(seconds=60)  # For a learner that neither answers nor hangs up.
START_SECONDS = 180  # Then training begins, and the others join when they can.

MakeLearner = Callable[[Network], Any]

_INTERFACE = "GLOO_SOCKET_IFNAME"

_log = logging.getLogger("fourfold")


class _Weights(nn.Module):
    def __init__(self, optimiser: Optimiser) -> None:
        super().__init__()
        self.weights = nn.ParameterList(optimiser.parameters.values())

    def forward(self) -> list[Tensor]:
        """Flat, since DDP warns of a gradient with other strides than its weights'."""
        return [each.reshape(-1) for each in self.weights if each.requires_grad]


def _init_process_group(store: Any, rank: int, size: int) -> None:
    """Join the other learners, on the network interface by which Ray reaches this node."""
    # Torch names a group by a count, which a failed attempt leaves raised. New learners count from
    # zero, and would wait for the driver under another name.
    dist.distributed_c10d._world.group_count = 0

    # By itself, gloo listens where the host's name resolves to, which is often loopback.
    interface = None if _INTERFACE in os.environ else _interface_of(ray.util.get_node_ip_address())
    if interface:
        os.environ[_INTERFACE] = interface
    try:
        dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=PATIENCE)
    finally:
        if interface:
            del os.environ[_INTERFACE]


def _interface_of(ip_address: str) -> str | None:
    """Return the name of the network interface that has this address, if any has."""
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == ip_address for address in addresses):
            return interface
    return None


class _Group:
    """This process's membership. To join is to take on the first learner's weights, frozen too."""

    _latest: Any = None

    def __init__(self, optimiser: Optimiser, store: Any, rank: int, size: int) -> None:
        if _Group._latest:
            _Group._latest()  # Torch has one group at a time, and an earlier run's may linger.
        _init_process_group(store, rank, size)
        _Group._latest = self.leave = weakref.finalize(self, dist.destroy_process_group)
        self._optimiser = optimiser
        self._parallel = DistributedDataParallel(_Weights(optimiser), gradient_as_bucket_view=True)

    def average(self, gradients: Sequence[Gradients]) -> Sequence[Gradients]:
        """DDP follows one backward pass, so it gets one with the sum of the threads' own."""
        self._parallel.zero_grad()
        totals = [each.reshape(-1) for each in self._optimiser.total(*gradients)]
        torch.autograd.backward(self._parallel(), totals)
        return [Gradients([each.grad for each in self._optimiser.trainable().values()], [])]


class _Learner:
    def prepare(self, spec: NetworkSpec, make: MakeLearner, trial: Sequence[np.ndarray]) -> bool:
        self._learner = make(spec.build())
        self._learner.learn(partial(take_rows, trial), [np.arange(2)], 0, ThreadPool())  # Compiles.
        return True

    def join(self, host: str, port: int, rank: int, size: int, moments: Arrays) -> None:
        optimiser = self._learner.optimiser
        optimiser.restore(moments)
        self._group = _Group(optimiser, dist.TCPStore(host, port, timeout=PATIENCE), rank, size)

    def learn(
        self, fields: Sequence[np.ndarray], sizes: list[int], spent: float, buffers: dict[str, Any]
    ) -> None:
        for name, own in self._learner.network.named_buffers():
            own.copy_(buffers[name])
        steps = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        with ThreadPool(min(self._learner.threads, available_cores())) as pool:
            fetch = partial(take_rows, fields)
            self._learner.take_steps(fetch, steps, spent, pool, self._group.average)


class Replicas:
    """Copies of the driver's learner on other nodes, which each take a part of every minibatch.

    They join once all are ready. If one is lost, all are replaced. `size` counts the driver.
    """

    def __init__(
        self, size: int, optimiser: Optimiser, make: MakeLearner, trial: Sequence[np.ndarray]
    ) -> None:
        if (network := cast(Network, optimiser.network)).device.type != "cpu":
            raise ValueError("several learners need device=cpu: leave out learners")
        self._size, self._optimiser = size, optimiser
        self._plan = NetworkSpec.of(network), make, trial
        self._start()
        ray.wait(self._ready, num_returns=len(self._ready), timeout=START_SECONDS)

    def learn(
        self,
        take_steps: Callable[..., dict[str, float]],
        fetch: Callable[[np.ndarray], Sequence[np.ndarray]],
        minibatches: Sequence[np.ndarray],
        spent: float,
        pool: ThreadPool,
    ) -> dict[str, float]:
        """As `Learner.learn`. The losses are those of the driver's part."""
        if min(map(len, minibatches)) < self._size or not (self._group or self._join()):
            return take_steps(fetch, minibatches, spent, pool) | {"learners": 1}
        own, *parts = zip(*(np.array_split(rows, self._size) for rows in minibatches), strict=True)
        shared = spent, dict(self._optimiser.network.named_buffers())
        self._jobs = [
            other.learn.remote(fetch(np.concatenate(steps)), [*map(len, steps)], *shared)
            for other, steps in zip(self._others, parts, strict=True)
        ]
        metrics = take_steps(fetch, own, spent, pool, self._average)
        return metrics | {"learners": self._size if self._group else 1}

    def _start(self) -> None:
        """On the largest other nodes. They claim no CPU, as the driver claims none."""
        own = ray.get_runtime_context().get_node_id()
        nodes = [node for node in ray.nodes() if node["Alive"]]
        nodes.sort(key=lambda node: (node["NodeID"] == own, -node["Resources"].get("CPU", 0)))
        actor: Any = ray.remote(_Learner)
        self._others = [
            actor.options(
                num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], True)
            ).remote()
            for node in itertools.islice(itertools.cycle(nodes), self._size - 1)
        ]
        self._ready = [other.prepare.remote(*self._plan) for other in self._others]
        self._group: _Group | None = None
        self._jobs: list[Any] = []

    def _join(self) -> bool:
        if ray.wait(self._ready, num_returns=len(self._ready), timeout=0)[1]:
            return False
        if not all(map(result_of, self._ready)):
            self._replace("it did not start")
            return False
        host, optimiser = ray.util.get_node_ip_address(), self._optimiser
        store = dist.TCPStore(host, 0, is_master=True, timeout=PATIENCE, wait_for_workers=False)
        for rank, other in enumerate(self._others, 1):
            other.join.remote(host, store.port, rank, self._size, optimiser.snapshot())
        try:
            self._group = _Group(optimiser, store, 0, self._size)
        except RuntimeError as error:
            self._replace(error)
        return self._group is not None

    def _average(self, gradients: Sequence[Gradients]) -> Sequence[Gradients]:
        try:
            return self._group.average(gradients) if self._group else gradients
        except RuntimeError as error:
            self._replace(error)
            return gradients

    def _replace(self, cause: object) -> None:
        for job in ray.wait(self._jobs, timeout=0)[0] if self._jobs else []:
            with suppress(RuntimeError):  # Those who are left fail as the driver has.
                result_of(job)
        _log.warning("A learner is lost (%s). The driver learns alone until new ones start.", cause)
        if self._group:
            self._group.leave()
        for other in self._others:
            ray.kill(other)
        self._start()
