"""Further heads, which every built-in network takes from its settings."""

from torch import Tensor, nn

from ....envs import Positions
from ..base import Network, check_positions

Outputs = tuple[Tensor, Tensor] | tuple[Tensor, Tensor, dict[str, Tensor]]

_SUFFIX = "_head"  # Torch refuses a layer that is called like one of its methods.


class Heads(nn.ModuleDict):
    """A linear layer for each. They come last, so the others' first weights stay the same."""

    def __init__(self, features: int, sizes: dict[str, int]) -> None:
        super().__init__(
            {name + _SUFFIX: nn.Linear(features, sizes[name]) for name in sorted(sizes)}
        )

    def forward(self, features: Tensor, logits: Tensor, values: Tensor) -> Outputs:
        heads = {name.removesuffix(_SUFFIX): layer(features) for name, layer in self.items()}
        return (logits, values, heads) if heads else (logits, values)


class BuiltInNetwork(Network):
    """A subclass writes `_body`, whose outputs pass through its `heads`."""

    heads: Heads

    def forward(self, *inputs: Tensor) -> Outputs:
        return self.heads(*self._body(*inputs))

    def features(self, positions: Positions) -> Tensor:
        """(positions, any): the last hidden layer, from which the heads are computed."""
        check_positions(positions, self.game)
        with self._autocast():
            return self._body(*self._input_tensors(positions))[0].float()
