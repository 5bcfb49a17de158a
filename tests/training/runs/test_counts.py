"""The totals that a run logs, and the steps that follow from them."""

import shutil

import numpy as np
import pytest

from fourfold.envs import get_game
from fourfold.training import load_config, read_metrics, resume, train
from fourfold.training.config_files import validate
from fourfold.training.migrations.checkpoints import count_simulations
from fourfold.training.runs.folder import RunFolder
from fourfold.training.runs.preparation import prepare

from ...helpers import FIXTURES, TINY
from .test_runs import steps_taken

QUIET = TINY | {"network.kind": "mlp", "evaluation.games": 0, "evaluation.final_games": 0}


def test_alphazero_counts_and_reuses_only_the_learners_own_moves(tmp_path):
    settings = {"iterations": 12, "learner.batch_size": 8, "learner.buffer_size": 10_000}
    settings |= {"opponents.current": 0, "opponents.fixed": 1, "opponents.agents": ["random"]}
    lines = read_metrics(train(load_config("connect_four", QUIET | settings), tmp_path))
    unfinished = lines[-1]["positions"] - lines[-1]["buffer_size"]
    assert 0 <= unfinished <= 21 * TINY["selfplay.games"]
    # An iteration learns from as many positions as the one before it played.
    learned = 8 * max(steps_taken(tmp_path))
    assert learned == pytest.approx(lines[-2]["positions"], rel=0.1)


def test_the_total_of_simulations_goes_on_across_a_resume(tmp_path):
    train(load_config("connect_four", QUIET | {"iterations": 2}), tmp_path / "stopped")
    lines = read_metrics(resume(tmp_path / "stopped", {"iterations": 4}))
    for count, line in enumerate(lines, 1):
        assert line["simulations"] == count_simulations(lines[:count])
        assert line["positions"] < line["simulations"] <= 4 * line["positions"]


def test_a_checkpoint_without_the_total_takes_it_from_the_metrics(tmp_path):
    folder = shutil.copytree(FIXTURES / "run_v2", tmp_path / "run")
    *old, new = read_metrics(resume(folder, {"iterations": 4, "evaluation.final_games": 0}))
    assert new["simulations"] == count_simulations([*old, new]) > count_simulations(old) > 0


def test_an_algorithm_without_search_logs_no_simulations(tmp_path):
    run = train(load_config("connect_four", QUIET | {"algorithm": "ppo"}), tmp_path)
    assert "simulations" not in read_metrics(resume(run, {"iterations": 5}))[-1]


def test_a_checkpoint_of_version_4_opens_whole_and_goes_on(tmp_path):
    folder = RunFolder(shutil.copytree(FIXTURES / "run_v4", tmp_path / "run"))
    checkpoint = folder.read_checkpoint()
    stored = checkpoint.snapshot(get_game("connect_four"))
    restored = prepare(validate(checkpoint.settings), checkpoint)[1].snapshot()
    assert "learner/optimiser/layers.0.weight:momentum" in stored
    assert all(
        np.array_equal(restored[name], stored[name]) for name in stored.keys() - {"pool/settings"}
    )

    *_, old, new = read_metrics(resume(folder.path, {"iterations": 4}))
    assert new["simulations"] > old["simulations"] == checkpoint.progress.simulations
