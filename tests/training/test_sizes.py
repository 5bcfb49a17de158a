"""How `threads` and the sizes that follow from it are chosen."""

import os

import pytest

from fourfold.training import load_config, train
from fourfold.training.config_files import dump_config
from fourfold.training.runs.memory import with_threads_that_fit

GAME = "connect_four"


def sizes(source=GAME, **settings):
    config = load_config(source, settings)
    learner = config.learner
    return config.selfplay.games, learner.batch_size, learner.buffer_size, learner.learning_rate


@pytest.fixture
def machine(monkeypatch):
    """A function that sets the cores, the quota and the gigabytes of memory."""

    def set_up(cores, quota=999, gigabytes=1000):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
        monkeypatch.setattr("fourfold.core.threads.cores_in_quota", lambda _: quota)
        monkeypatch.setattr("fourfold.training.sizes.available_memory", lambda: gigabytes * 1e9)
        monkeypatch.setattr("fourfold.training.runs.memory.total_memory", lambda: gigabytes * 1e9)

    return set_up


def test_the_default_is_every_core_that_the_quota_allows(machine):
    for quota, threads in ((999, 48), (6, 6)):
        machine(48, quota)
        assert load_config(GAME).threads == threads


def test_with_little_memory_the_default_takes_fewer_and_says_so(machine, caplog):
    machine(48, gigabytes=1.7)
    assert sizes() == sizes(threads=4)
    assert caplog.text.count("so this run takes threads=4") == 1


def test_a_large_network_lowers_the_default_and_refuses_a_given_number(machine, caplog, tmp_path):
    machine(8, gigabytes=4)
    large = {"network.kind": "mlp", "network.width": 1024, "network.blocks": 8}
    assert with_threads_that_fit(load_config(GAME, large)).threads < 8
    assert "too small for a worker on each of the 8 cores" in caplog.text
    with pytest.raises(ValueError, match=r"threads=20 would take .* give threads=\d or fewer"):
        train(load_config(GAME, large | {"threads": 20}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_shipped_sizes_grow_with_the_workers():
    assert sizes(threads=1) == (1024, 1024, 40_000, 0.005)
    assert sizes(threads=2) == (2048, 2048, 57_000, 0.00707)
    assert sizes(threads=6) == (4096, 4096, 80_000, 0.01)
    assert sizes("four_by_four_duel", threads=4) == sizes("four_by_four:duel", threads=4)
    assert sizes("four_by_four_duel", threads=4)[:2] == (1536, 3072)


def test_a_recipe_that_names_its_threads_keeps_its_sizes():
    assert sizes("connect_four_pretrained") == sizes("connect_four_pretrained", threads=1)


def test_given_sizes_are_totals_and_keep_the_others_in_proportion():
    assert sizes(threads=16, learner={"learning_rate": 0.1})[1::2] == (9216, 0.1)
    assert sizes(threads=16, learner={"batch_size": 4096}) == sizes(threads=6)
    assert sizes(threads=16, selfplay={"games": 100}) == (100, *sizes(threads=1)[1:])


@pytest.mark.parametrize(
    "settings", [{"backend": "ray"}, {"device": "cuda"}, {"algorithm": "python:a:B"}]
)
def test_sizes_stay_where_one_process_learns(settings):
    assert sizes(threads=8, **settings) == sizes(threads=1, **settings)


@pytest.mark.parametrize(
    "source", [GAME, "connect_four_ppo", "connect_four_deeper", "four_by_four:teams"]
)
def test_sizes_stay_within_their_limits_and_a_stored_config_keeps_them(source, tmp_path):
    config = load_config(source, {"threads": 256})
    (tmp_path / "stored.toml").write_text(dump_config(config))
    assert sizes(tmp_path / "stored.toml", threads=3) == sizes(source, threads=256)


def test_a_stored_config_with_several_learners_opens(tmp_path, caplog):
    (tmp_path / "old.toml").write_text('game = "connect_four"\nbackend = "ray"\nlearners = 3')
    assert load_config(tmp_path / "old.toml").backend == "ray"
    assert "learners has no effect any more" in caplog.text
