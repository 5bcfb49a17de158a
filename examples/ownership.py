"""KataGo's ownership head (Wu, 2019): the network also predicts whose token ends up in each cell.

fourfold experiment examples/ownership.toml

The experiment tries the head and an average of the weights. Neither helps in two minutes of
`connect_four_deeper` on one core. Over three seeds, the scorecard is 0.477 (0.46 to 0.49) with
neither, 0.439 (0.42 to 0.46) with the head, 0.468 (0.45 to 0.49) with the average, and 0.438 (0.41
to 0.47) with both.
"""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from fourfold.training import alphazero


def loss(logits: Tensor, values: Tensor, batch: alphazero.Batch) -> dict[str, Tensor]:
    """Return the terms of AlphaZero's loss, with the error of the head `owner` added."""
    terms = alphazero.loss(logits, values, batch)

    # The target is the final board, as the player who is to move now would see it.
    final_boards = batch.final_positions.observations(seats=batch.positions.players)
    owners = batch.tensor(final_boards).flatten(1).float()
    ownership_loss = binary_cross_entropy_with_logits(batch.heads["owner"], owners)

    return terms | {"loss": terms["loss"] + ownership_loss, "ownership_loss": ownership_loss}
