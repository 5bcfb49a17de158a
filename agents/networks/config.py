"""The shape of a network. This module does not import torch."""

from typing import Any

from pydantic import Field, field_validator

from ...core.checks import check_choice
from ...core.import_paths import check_import_path, is_import_path
from ...core.settings import Options, Settings
from ...envs import Game
from ...envs.game import MoveKindFeatures, PatternFeatures

_FEATURES_NEEDED = {"patterns": PatternFeatures, "move_kinds": MoveKindFeatures}


class NetworkConfig(Settings):
    """The `network` settings. A network of your own is handed these."""

    kind: str
    width: int = Field(ge=4, le=1024)
    blocks: int = Field(ge=1, le=40)
    options: Options = Field(default={})
    """Any keys, for a network of your own."""

    @field_validator("kind", mode="before")
    @classmethod
    def _known_kind(cls, kind: Any) -> str:
        if is_import_path(kind):
            return check_import_path(kind)
        return check_choice("network", kind, ("patterns", "move_kinds", "mlp", "resnet"))

    @staticmethod
    def default(game: Game) -> "NetworkConfig":
        """The network that fits the features which the game offers."""
        if isinstance(game.features, PatternFeatures):
            return NetworkConfig(kind="patterns", width=128, blocks=3)
        if isinstance(game.features, MoveKindFeatures):
            return NetworkConfig(kind="move_kinds", width=48, blocks=2)
        return NetworkConfig(kind="mlp", width=256, blocks=3)

    def check_fits(self, game: Game) -> None:
        if self.options and not is_import_path(self.kind):
            raise ValueError(f"a {self.kind} network reads no options: they are for your own")
        if not isinstance(game.features, _FEATURES_NEEDED.get(self.kind, object)):
            raise ValueError(
                f"{game.name} has no features for a {self.kind} network; "
                f"its own is {self.default(game).kind}"
            )
