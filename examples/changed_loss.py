"""AlphaZero's loss with a bonus for entropy. `changed_loss.toml` compares the two over seeds.

fourfold train connect_four learner.loss=python:examples.changed_loss:loss options.bonus=0.1
fourfold experiment examples/changed_loss.toml

In two minutes on two cores, the experiment finds no difference. The bonus scores 0.49 against the
plain loss, with an interval of 0.41 to 0.57, where 0.50 is a tie.
"""

from torch import Tensor

from fourfold.training import alphazero


def loss(logits: Tensor, values: Tensor, batch: alphazero.Batch) -> dict[str, Tensor]:
    """Return the terms of AlphaZero's loss, with `options.bonus` times the entropy taken off."""
    terms = alphazero.loss(logits, values, batch)

    log_policy = logits.masked_fill(~batch.masks, -1e9).log_softmax(dim=1)
    entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()

    total = terms["loss"] - batch.options["bonus"] * entropy
    return terms | {"loss": total, "entropy": entropy}
