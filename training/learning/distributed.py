"""Learning on several nodes, by torch's `DistributedDataParallel` (DDP).

The driver is the first learner, and has all the state. So it can go on alone when another learner
is lost, and a checkpoint knows nothing of the others.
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
START_SECONDS = 180  # After this, training begins, and the other learners join when they can.

MakeLearner = Callable[[Network], Any]

_INTERFACE_VARIABLE = "GLOO_SOCKET_IFNAME"

_log = logging.getLogger("fourfold")


class _Weights(nn.Module):
    """A module whose outputs are just its parameters, so that DDP can be handed any gradients."""

    def __init__(self, optimiser: Optimiser) -> None:
        super().__init__()
        self.weights = nn.ParameterList(optimiser.parameters.values())

    def forward(self) -> list[Tensor]:
        # They are flat because DDP warns of a gradient with other strides than its weights have.
        return [weights.reshape(-1) for weights in self.weights if weights.requires_grad]


def _init_process_group(store: Any, rank: int, size: int) -> None:
    """Join the other learners, on the network interface by which Ray reaches this node."""
    # Torch names a group by a count, which a failed attempt leaves raised. New learners count from
    # zero, and would wait for the driver under another name.
    dist.distributed_c10d._world.group_count = 0

    # By itself, gloo listens at the address of the host's name, which is often loopback.
    interface = None
    if _INTERFACE_VARIABLE not in os.environ:
        interface = _interface_of(ray.util.get_node_ip_address())
    if interface:
        os.environ[_INTERFACE_VARIABLE] = interface
    try:
        dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=PATIENCE)
    finally:
        if interface:
            del os.environ[_INTERFACE_VARIABLE]


def _interface_of(ip_address: str) -> str | None:
    """Return the name of the network interface that has this address, if any has."""
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == ip_address for address in addresses):
            return interface
    return None


class _Group:
    """This process's place among the learners. On joining, it takes all of the driver's weights."""

    _leave_latest: Any = None

    def __init__(self, optimiser: Optimiser, store: Any, rank: int, size: int) -> None:
        if _Group._leave_latest:
            _Group._leave_latest()  # Torch has one group at a time, and an earlier one may linger.
        _init_process_group(store, rank, size)
        self.leave = weakref.finalize(self, dist.destroy_process_group)
        _Group._leave_latest = self.leave

        self._optimiser = optimiser
        self._parallel = DistributedDataParallel(_Weights(optimiser), gradient_as_bucket_view=True)

    def average(self, gradients: Sequence[Gradients]) -> Sequence[Gradients]:
        """Sum the gradients of this learner's threads, and average that over all the learners."""
        self._parallel.zero_grad()
        totals = [total.reshape(-1) for total in self._optimiser.total(*gradients)]
        torch.autograd.backward(self._parallel(), totals)  # DDP exchanges them in this pass.
        averages = [weights.grad for weights in self._optimiser.trainable().values()]
        return [Gradients(dense=averages, sparse=[])]


class _Learner:
    """The Ray actor that holds a copy of the driver's learner."""

    def prepare(self, spec: NetworkSpec, make_learner: MakeLearner, trial: Arrays) -> bool:
        """Build the learner, and take a trial step to compile its kernels."""
        self._learner = make_learner(spec.build())
        self._learner.learn(partial(take_rows, trial), [np.arange(2)], 0, ThreadPool())
        return True

    def join(self, host: str, port: int, rank: int, size: int, optimiser_state: Arrays) -> None:
        """Take over the state of the driver's optimiser, and join its group."""
        optimiser = self._learner.optimiser
        optimiser.restore(optimiser_state)
        store = dist.TCPStore(host, port, timeout=PATIENCE)
        self._group = _Group(optimiser, store, rank, size)

    def learn(
        self, examples: Arrays, sizes: list[int], spent: float, buffers: dict[str, Tensor]
    ) -> None:
        """Take a step for each minibatch, of which `examples` holds this learner's parts."""
        for name, buffer in self._learner.network.named_buffers():
            buffer.copy_(buffers[name])
        minibatches = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        fetch = partial(take_rows, examples)
        with ThreadPool(min(self._learner.threads, available_cores())) as pool:
            self._learner.take_steps(fetch, minibatches, spent, pool, self._group.average)


