"""Mixed precision on any device, and GPUs where there is one."""

import numpy as np
import pytest
import torch

from fourfold.agents import load_model, make_network
from fourfold.agents.networks import base, devices
from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.config import KINDS, NetworkConfig
from fourfold.agents.networks.devices import seeded_torch
from fourfold.agents.networks.precision import fastest_precision
from fourfold.cli.main import run
from fourfold.envs import get_game
from fourfold.training import evaluate, load_config, resume, train

from ...helpers import TINY, TINY_WORDS, advised_words, as_in_a_new_process, random_positions

PRESENT = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
DEVICES = ["cpu"] + [
    pytest.param(name, marks=pytest.mark.skipif(not present, reason=f"there is no {name} device"))
    for name, present in PRESENT.items()
]
NETWORKS = [
    (name, kind)
    for name in ("connect_four", "four_by_four:teams")
    for kind in KINDS
    if KINDS[kind].fits(get_game(name))
]
GPUS = DEVICES[1:]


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


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize(("name", "kind"), NETWORKS)
def test_a_gpu_gives_the_cpus_gradients(device, name, kind):
    positions = random_positions(name, 50)
    network = build_network(positions.game, NetworkConfig(kind=kind, width=16, blocks=2), 0)

    def gradient():
        logits, values = network.predict(positions)
        legal = logits[torch.from_numpy(positions.masks() == 1).to(logits.device)]
        parts = torch.autograd.grad(legal.sin().mean() + values[:, 0].mean(), network.parameters())
        return torch.cat([each.cpu().flatten() for each in parts])

    wanted = gradient()
    network.placed(device)
    assert (gradient() - wanted).norm() < 0.01 * wanted.norm()


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
@pytest.mark.parametrize(("name", "kind"), NETWORKS)
def test_every_network_trains_on_a_gpu_among_others(device, algorithm, name, kind, tmp_path):
    settings = {"device": device, "algorithm": algorithm, "network.kind": kind, "threads": 3}
    others = {"opponents.pool": 1, "opponents.snapshot_every": 1, "learner.average": 0.9}
    run = train(load_config(name, TINY | settings | others | {"iterations": 12}), tmp_path)
    first = build_network(get_game(name), run.config.network, run.config.seed)
    assert not torch.equal(load_model(tmp_path).value.weight, first.value.weight)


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


def test_batches_are_padded_to_a_few_sizes_without_a_trace(monkeypatch):
    gpu = torch.device("cuda")
    assert len({devices.padded_size(gpu, count) for count in range(1, 1025)}) == 7
    network, positions = make_network("connect_four"), random_positions("connect_four", 21)
    wanted, sizes = np.hstack(network.evaluate(positions)), []
    monkeypatch.setattr(base, "padded_size", lambda _, count: devices.padded_size(gpu, count))
    network.register_forward_hook(lambda _, __, outputs: sizes.append(len(outputs[0])))
    assert np.allclose(np.hstack(network.evaluate(positions)), wanted, atol=1e-5)
    assert sizes == [32]


class OnlyFloat32(torch.nn.Linear):
    def __init__(self, game, config):
        super().__init__(84, 9)

    def forward(self, boards):
        outputs = super().forward(boards.flatten(1))
        assert outputs.dtype == torch.float32
        return outputs.split([7, 2], dim=1)


def test_a_network_that_fails_in_bfloat16_gets_float32():
    network = make_network("connect_four", kind=f"python:{__name__}:OnlyFloat32")
    assert fastest_precision(network.game, network.config, "cpu:0", 64) == "float32"


def test_a_full_device_gets_advice(tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise torch.OutOfMemoryError

    as_in_a_new_process(monkeypatch)  # Or this file would count as a user's code.
    monkeypatch.setattr("fourfold.training.learning.optimiser.Optimiser.step", fail)
    assert run(["train", "connect_four", *TINY_WORDS, "--out", str(tmp_path)]) == 2
    advice = capsys.readouterr().err
    assert "learner.batch_size=32" in advice
    monkeypatch.undo()
    assert run(advised_words(advice)) == 0


def test_a_devices_generator_is_seeded_and_put_back(monkeypatch):
    """With a generator on the CPU in its place."""
    generator = torch.Generator()
    for name in ("get_state", "set_state", "manual_seed"):
        monkeypatch.setattr(
            torch.cuda, name.replace("state", "rng_state"), getattr(generator, name)
        )
    before = generator.get_state()
    with seeded_torch(5, torch.device("cuda")):
        drawn = torch.rand(3, generator=generator)
    assert drawn.equal(torch.rand(3, generator=torch.Generator().manual_seed(5)))
    assert generator.get_state().equal(before)
