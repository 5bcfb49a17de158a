"""KataGo's ownership head (Wu, 2019): the network also predicts whose token ends up in each cell.

fourfold experiment examples/ownership.toml

Neither idea helps in two minutes of `connect_four_deeper` on one core. Over three seeds, the
scorecard is 0.477 (0.46 to 0.49) plain, 0.439 (0.42 to 0.46) with the head, 0.468 (0.45 to 0.49)
with the average of the weights, and 0.438 (0.41 to 0.47) with both.
"""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from fourfold.training import alphazero


def loss(logits: Tensor, values: Tensor, batch: alphazero.Batch) -> dict[str, Tensor]:
    terms = alphazero.loss(logits, values, batch)
    final = batch.final_positions.observations(seats=batch.positions.players)
    error = binary_cross_entropy_with_logits(
        batch.heads["owner"], batch.tensor(final).flatten(1).float()
    )
    return terms | {"loss": terms["loss"] + error, "ownership_loss": error}
