"""Mixed precision on any device, and GPUs where there is one."""

import numpy as np
import pytest
import torch

from fourfold.agents.networks.config import NetworkConfig
from fourfold.agents.networks.kinds.build import build_network
from fourfold.agents.networks.model_file import load_model
from fourfold.cli.main import run
from fourfold.training import evaluate, load_config, resume, train

from ...helpers import TINY, random_positions

PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
DEVICES = ["cpu"] + [
    pytest.param(name, marks=pytest.mark.skipif(not present, reason=f"there is no {name} device"))
    for name, present in PRESENT.items()
]
NETWORKS = [
    ("connect_four", "patterns"),
    ("connect_four", "resnet"),
    ("four_by_four:teams", "move_kinds"),
    ("four_by_four:teams", "mlp"),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "kind"), NETWORKS)
def test_every_precision_gives_nearly_the_cpus_outputs(device, name, kind):
    positions = random_positions(name, 50)
    network = build_network(positions.game, NetworkConfig(kind=kind, width=16, blocks=2), 0)
    wanted = np.hstack(network.evaluate(positions))
    full = np.hstack(network.placed(device).evaluators()()(positions))
    mixed = np.hstack(network.placed(device, "bfloat16").evaluate(positions))
    assert np.allclose(full, wanted, atol=2e-3)
    assert mixed.dtype == np.float32
    assert 0 < np.abs(mixed - wanted).max() < 0.05


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
def test_a_run_moves_between_devices_and_precisions(device, algorithm, tmp_path):
    there = {"device": device, "precision": "bfloat16"}
    train(load_config("connect_four", TINY | there | {"algorithm": algorithm}), tmp_path)
    before = load_model(tmp_path).policy.weight
    resume(tmp_path, {"device": "cpu", "precision": "auto", "iterations": 5})
    assert resume(tmp_path, {"device": device, "iterations": 6}).config.precision != "auto"
    after = load_model(tmp_path).policy.weight
    assert (after.dtype, torch.equal(before, after)) == (torch.float32, False)
    assert evaluate(f"{tmp_path}@4", "random", games=4, device=device).games == 4


@pytest.mark.parametrize("device", [name for name, present in PRESENT.items() if not present])
def test_a_missing_device_is_named(device, capsys):
    assert run(["accuracy", "pretrained", "--device", device]) == 2
    assert f"device {device!r} is not available" in capsys.readouterr().err
