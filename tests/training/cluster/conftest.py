"""A real Ray head and further nodes. `make test-cluster` runs these tests with only loopback."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster

PORT = 6380
ADDRESS = f"127.0.0.1:{PORT}"
SMALL = {"num_cpus": 1, "object_store_memory": 300_000_000, "node_ip_address": "127.0.0.1"}


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    listed = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
    if [line.split()[0] for line in listed.splitlines()] != ["lo"]:
        pytest.exit("As it starts, Ray contacts outside addresses: use make test-cluster", 1)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return found


def actors_on(node, title=b"ray::_Actor"):
    """The process ids of our actors among the workers that this node has started."""
    raylet, found = node.all_processes["raylet"][0].process.pid, []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_own = f"PPid:\t{raylet}\n" in (folder / "status").read_text("utf-8")
            if is_own and title in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


@pytest.fixture(scope="session")
def cluster():
    # A lost node is noticed within seconds, rather than a minute.
    watch = {"health_check_period_ms": 1000, "health_check_failure_threshold": 3}
    head = SMALL | {"gcs_server_port": PORT, "include_dashboard": False, "_system_config": watch}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    yield cluster
    cluster.shutdown()


@pytest.fixture
def add_node(cluster):
    yield lambda: cluster.add_node(**SMALL)
    for node in list(cluster.worker_nodes):
        cluster.remove_node(node)