class Replicas:
    """Copies of the driver's learner on other nodes, which each take a part of every minibatch.

    They join once all are ready. If one is lost, all are replaced. `size` counts the driver too.
    """

    def __init__(
        self, size: int, optimiser: Optimiser, make_learner: MakeLearner, trial: Arrays
    ) -> None:
        network = cast(Network, optimiser.network)
        if network.device.type != "cpu":
            raise ValueError("several learners need device=cpu: leave out learners")
        self._size = size
        self._optimiser = optimiser
        self._spec = NetworkSpec.of(network)
        self._make_learner = make_learner
        self._trial = trial
        self._start()
        ray.wait(self._ready, num_returns=len(self._ready), timeout=START_SECONDS)

    def learn(
        self,
        take_steps: Callable[..., dict[str, float]],
        fetch: Callable[[np.ndarray], Arrays],
        minibatches: Sequence[np.ndarray],
        spent: float,
        pool: ThreadPool,
    ) -> dict[str, float]:
        """Do as `Learner.learn` does, and return the losses of the driver's part."""
        is_divisible = min(map(len, minibatches)) >= self._size
        if not (is_divisible and (self._group or self._join())):
            return take_steps(fetch, minibatches, spent, pool) | {"learners": 1}

        split_minibatches = [np.array_split(rows, self._size) for rows in minibatches]
        drivers_parts, *others_parts = zip(*split_minibatches, strict=True)
        buffers = dict(self._optimiser.network.named_buffers())
        self._jobs = []
        for other, parts in zip(self._others, others_parts, strict=True):
            examples = fetch(np.concatenate(parts))
            sizes = [len(part) for part in parts]
            self._jobs.append(other.learn.remote(examples, sizes, spent, buffers))

        metrics = take_steps(fetch, drivers_parts, spent, pool, self._average)
        return metrics | {"learners": self._size if self._group else 1}

    def _start(self) -> None:
        """Start learners on the largest other nodes. Like the driver, they claim no CPU."""
        drivers_node = ray.get_runtime_context().get_node_id()

        def preference(node: dict[str, Any]) -> tuple[bool, float]:
            return node["NodeID"] == drivers_node, -node["Resources"].get("CPU", 0)

        nodes = sorted((node for node in ray.nodes() if node["Alive"]), key=preference)
        actor: Any = ray.remote(_Learner)
        self._others = []
        for node in itertools.islice(itertools.cycle(nodes), self._size - 1):
            placement = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            self._others.append(actor.options(num_cpus=0, scheduling_strategy=placement).remote())

        self._ready = [
            other.prepare.remote(self._spec, self._make_learner, self._trial)
            for other in self._others
        ]
        self._group: _Group | None = None
        self._jobs: list[Any] = []

    def _join(self) -> bool:
        """Form a group with the other learners if all are ready, and return whether that worked."""
        _, not_ready = ray.wait(self._ready, num_returns=len(self._ready), timeout=0)
        if not_ready:
            return False
        if not all(map(result_of, self._ready)):
            self._replace("it did not start")
            return False

        host = ray.util.get_node_ip_address()
        store = dist.TCPStore(host, 0, is_master=True, timeout=PATIENCE, wait_for_workers=False)
        for rank, other in enumerate(self._others, 1):
            other.join.remote(host, store.port, rank, self._size, self._optimiser.snapshot())
        try:
            self._group = _Group(self._optimiser, store, rank=0, size=self._size)
        except RuntimeError as error:
            self._replace(error)
        return self._group is not None

    def _average(self, gradients: Sequence[Gradients]) -> Sequence[Gradients]:
        """Average the gradients over the group, or leave them as they are once it has broken."""
        try:
            return self._group.average(gradients) if self._group else gradients
        except RuntimeError as error:
            self._replace(error)
            return gradients

    def _replace(self, cause: object) -> None:
        """End all the other learners, and start new ones."""
        ended_jobs = ray.wait(self._jobs, timeout=0)[0] if self._jobs else []
        for job in ended_jobs:
            with suppress(RuntimeError):  # The learners that are left fail as the driver has.
                result_of(job)  # This raises any error in the user's code.

        _log.warning("A learner is lost (%s). The driver learns alone until new ones start.", cause)
        if self._group:
            self._group.leave()
        for other in self._others:
            ray.kill(other)
        self._start()
