"""Users' own networks, starting models and callbacks."""

import sys

import numpy as np
import pytest
from torch import nn

from fourfold.agents import load_model
from fourfold.agents.networks.model_file import weights_of
from fourfold.cli.main import run
from fourfold.core import import_paths
from fourfold.training import load_config, resume, train

from ...helpers import TINY, run_python

OWN = f"python:{__name__}:Normalised"


class Normalised(nn.Module):
    def __init__(self, game, config):
        super().__init__()
        self.sizes = [game.actions, game.seats]
        self.unused = nn.Linear(1, 1)
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(game.observation_high.size, config.width),
            nn.BatchNorm1d(config.width),
            nn.Linear(config.width, sum(self.sizes)),
        )

    def forward(self, boards):
        return self.layers(boards).split(self.sizes, dim=1)


class ThreeValues(Normalised):
    def forward(self, boards):
        logits, values = super().forward(boards)
        return logits, values[:, [0, 1, 0]]


@pytest.fixture(autouse=True)
def _nothing_allowed(monkeypatch):
    monkeypatch.setattr(import_paths, "_allowed", set())


@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
def test_a_users_network_trains_resumes_and_loads_only_when_allowed(algorithm, tmp_path, capsys):
    train(
        load_config("connect_four", TINY | {"network.kind": OWN, "algorithm": algorithm}), tmp_path
    )
    before = weights_of(load_model(tmp_path))
    after = weights_of(load_model(resume(tmp_path, {"iterations": 5})))
    assert not np.array_equal(before["module.layers.1.weight"], after["module.layers.1.weight"])

    import_paths._allowed.clear()
    words = ["eval", str(tmp_path), "--against", "random", "--games", "2"]
    assert run(words) == run([*words, "--allow-network", "python:other:Network"]) == 2
    assert f"--allow-network {OWN}" in capsys.readouterr().err
    assert run([*words, "--allow-network", OWN]) == 0


def test_nothing_that_reads_a_run_imports_its_code(tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text(f"from {__name__} import Normalised")
    monkeypatch.syspath_prepend(tmp_path)
    config = load_config("connect_four", TINY | {"network.kind": "python:theirs:Normalised"})
    folder = str(train(config, tmp_path / "run"))
    del sys.modules["theirs"]
    import_paths._allowed.clear()
    assert run(["report", folder]) == 0
    assert run(["accuracy", folder]) == run(["tournament", f"{folder}/checkpoints"]) == 2
    assert run(["train", "connect_four", f"start_from={folder}"]) == 2
    assert "theirs" not in sys.modules


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("python:nowhere:Network", "ModuleNotFoundError"),
        ("python:builtins:slice", "must return a torch module"),
        (f"python:{__name__}:ThreeValues", r"values of shape \(2, 3\), not \(2, 2\)"),
        ("python:module", "must have the form"),
    ],
)
def test_a_bad_network_is_refused_before_any_work(kind, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(load_config("connect_four", {"network.kind": kind}), tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_run_starts_from_a_model_and_then_no_longer_needs_it(tmp_path):
    first = train(load_config("connect_four", TINY | {"network.kind": "mlp"}), tmp_path / "first")
    settings = {key: value for key, value in TINY.items() if not key.startswith("network")}
    settings |= {"start_from": first.model, "seed": 1, "learner.learning_rate": 1e-9}
    for game, change in (("four_by_four", {}), ("connect_four", {"network.width": 16})):
        with pytest.raises(ValueError, match=r"start_from: .* is for connect_four"):
            train(load_config(game, settings | change), tmp_path / "second")

    second = train(
        load_config("connect_four", settings | {"algorithm": "ppo"}), tmp_path / "second"
    )
    before, after = (weights_of(load_model(each)) for each in (first, second))
    assert all(np.allclose(before[name], after[name], atol=1e-6) for name in before)
    first.model.unlink()
    assert resume(second, {"iterations": 5}).iterations == 5


def test_a_callback_that_raises_leaves_a_saved_run(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(
            load_config("connect_four", TINY), tmp_path, callback=lambda m: 1 / (2 - m["iteration"])
        )
    lines = []
    resume(tmp_path, callback=lines.append)
    assert [line["iteration"] for line in lines] == [3, 4]


def test_the_example_runs():
    done = run_python("-m", "examples.own_network")
    assert "iteration 20: entropy" in done.stdout, done.stderr
    assert "against the first" in done.stdout
