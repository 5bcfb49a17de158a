"""Starting a local Ray or joining a cluster, and checking that its nodes can do our work."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from typing import Any, NamedTuple, Self

import ray
import ray.exceptions
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ...agents.networks.base import Network
from ...agents.networks.build import build_network
from ...agents.networks.config import NetworkConfig
from ...core.import_paths import allow_code, allowed_code, users_sources
from ...envs import get_game
from ...envs.registry import portable_name

PATIENCE_SECONDS = 20  # For the cluster to answer, and again for its nodes.


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Join the cluster at `address`, or start a local Ray, and send it the user's named code.

    A connection that the caller has already made is used instead, and left open.
    """
    if ray.is_initialized():
        _check_nodes()
        yield
        return
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if sources := users_sources():
        options["runtime_env"] = {"py_modules": sources}
    try:
        if address is None:
            ray.init("local", include_dashboard=False, **options)
        else:
            _require_answer(address)
            try:
                ray.init(address, **options)
            except (ConnectionError, RuntimeError) as error:
                raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from None
        _check_nodes()
        yield
    finally:
        ray.shutdown()


def _require_answer(address: str) -> None:
    """Try the address from another process, since `ray.init` would go on trying for minutes."""
    command = [sys.executable, "-P", "-c", "import ray, sys; ray.init(sys.argv[1])", address]
    try:
        subprocess.run(command, timeout=PATIENCE_SECONDS, capture_output=True, check=False)
    except subprocess.TimeoutExpired:
        raise ValueError(
            f"no Ray cluster answers at {address}: start one with ray start --head, or leave out "
            "ray_address to use this machine"
        ) from None


def _check_nodes() -> None:
    """Refuse a cluster in which a node lacks this version of Fourfold."""

    # A nested function travels whole, so it also runs where Fourfold is missing.
    def installed_version() -> str | None:
        return next((found.version for found in metadata.distributions(name="fourfold")), None)

    task: Any = ray.remote(installed_version)
    addresses = {}
    for node in ray.nodes():
        if node["Alive"] and node["Resources"].get("CPU"):
            on_that_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            answer = task.options(num_cpus=0, scheduling_strategy=on_that_node).remote()
            addresses[answer] = node["NodeManagerAddress"]

    # A node that is slow or has just gone is no error: its workers check again as they start.
    answers, _ = ray.wait(list(addresses), num_returns=len(addresses), timeout=PATIENCE_SECONDS)
    for answer in answers:
        with suppress(ray.exceptions.RayError):
            _require_version(ray.get(answer), metadata.version("fourfold"), addresses[answer])


def _require_version(node_version: Any, driver_version: str, node: str) -> None:
    if node_version != driver_version:
        installed = f"Fourfold {node_version}" if node_version else "no Fourfold"
        raise ValueError(
            f"the Ray node {node} has {installed}, but the driver has {driver_version}: install "
            "the same version on every node"
        )


class Driver(NamedTuple):
    """What a process on another node takes over from the one that it works for."""

    version: str
    allowed_code: list[str]

    @classmethod
    def here(cls) -> Self:
        """Describe this process as the driver."""
        return cls(metadata.version("fourfold"), allowed_code())

    def join(self) -> None:
        """Set this process up to work for the driver. Its node may have joined after the check."""
        _require_version(metadata.version("fourfold"), self.version, ray.util.get_node_ip_address())
        torch.set_num_threads(1)
        for name in self.allowed_code:
            allow_code(name)


class NetworkSpec(NamedTuple):
    """What another node needs to build the driver's network, with any weights."""

    driver: Driver
    game: str
    config: NetworkConfig
    reward: str
    seed: int

    @classmethod
    def of(cls, network: Network) -> Self:
        """Describe one of the driver's networks."""
        return cls(
            driver=Driver.here(),
            game=portable_name(network.game),
            config=network.config,
            reward=network.reward,
            seed=network.provenance.seed,
        )

    def build(self) -> Network:
        """Build the network in this process, with fresh weights."""
        self.driver.join()
        return build_network(get_game(self.game), self.config, self.seed).playing_for(self.reward)


def result_of(answer: Any) -> Any:
    """Return a task's result, or None if it was lost with its node.

    An error of Fourfold's own is raised as it was on that node.
    """
    try:
        return ray.get(answer)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ValueError | FloatingPointError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError:
        return None
