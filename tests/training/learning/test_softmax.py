"""The softmax over the legal moves."""

import torch
from torch.distributions import Categorical

from fourfold.training.learning.softmax import log_probabilities_and_entropies

from ...helpers import random_positions


def test_both_forms_and_their_gradients_are_those_of_torchs_distribution():
    positions, generator = random_positions("four_by_four", 40), torch.Generator().manual_seed(0)
    masks, actions = torch.tensor(positions.masks() != 0), torch.tensor(positions.random_moves(0))
    given, weights = (
        5 * torch.randn(40, 256, generator=generator),
        torch.randn(2, 40, generator=generator),
    )

    def results(function, kind):
        logits = given.to(kind).masked_fill(~masks, -torch.inf).requires_grad_()
        outputs = torch.stack(function(logits))
        return outputs.float(), torch.autograd.grad((outputs * weights).sum(), logits)[0].float()

    def torchs(logits):
        policy = Categorical(logits=logits.clamp(min=-1e9))
        return policy.log_prob(actions), policy.entropy()

    def ours(logits):
        return log_probabilities_and_entropies(logits, masks, actions)

    for kind in (torch.float32, torch.float64):  # Only the first is compiled.
        torch.testing.assert_close(results(ours, kind), results(torchs, torch.float64))
