"""Muon: its steps, the weights that it takes, and its state."""

import copy
import shutil
import sys

import numpy as np
import pytest
import torch
from torch import nn

from fourfold.agents import allow_code, make_network
from fourfold.agents.networks.config import KINDS
from fourfold.core.storage import section
from fourfold.envs import get_game
from fourfold.training import Optimiser, resume
from fourfold.training.config import LearnerConfig
from fourfold.training.config_files import validate
from fourfold.training.learning.muon import muon_step
from fourfold.training.migrations.checkpoints import upgrade_snapshot
from fourfold.training.runs.folder import RunFolder
from fourfold.training.runs.preparation import prepare

from ...helpers import FIXTURES, random_positions

MUON = LearnerConfig(optimiser="muon")


@pytest.mark.parametrize("sizes", [(16, 40), (40, 16)])
def test_steps_are_torchs_muon_in_hidden_matrices_and_adamw_in_the_rest(sizes):
    torch.manual_seed(0)
    first = torch.nn.Sequential(torch.nn.Linear(*sizes), torch.nn.Linear(sizes[1], 3))
    ours, theirs, inputs = copy.deepcopy(first), copy.deepcopy(first), torch.randn(4, 64, sizes[0])
    config = LearnerConfig(
        optimiser="muon", muon_weights="matrices", learning_rate=0.01, weight_decay=0.5
    )
    (matrix, *rest), rates = theirs.parameters(), {"lr": 0.01, "weight_decay": 0.5}
    peers = [
        torch.optim.Muon([matrix], momentum=0.9, adjust_lr_fn="match_rms_adamw", **rates),
        torch.optim.AdamW(rest, **rates),
    ]

    def loss(network, batch):
        return network[0](batch).sin().mean() + network[1](batch[:, :1].expand(-1, sizes[1])).sum()

    snapshot = {}
    for batch in inputs:
        (optimiser := Optimiser(ours, config)).restore(snapshot)
        optimiser.minimise(loss(ours, batch))
        snapshot = optimiser.snapshot()
        theirs.zero_grad()
        loss(theirs, batch).backward()
        for peer in peers:
            peer.step()
    for start, found, wanted in zip(
        *(it.parameters() for it in (first, ours, theirs)), strict=True
    ):
        assert (found - wanted).norm() < 0.05 * (wanted - start).norm()  # Theirs is in bfloat16.


def names_with(kind, arrays):
    """The parameters that have this kind of state."""
    keys = [key.rpartition("optimiser/")[2] for key in arrays]
    return {key.removesuffix(f":{kind}") for key in keys if key.endswith(f":{kind}")}


def step(network, config, snapshot=None):
    optimiser = Optimiser(network, config)
    optimiser.restore(snapshot or {})
    logits, values, heads = network.predict_all(random_positions(network.game, 20))
    optimiser.minimise(
        sum((output - 1).square().mean() for output in (logits, values, *heads.values()))
    )
    return optimiser.snapshot()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_convolution_steps_as_a_matrix_with_a_row_for_each_channel(layout):
    kernel, gradient = torch.randn(2, 16, 4, 3, 3)
    matrix = kernel.flatten(1).clone()
    kernel = kernel.contiguous(memory_format=layout)
    muon_step(kernel, gradient, torch.zeros_like(kernel), 0.1, 0.1)
    muon_step(matrix, gradient.flatten(1), torch.zeros_like(matrix), 0.1, 0.1)
    torch.testing.assert_close(kernel.flatten(1), matrix)


@pytest.mark.parametrize("kind", KINDS)
def test_muon_takes_every_hidden_layer_of_a_built_in_network_and_no_output_layer(kind):
    game = "connect_four" if KINDS[kind].fits(get_game("connect_four")) else "four_by_four"
    network = make_network(game, kind=kind, width=32, blocks=1, heads={"wide": 20})
    layers = {
        f"{name}.weight"
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear | nn.Conv2d) and min(layer.weight.flatten(1).shape) >= 16
    }
    hidden = layers - {"policy.weight", "heads.wide_head.weight"}
    assert names_with("momentum", step(network, MUON)) == hidden != set()


class Unusual(nn.Module):
    """Its output layers come first, and are wide. One is normalised, and one is a convolution."""

    def __init__(self, game=None, config=None):
        super().__init__()
        self.last = nn.utils.parametrizations.weight_norm(nn.Linear(16, 20))
        self.by_cell = nn.Conv2d(16, 16, 1)
        self.embedding = nn.Embedding(84, 16)
        self.stem = nn.Conv2d(2, 16, 3, padding=1, bias=False)
        self.places = nn.Parameter(torch.zeros(42, 16))
        self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
        self.mixer = nn.Parameter(torch.eye(16))
        self.reader = nn.Linear(16, 16)

    def forward(self, boards):
        planes = self.stem(boards.permute(0, 3, 1, 2)).relu()
        tokens = planes.flatten(2).transpose(1, 2) + self.places
        tokens = tokens + self.attention(tokens, tokens, tokens)[0]
        hidden = tokens.mean(dim=1) @ self.mixer
        hidden = hidden + self.reader(self.embedding(boards.flatten(1).long()).mean(dim=1))
        return self.by_cell(planes).mean(dim=(1, 2)), self.last(hidden)[:, :2].tanh()


