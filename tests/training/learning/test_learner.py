"""Learning on several threads, and the steps of a pattern table."""

import os
import threading

import numpy as np
import pytest
import torch

from fourfold.agents import load_model, make_network
from fourfold.core.threads import ThreadPool
from fourfold.training import Optimiser, alphazero, load_config, resume, train
from fourfold.training.runs.preparation import prepare

from ...helpers import TINY, random_positions
from ..helpers import learner_and_examples

GAME = "connect_four"
SHARED = TINY | {"threads": 4, "learner.batch_size": 2400, "evaluation.final_games": 0}


def weights(network):
    return torch.cat([each.detach().ravel() for each in network.parameters()])


def small_network():
    return make_network(GAME, width=8, blocks=1, seed=0)


def squared_outputs(network, seed):
    logits, values = network.predict(random_positions(GAME, 50, seed))
    return (logits - 1).square().mean() + values.square().mean()


@pytest.mark.parametrize("penalty", [0, 0.1], ids=["by row", "dense too"])
def test_steps_equal_torchs_adamw_and_the_tables_formula(penalty):
    ours, plain = small_network(), small_network()
    config = load_config(GAME, {"learner.weight_decay": 0.5}).learner
    optimiser, rate, squares = Optimiser(ours, config), config.learning_rate, 0
    others = [each for each in plain.parameters() if each is not plain.table]
    adam = torch.optim.AdamW(others, rate, weight_decay=0.5)

    def loss(network, step):
        direct = penalty * network.table.square().sum() if penalty else 0
        return squared_outputs(network, step) + direct

    for step in range(1, 6):
        optimiser.minimise(loss(ours, step))
        plain.zero_grad()
        loss(plain, step).backward()
        adam.step()
        squares = 0.999 * squares + 0.001 * plain.table.grad.square().mean(dim=1, keepdim=True)
        change = plain.table.grad / ((squares / (1 - 0.999**step)).sqrt() + 1e-8)
        plain.table.data = (plain.table.data - rate * change) * (1 - 0.5 * rate)
    assert torch.allclose(weights(ours), weights(plain), atol=2e-5)
    assert not ours.table[0].any()


def test_the_first_releases_moments_of_a_table_are_taken_over():
    network = small_network()
    adam = torch.optim.AdamW(network.parameters())
    squared_outputs(network, 0).backward()
    adam.step()
    stored = {
        f"optimiser/{index}/{name}": moment.numpy()
        for index, moments in adam.state_dict()["state"].items()
        for name, moment in moments.items()
    }
    optimiser = Optimiser(network, load_config(GAME).learner)
    optimiser.restore(stored)
    stored["optimiser/0/exp_avg_sq"] = stored["optimiser/0/exp_avg_sq"].mean(axis=1, keepdims=True)
    del stored["optimiser/0/exp_avg"]
    names, found = [name for name, _ in network.named_parameters()], optimiser.snapshot()
    assert len(found) == len(stored)
    for key, moment in stored.items():
        _, index, kind = key.split("/")
        assert np.allclose(
            found[f"optimiser/{names[int(index)]}:{kind}"], moment, rtol=1e-5, atol=0
        )


def test_shares_of_a_batch_add_up_to_it():
    outcomes, count = [], 301
    for threads in (1, 4):
        config = load_config(GAME, SHARED | {"threads": threads})
        learner, fetch = learner_and_examples(small_network(), config, count)
        with ThreadPool(threads) as pool:
            metrics = learner.learn(fetch, [np.arange(count)] * 3, 0, pool)
        outcomes.append((learner.threads, metrics, weights(learner.network)))
    (one, alone, expected), (several, shared, found) = outcomes
    assert (one, several) == (1, 4)
    assert shared == pytest.approx(alone, rel=1e-4)
    assert torch.allclose(found, expected, atol=1e-4)


def noisy_loss(logits, values, batch):
    return alphazero.loss(logits + torch.randn_like(logits), values, batch)


@pytest.mark.parametrize(
    "changes", [{}, {"learner.loss": f"python:{__name__}:noisy_loss"}], ids=["shared", "random"]
)
def test_a_run_on_many_threads_repeats_across_a_resume(changes, tmp_path):
    def stop(metrics):
        if metrics["iteration"] == 3:
            raise KeyboardInterrupt

    config = load_config(GAME, SHARED | changes | {"iterations": 6, "learner.reuse": 30})
    straight = train(config, tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "stopped", callback=stop)
    resumed = resume(tmp_path / "stopped")
    assert torch.equal(weights(load_model(straight)), weights(load_model(resumed)))


def test_a_pool_works_side_by_side_and_never_waits_for_a_busy_helper():
    meeting, released = threading.Barrier(3, timeout=30), threading.Event()
    with ThreadPool(3) as pool:
        assert sorted(pool.map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]
        busy = [pool.submit(released.wait, 30) for _ in range(2)]
        assert pool.map(lambda item: item**2, range(5)) == [0, 1, 4, 9, 16]
        assert not any(each.done() for each in busy)
        released.set()
        with pytest.raises(ZeroDivisionError):
            pool.map(lambda item: 1 / item, [2, 1, 0])
        assert sorted(pool.map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]
        assert pool.map(str, []) == []


def test_the_default_is_every_core(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(48), raising=False)
    for quota, threads in ((999, 48), (6, 6)):
        monkeypatch.setattr("fourfold.core.threads.cores_in_quota", lambda _, quota=quota: quota)
        assert load_config(GAME).threads == threads


@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
def test_following_the_advice_gives_more_threads_work_in_as_many_steps(algorithm):
    def made(**settings):
        return prepare(load_config(GAME, {"algorithm": algorithm} | settings))[1]

    before = made(threads=16)
    after = made(threads=16, **before.advice)
    assert made(threads=2).advice == after.advice == {}
    assert after.learner.threads > before.learner.threads
    assert len(after.collector._shards) >= len(before.collector._shards)
    growth = after.config.learner.batch_size / before.config.learner.batch_size
    assert after.config.selfplay.games / before.config.selfplay.games == growth


def test_a_run_starts_with_the_advice(tmp_path, capsys):
    train(load_config(GAME, TINY | {"threads": 16, "iterations": 1}), tmp_path)
    assert "learner.batch_size=" in capsys.readouterr().err
