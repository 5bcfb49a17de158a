"""Run folders: what they hold, and how runs stop and go on."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
import tomllib

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fourfold.agents.networks.model_file import load_model, weights_of
from fourfold.training import load_config, resume, train
from fourfold.training.alphazero import AlphaZero
from fourfold.training.runs.folder import RunFolder

from ...helpers import FIXTURES, TINY
from ...reference import GAMES


def tiny(name="connect_four", **changes):
    return load_config(name, TINY | changes)


# PPO with every kind of opponent, so that all of its state is in play.
PPO = {
    "algorithm": "ppo",
    "opponents.pool": 2,
    "opponents.fixed": 1,
    "opponents.agents": ["minimax:1"],
    "opponents.snapshot_every": 2,
    "opponents.pool_size": 2,
    "opponents.weighting": "losses",
    "learner.batch_size": 256,
}
both_algorithms = pytest.mark.parametrize("changes", [{}, PPO], ids=["alphazero", "ppo"])


def same_weights(first, second):
    first, second = weights_of(load_model(first)), weights_of(load_model(second))
    return all(np.array_equal(first[name], second[name]) for name in first)


def iterations_logged(folder):
    return [line["iteration"] for line in RunFolder(folder).read_metrics()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt_at(iteration):
    return lambda metrics: metrics["iteration"] == iteration and signal.raise_signal(signal.SIGINT)


@both_algorithms
@pytest.mark.parametrize("name", GAMES)
def test_a_run_writes_its_folder(name, changes, tmp_path):
    run = train(tiny(name, **changes), tmp_path / "<run>")
    assert (run.iterations, iterations_logged(run)) == (4, [1, 2, 3, 4])
    assert [match.agent for match in run.results] == ["network", "network@2"]
    assert load_model(run.model).game.name == name
    assert load_config(run.folder / "config.toml") == run.config
    assert "torch" in tomllib.loads((run.folder / "config.toml").read_text())["versions"]
    assert "<h1>&lt;run&gt;</h1>" in (run.folder / "report.html").read_text()

    last = RunFolder(run).read_metrics()[-1]
    assert 0 <= last["score"] <= 1
    assert ("mistake_rate" in last) == (name == "connect_four")
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    assert events.Scalars("value_loss")[-1].value == pytest.approx(last["value_loss"])


@pytest.mark.parametrize("kind", ["mlp", "resnet"])
def test_other_networks_train(kind, tmp_path):
    config = train(tiny(**{"network.kind": kind}), tmp_path).config
    algorithm, random = AlphaZero(config, load_model(tmp_path)), np.random.default_rng(0)
    algorithm.iterate(0, 0)
    first, _, last = (algorithm.learner.learn(algorithm.buffer, n, 0, random) for n in (5, 150, 5))
    assert last["policy_loss"] < first["policy_loss"]
    assert last["value_loss"] < first["value_loss"]


def test_a_budget_in_minutes_ends_with_the_first_iteration_past_it(tmp_path):
    settings = {key: value for key, value in TINY.items() if key != "iterations"}
    run = train(load_config("connect_four", settings | {"minutes": 0.01}), tmp_path)
    assert run.seconds >= 0.6
    assert all(line["seconds"] < 0.6 for line in RunFolder(run).read_metrics()[:-1])


@both_algorithms
@pytest.mark.parametrize("name", ["connect_four", "four_by_four:good_neighbour"])
def test_an_interrupted_run_ends_with_the_same_weights(name, changes, tmp_path):
    config = tiny(name, iterations=7, **changes)
    straight = train(config, tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "stopped", callback=interrupt_at(4))
    assert not same_weights(straight, tmp_path / "stopped")
    assert same_weights(straight, resume(tmp_path / "stopped"))
    assert iterations_logged(tmp_path / "stopped") == list(range(1, 8))
    assert not same_weights(
        straight, train(tiny(name, iterations=7, seed=1, **changes), tmp_path / "other")
    )


@pytest.mark.parametrize(
    ("ending", "changes"),
    [(signal.SIGINT, {}), (signal.SIGTERM, PPO)]
    + [(ending, changes) for ending in (signal.SIGKILL, "full disk") for changes in ({}, PPO)],
)
def test_a_real_process_that_is_cut_short_loses_nothing(ending, changes, tmp_path):
    folder, saves_itself = tmp_path / "cut", ending in (signal.SIGINT, signal.SIGTERM)
    # Saving all the time makes it likely that a kill lands in the middle of a write.
    settings = TINY | changes | {"iterations": 10**6, "checkpoint_seconds": 600 * saves_itself}
    words = [f"{key}={value!r}" for key, value in settings.items()]
    command = [
        sys.executable,
        "-m",
        "fourfold.cli",
        "train",
        "four_by_four",
        *words,
        "--out",
        folder,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while len(iterations_logged(folder)) < 3:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            with pytest.raises(ValueError, match="another process is training"):
                resume(folder)
            if ending != "full disk":
                process.send_signal(ending)
            elif (
                sys.platform == "linux"
            ):  # A limit on the size of files fails writes in the same way.
                room = (folder / "metrics.jsonl").stat().st_size + 5000
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
            else:
                pytest.skip("only Linux can limit a process that is running")
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()

    done = len(iterations_logged(folder))
    if ending != signal.SIGKILL:
        assert process.returncode == (130 if saves_itself else 2)
        assert f"fourfold train --resume {folder}" in errors
    if saves_itself:
        assert "Traceback" not in errors
        assert RunFolder(folder).checkpoints.read()[0].iteration == done
    stop = interrupt_at(done + 2)
    with pytest.raises(KeyboardInterrupt):
        resume(folder, callback=stop)
    with pytest.raises(KeyboardInterrupt):
        train(load_config("four_by_four", settings), tmp_path / "straight", callback=stop)
    assert iterations_logged(folder) == list(range(1, done + 3))
    assert same_weights(folder, tmp_path / "straight")
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("games")
    assert [event.step for event in events] == list(range(1, done + 3))


def test_a_finished_run_says_so_until_its_budget_grows(tmp_path, capsys):
    run = train(tiny(), tmp_path)
    model = run.model.read_bytes()
    assert resume(tmp_path) == run
    assert "already finished" in capsys.readouterr().err
    assert run.model.read_bytes() == model
    assert resume(tmp_path, {"iterations": 6, "threads": 1}).iterations == 6
    assert load_config(tmp_path / "config.toml").iterations == 6


def test_a_run_without_a_checkpoint_starts_again(tmp_path):
    run = train(tiny(), tmp_path / "first")
    copy = shutil.copytree(run, tmp_path / "second")
    shutil.rmtree(copy / "checkpoints")
    assert same_weights(run, resume(copy))
    assert iterations_logged(copy) == [1, 2, 3, 4]


def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, caplog):
    run = train(tiny(checkpoint_seconds=0), tmp_path / "whole")
    copy = shutil.copytree(run, tmp_path / "damaged")
    *_, older, newer = sorted((copy / "checkpoints").iterdir())
    newer.write_bytes(newer.read_bytes()[:-1])
    assert same_weights(run, resume(copy))
    assert "Trying the checkpoint before it" in caplog.text
    assert iterations_logged(copy) == [1, 2, 3, 4]

    for path in (older, newer):
        path.write_bytes(b"")
    with pytest.raises(ValueError, match="no whole checkpoint"):
        resume(copy)


def test_old_checkpoints_shrink_to_a_few_networks_spread_over_the_run(tmp_path):
    run = train(tiny(iterations=30, checkpoint_seconds=0), tmp_path / "long")
    paths = sorted((run.folder / "checkpoints").iterdir())
    iterations = [int(path.name.removeprefix("iteration-").partition(".")[0]) for path in paths]
    assert (len(paths), iterations[0], iterations[-2:]) == (8, 1, [29, 30])
    assert np.diff(iterations).max() <= 10
    assert [".model." in path.name for path in paths] == [True] * 6 + [False] * 2
    assert same_weights(paths[-1], run)
    assert same_weights(paths[0], train(tiny(iterations=1), tmp_path / "short"))


@both_algorithms
def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(changes, tmp_path, monkeypatch):
    def poison(metrics):
        if metrics["iteration"] == 3:
            monkeypatch.setattr(torch.Tensor, "square", lambda tensor: tensor * np.nan)

    with pytest.raises(FloatingPointError, match="no longer finite"):
        train(tiny(checkpoint_seconds=0, **changes), tmp_path, callback=poison)
    monkeypatch.undo()
    load_model(tmp_path)  # Refuses weights that are not finite.
    assert RunFolder(tmp_path).checkpoints.read()[0].iteration == 3
    assert resume(tmp_path).iterations == 4


@pytest.mark.parametrize(
    "change",
    [{"game": "four_by_four:teams"}, {"network.width": 16}, {"seed": 1}, {"algorithm": "ppo"}],
)
def test_fixed_keys_are_refused_and_the_run_is_untouched(change, tmp_path):
    train(tiny("four_by_four"), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"{next(iter(change))} cannot change"):
        resume(tmp_path, change | {"iterations": 9})
    assert contents(tmp_path) == before


def test_nothing_is_ever_overwritten(tmp_path):
    (tmp_path / ".notes").write_text("mine")
    for out, message in ((tmp_path, "not empty"), (tmp_path / ".notes", "is a file")):
        with pytest.raises(ValueError, match=message):
            train(tiny(), out)
    assert contents(tmp_path) == {tmp_path / ".notes": b"mine"}


@pytest.mark.parametrize("name", ["run_v1", "ppo_run_v1"])
def test_a_stored_run_opens_whole_and_goes_on(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "run")
    stored = json.loads((folder / "results.json").read_text())["matches"]
    assert [match.score for match in resume(folder).results] == [each["score"] for each in stored]
    before = RunFolder(folder).read_metrics()
    resume(folder, {"iterations": len(before) + 1})
    *kept, new = RunFolder(folder).read_metrics()
    assert kept == before
    assert new.get("buffer_size") == before[-1].get("buffer_size")
    assert new["games"] > before[-1]["games"]