HIDDEN = {
    "stem.weight",
    "attention.in_proj_weight",
    "attention.out_proj.weight",
    "mixer",
    "reader.weight",
}


@pytest.mark.parametrize("frozen", [False, True])
def test_muon_finds_the_hidden_layers_of_a_users_network(frozen):
    network = make_network("connect_four", kind=f"python:{__name__}:Unusual")
    network.module.last.requires_grad_(not frozen)
    assert names_with("momentum", step(network, MUON)) == {f"module.{name}" for name in HIDDEN}
    assert network.module.last.bias.requires_grad != frozen


def test_muon_finds_the_hidden_layers_of_a_plain_module_from_its_loss():
    module = Unusual()
    optimiser = Optimiser(module, MUON)
    logits, values = module(torch.rand(5, 6, 7, 2))
    penalty = sum(weights.square().sum() for weights in module.parameters())
    optimiser.minimise(logits.mean() + values.mean() + penalty)
    assert names_with("momentum", optimiser.snapshot()) == HIDDEN


@pytest.mark.parametrize(
    ("before", "after"), [(MUON, LearnerConfig()), (LearnerConfig(), MUON)], ids=["adamw", "muon"]
)
def test_an_update_rule_that_takes_over_a_weight_starts_afresh(before, after):
    network = make_network("connect_four", kind="mlp", width=16, blocks=1)
    snapshot = step(network, before)
    fresh = copy.deepcopy(network)
    switched_state = step(network, after, snapshot)
    assert switched_state.keys() == step(fresh, after).keys()
    assert torch.equal(network.layers[1].weight, fresh.layers[1].weight)
    assert not torch.equal(network.policy.weight, fresh.policy.weight)


@pytest.fixture
def stored_run(tmp_path, monkeypatch):
    """A copy of a run of 0.2, with Muon, a population and a user's loss."""
    shutil.copytree(FIXTURES / "muon_run_v3", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "muon_idea", raising=False)
    allow_code("python:muon_idea:loss")
    return RunFolder(tmp_path / "run")


MATRICES = {f"{name}.weight" for name in ("embed", "own.0", "shared.0", "summary", "policy")}


def test_a_stored_run_keeps_its_momentum_and_its_choice_of_weights(stored_run):
    checkpoint = stored_run.read_checkpoint()
    stored = section("learner", checkpoint.model.arrays)
    config = validate(
        checkpoint.settings,
        stored_run.read_settings(),
        {"opponents.fixed": 0, "opponents.agents": []},
    )
    restored = prepare(config, checkpoint)[1].learner.optimiser.snapshot()
    for name in MATRICES:
        momentum = restored[f"optimiser/{name}:momentum"]
        assert np.array_equal(momentum, stored[f"optimiser/{name}:exp_avg"])

    resume(stored_run.path, {"iterations": 4, "evaluation.final_games": 0})
    assert names_with("momentum", stored_run.read_checkpoint().model.arrays) == MATRICES


def test_a_stored_muon_run_goes_on_soundly_with_adamw(stored_run):
    before = stored_run.read_checkpoint().model.weights()
    changes = {"iterations": 4, "learner.optimiser": "adamw", "evaluation.final_games": 0}
    resume(stored_run.path, changes)
    after = stored_run.read_checkpoint().model
    assert not names_with("momentum", after.arrays)
    assert all(np.abs(after.arrays[name] - before[name]).max() < 0.05 for name in before)


def test_a_snapshot_that_a_user_kept_from_0_2_gives_adam_none_of_muons_momentum(stored_run):
    model = stored_run.read_checkpoint().model
    optimiser = Optimiser(model.without_extras().network(), LearnerConfig())
    optimiser.restore(section("learner", model.arrays))
    assert not names_with("exp_avg", optimiser.snapshot()) & MATRICES


def test_a_stored_run_that_changed_to_muon_loses_the_moments_that_adam_left():
    kinds = {"exp_avg": np.ones((16, 16)), "exp_avg_sq": np.ones((16, 16)), "step": np.array(9)}
    stored = {f"learner/optimiser/weight:{kind}": array for kind, array in kinds.items()}
    upgraded = upgrade_snapshot(stored, 3, {"learner.optimiser": "muon"}, get_game("connect_four"))
    assert list(upgraded) == ["learner/optimiser/weight:momentum"]


def test_a_stored_resnet_keeps_its_convolutions_with_adam(tmp_path):
    folder = RunFolder(shutil.copytree(FIXTURES / "muon_resnet_run_v3", tmp_path / "run"))
    steps = "learner/optimiser/blocks.0.0.weight:step"
    before = folder.read_checkpoint().model.arrays[steps]
    run = resume(folder.path, {"iterations": 4, "evaluation.final_games": 0})
    assert run.config.learner.muon_weights == "matrices"
    assert folder.read_checkpoint().model.arrays[steps] > before > 0
