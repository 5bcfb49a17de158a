"""A user's own torch module as a network."""

from torch import Tensor, nn

from ....core.import_paths import call_import_path
from ....envs import Game
from ..base import Network
from ..config import NetworkConfig


class UsersNetwork(Network):
    """Wraps the module that a user's `factory(game, config)` returns."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.module = call_import_path(config.kind, game, config)
        if not isinstance(self.module, nn.Module) or not list(self.module.parameters()):
            raise ValueError(f"{config.kind} must return a torch module that has parameters")

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        try:
            logits, values = self.module(observations)
            shapes = [tuple(logits.shape), tuple(values.shape)]
        except Exception as error:
            raise ValueError(f"{self.config.kind} gave no logits and values: {error!r}") from error
        wanted = [(len(observations), size) for size in (self.game.actions, self.game.seats)]
        if shapes != wanted:
            raise ValueError(
                f"{self.config.kind} must give outputs of shapes {wanted}, not {shapes}"
            )
        return logits, values
