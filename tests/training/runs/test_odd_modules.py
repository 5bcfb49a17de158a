"""Any ordinary torch module trains, saves, loads and resumes as in the user's own loop."""

import copy
import threading

import numpy as np
import pytest
import torch
from torch import nn

from fourfold.agents import load_model, make_network, save_model
from fourfold.agents.networks.base import usable_threads
from fourfold.training import Optimiser, load_config, read_metrics, resume, train
from fourfold.training.config import LearnerConfig

from ...helpers import TINY, random_positions
from .test_runs import same_weights

pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm", "ignore:Lazy", "ignore:Sparse")

GAME, WIDTH = "connect_four", 8
QUIET = TINY | {"iterations": 3, "evaluation.games": 0, "evaluation.final_games": 0}


class Plain(nn.Module):
    def __init__(self, game, config):
        super().__init__()
        self.body, self.odd = nn.Linear(84, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, 9)
        self.change()

    def change(self):
        pass

    def hidden(self, boards):
        return self.odd(self.body(boards.flatten(1)).relu())

    def forward(self, boards):
        logits, values = self.head(self.hidden(boards)).split([7, 2], dim=1)
        return logits, values.tanh()


class ChannelsLast(Plain):
    def change(self):
        self.body = nn.Conv2d(2, WIDTH, 3).to(memory_format=torch.channels_last)
        self.odd.weight = nn.Parameter(torch.randn(WIDTH, WIDTH).T / 3)

    def hidden(self, boards):
        return self.odd(self.body(boards.permute(0, 3, 1, 2)).relu().mean((2, 3)))


class Tied(Plain):
    def change(self):
        self.odd = nn.Sequential(self.odd, nn.Tanh(), nn.Linear(WIDTH, WIDTH))
        self.odd[2].weight = self.odd[0].weight


class Regularised(Plain):
    def change(self):
        self.odd = nn.Sequential(nn.BatchNorm1d(WIDTH), nn.Dropout(0.5), self.odd)


class PartlyUsed(Plain):
    def change(self):
        self.body.requires_grad_(False)
        self.spare = nn.ModuleDict({"not/used": nn.Linear(2, 2)})


class Masked(Plain):
    def change(self):
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(4))
        self.register_buffer("graph", torch.eye(WIDTH).to_sparse())

    def hidden(self, boards):
        tokens = (self.graph @ super().hidden(boards).T).T.reshape(-1, 4, 2)
        return nn.functional.scaled_dot_product_attention(*[tokens] * 3, self.mask).flatten(1)


class Normed(Plain):
    def change(self):
        self.odd, self.lock = nn.utils.weight_norm(self.odd), threading.Lock()
        self.body = nn.utils.parametrizations.spectral_norm(self.body)


class Hooked(Plain):
    def change(self):
        self.kept = {}
        self.body.register_forward_hook(lambda _, __, output: self.kept.update(body=output))

    def hidden(self, boards):
        return super().hidden(boards) + self.kept["body"]


class Lazy(Plain):
    def change(self):
        self.body, self.scale = nn.LazyLinear(WIDTH), None

    def hidden(self, boards):
        if self.scale is None:
            self.scale = torch.rand(WIDTH)
        return super().hidden(boards) * self.scale


class OtherTypes(Plain):
    def change(self):
        self.body, self.odd = nn.Embedding(2 * 84, WIDTH, sparse=True), self.odd.bfloat16()
        self.gain = {"gain": 0.5}

    def hidden(self, boards):
        rows = self.body(2 * torch.arange(84) + boards.flatten(1).long()).mean(dim=1)
        return self.odd(rows.bfloat16()).float() * self.gain["gain"]

    def get_extra_state(self):
        return self.gain

    def set_extra_state(self, state):
        self.gain = state


FAMILY = [ChannelsLast, Tied, Regularised, PartlyUsed, Masked, Normed, Hooked, Lazy, OtherTypes]
KINDS = [f"python:{__name__}:{each.__name__}" for each in FAMILY]
family = pytest.mark.parametrize("kind", KINDS)


