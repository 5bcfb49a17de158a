"""Muon, beside torch's own."""

import copy

import pytest
import torch

from fourfold.training import Optimiser
from fourfold.training.config import LearnerConfig


@pytest.mark.parametrize("sizes", [(16, 40), (40, 16)])
def test_steps_are_torchs_muon_in_hidden_matrices_and_adamw_in_the_rest(sizes):
    torch.manual_seed(0)
    first = torch.nn.Sequential(torch.nn.Linear(*sizes), torch.nn.Linear(sizes[1], 3))
    ours, theirs, inputs = copy.deepcopy(first), copy.deepcopy(first), torch.randn(4, 64, sizes[0])
    config = LearnerConfig(optimiser="muon", learning_rate=0.01, weight_decay=0.5)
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
