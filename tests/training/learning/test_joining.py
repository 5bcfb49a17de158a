"""How a learner joins the others. Ray and gloo are mocks, so no socket is opened."""

import os
from types import SimpleNamespace

import pytest
import torch.distributed

distributed = pytest.importorskip("fourfold.training.learning.distributed", reason="needs Ray")


@pytest.fixture
def attempts(monkeypatch):
    """The group's name and the network interface of each attempt to join, all of which fail."""
    made = []

    def fail(size, rank, ranks, backend, store, group_name, **_):
        made.append((group_name, os.environ.get("GLOO_SOCKET_IFNAME")))
        raise RuntimeError("timed out")

    interfaces = {
        "lo": [SimpleNamespace(address="127.0.0.1")],
        "eth1": [SimpleNamespace(address="192.0.2.7")],
    }
    c10d = torch.distributed.distributed_c10d
    monkeypatch.setattr(c10d, "_new_process_group_helper", fail)
    monkeypatch.setattr("psutil.net_if_addrs", lambda: interfaces)
    monkeypatch.setattr("ray.util.get_node_ip_address", lambda: "192.0.2.7")
    monkeypatch.delenv("GLOO_SOCKET_IFNAME", raising=False)
    return made


def fail_to_join():
    with pytest.raises(RuntimeError, match="timed out"):
        distributed._init_process_group(torch.distributed.Store(), 0, 2)


def test_after_a_failed_join_the_group_has_the_name_that_new_learners_expect(attempts):
    fail_to_join()
    fail_to_join()
    assert [name for name, _ in attempts] == ["0", "0"]


def test_gloo_listens_where_ray_does_unless_the_user_says_otherwise(attempts, monkeypatch):
    fail_to_join()
    assert "GLOO_SOCKET_IFNAME" not in os.environ
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "ib0")
    fail_to_join()
    assert [interface for _, interface in attempts] == ["eth1", "ib0"]