def outputs(network):
    return np.hstack(network.evaluate(random_positions(GAME, 20)))


@family
def test_it_takes_the_steps_of_torchs_adamw_also_after_a_file(kind, tmp_path):
    plain, positions = make_network(GAME, kind=kind, seed=3), random_positions(GAME, 40)
    save_model(plain, tmp_path)
    ours, settings = load_model(tmp_path), LearnerConfig(learning_rate=0.01, weight_decay=0.5)
    assert np.array_equal(before := outputs(ours), outputs(plain))
    optimiser, adam = Optimiser(ours, settings), torch.optim.AdamW(plain.parameters(), 0.01)
    adam.param_groups[0]["weight_decay"] = 0.5

    def loss(network, step):
        torch.manual_seed(step)
        return (torch.cat(network.train().predict(positions), dim=1) - 0.5).square().mean()

    for step in range(4):
        optimiser.minimise(loss(ours, step))
        adam.zero_grad()
        loss(plain, step).backward()
        for each in (each for each in plain.parameters() if each.grad is not None):
            each.grad = each.grad.to_dense()
        adam.step()
    for found, expected in zip(ours.parameters(), plain.parameters(), strict=True):
        assert torch.allclose(found, expected, atol=5e-3 if "OtherTypes" in kind else 1e-4)
    assert np.abs(outputs(ours.eval()) - before).max() > 0.02


@pytest.mark.parametrize(
    ("kind", "algorithm"),
    [(kind, "alphazero") for kind in KINDS]
    + [(f"python:{__name__}:{name}", "ppo") for name in ("Regularised", "Masked", "Lazy")],
)
def test_it_trains_loads_and_resumes_exactly(kind, algorithm, tmp_path):
    def stop(metrics):
        if metrics["iteration"] == 2:
            raise KeyboardInterrupt

    settings = {"network.kind": kind, "algorithm": algorithm, "seed": 3, "opponents.pool": 1}
    config = load_config(GAME, QUIET | settings)
    straight = train(config, tmp_path / "straight", quiet=True)
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "stopped", callback=stop, quiet=True)
    assert not same_weights(straight, tmp_path / "stopped")
    assert same_weights(straight, resume(tmp_path / "stopped", quiet=True))
    # A few small steps from where its seed put it, with the same random constants.
    first = outputs(make_network(GAME, kind=kind, seed=3))
    assert 0 < np.abs(outputs(load_model(straight)) - first).mean() < 0.15


@family
def test_ppos_ratio_starts_at_one(kind, tmp_path):
    settings = {"network.kind": kind, "algorithm": "ppo", "learner.learning_rate": 1e-12}
    lines = read_metrics(train(load_config(GAME, QUIET | settings), tmp_path, quiet=True))
    assert max(line["kl"] for line in lines) < 1e-6
    if "Regularised" in kind:
        assert load_model(tmp_path).module.odd[0].running_mean.abs().max() > 0.01


def test_only_a_network_that_keeps_nothing_is_shared_among_threads():
    kinds = [f"python:{__name__}:{name}" for name in ("Lazy", "Regularised", "Hooked", "Normed")]
    assert [usable_threads(make_network(GAME, kind=it), 4) for it in kinds] == [4, 4, 1, 1]


def test_moments_follow_their_parameter_when_layers_are_frozen_or_thawed():
    ours = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(3, 3))
    plain, inputs, saved = copy.deepcopy(ours), torch.randn(5, 3), {}
    adam = torch.optim.AdamW(plain.parameters(), LearnerConfig().learning_rate)
    for frozen in (0, 1, 1, 2, 0):
        for network in (ours, plain):
            network.requires_grad_()[frozen].requires_grad_(False)
        optimiser = Optimiser(ours, LearnerConfig())  # As after a resume.
        optimiser.restore(saved)
        optimiser.minimise(ours(inputs).square().sum())
        saved = optimiser.snapshot()
        adam.zero_grad()
        plain(inputs).square().sum().backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
