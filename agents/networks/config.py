"""The settings of a network, and the list of the built-in kinds. This does not import torch."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import Field, field_validator

from ...core.checks import check_choice
from ...core.import_paths import check_import_path, is_import_path
from ...core.settings import Needs, Options, Settings
from ...envs import Game
from ...envs.game import MoveKindFeatures, PatternFeatures
from .grid import MAX_BOARD_CELLS, MAX_STATES, WindowTable, check_shape

WINDOWS = ["line4", "2x2"]  # Stored models leave these out, so they can never change.
SMALLER_WINDOWS = ["line3", "2x2"]
MAX_DEFAULT_ROWS = 100_000  # A table of this size takes 50 MB at the default width.

HeadName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
HeadSize = Annotated[int, Field(ge=1, le=65_536)]


class Kind(NamedTuple):
    """What is known of a built-in network without importing it."""

    path: str
    """Its module in `kinds` and its class, as `module:Class`."""
    fits: Callable[[Game], bool] = lambda game: True
    """Whether a game has the features that it reads."""
    setting: str | None = None
    """A setting that it uses, and that not every kind does."""
    is_dense: bool = True
    """Whether it has no convolutions. It then has a compiled form."""


KINDS = {
    "patterns": Kind(
        "patterns:PatternNetwork",
        fits=lambda game: isinstance(game.features, PatternFeatures),
    ),
    "symmetric_patterns": Kind(
        "symmetric_patterns:SymmetricPatternNetwork",
        fits=lambda game: isinstance(game.features, PatternFeatures),
    ),
    "move_kinds": Kind(
        "move_kinds:MoveKindNetwork",
        fits=lambda game: isinstance(game.features, MoveKindFeatures),
    ),
    "board_kinds": Kind(
        "move_kinds:BoardKindNetwork",
        fits=lambda game: bool(game.board_features),
    ),
    "afterstates": Kind(
        "afterstates:AfterstateNetwork",
        fits=lambda game: game.afterstate_numbers > 0,
        setting="candidates",
    ),
    "gated_afterstates": Kind(
        "afterstates:GatedAfterstateNetwork",
        fits=lambda game: game.afterstate_numbers > 0,
        setting="candidates",
    ),
    "windows": Kind("windows:WindowNetwork", setting="windows"),
    "colour_sets": Kind(
        "colour_sets:ColourSetNetwork",
        fits=lambda game: game.colour_planes is not None,
        setting="windows",
    ),
    "mlp": Kind("mlp:MLP"),
    "resnet": Kind("resnet:ResNet", is_dense=False),
}


def _needs_a_kind_that_uses(setting: str) -> Needs:
    """Return the condition under which a setting has an effect. A user's network may use any."""
    names = [name for name, kind in KINDS.items() if kind.setting == setting]
    return Needs(
        f"network.kind={' or '.join(names)}",
        lambda run: run.network.kind in names or run.network.kind not in KINDS,
    )


class NetworkConfig(Settings):
    """The `network` settings. A network of your own is handed these."""

    kind: str
    """The name of a built-in network, or `python:module:factory` for your own."""
    width: int = Field(ge=4, le=1024)
    """The number of units or channels in each hidden layer."""
    blocks: int = Field(ge=1, le=40)
    """The network's depth, in hidden layers or residual blocks."""
    windows: Annotated[list[str], _needs_a_kind_that_uses("windows")] = Field(
        default=WINDOWS, min_length=1, max_length=16
    )
    """The shapes that a `windows` or `colour_sets` network reads."""
    candidates: Annotated[int, _needs_a_kind_that_uses("candidates")] = Field(
        default=8, ge=1, le=64
    )
    """A network with afterstates looks one move ahead for this many of its likeliest moves."""
    heads: dict[HeadName, HeadSize] = Field(default={}, max_length=16)
    """The size of each further output, by name."""
    options: Options = Field(default={})
    """Any keys and values, for a network of your own to read."""

    @field_validator("kind", mode="before")
    @classmethod
    def _known_kind(cls, kind: Any) -> str:
        if is_import_path(kind):
            return check_import_path(kind)
        return check_choice("network", kind, KINDS)

    @field_validator("windows")
    @classmethod
    def _known_shapes(cls, shapes: list[str]) -> list[str]:
        return list(dict.fromkeys(map(check_shape, shapes)))

    @staticmethod
    def default(game: Game) -> "NetworkConfig":
        """Return the network for the features that the game offers, or else for its observation."""
        if KINDS["patterns"].fits(game):
            return NetworkConfig(kind="patterns", width=128, blocks=3)
        if KINDS["move_kinds"].fits(game):
            return NetworkConfig(kind="move_kinds", width=48, blocks=2)
        for shapes in (WINDOWS, SMALLER_WINDOWS):
            if _suits_windows(game, shapes):
                return NetworkConfig(kind="windows", width=128, blocks=3, windows=shapes)
        return NetworkConfig(kind="mlp", width=256, blocks=3)

    def check_fits(self, game: Game) -> None:
        """Raise `ValueError` unless the game has what this network reads."""
        if is_import_path(self.kind):
            return
        if self.options:
            raise ValueError(f"a {self.kind} network reads no options: they are for your own")
        if not KINDS[self.kind].fits(game):
            raise ValueError(
                f"{game.name} has no features for a {self.kind} network; "
                f"its own is {self.default(game).kind}"
            )


def _suits_windows(game: Game, shapes: list[str]) -> bool:
    """Return whether the observation is a board of pieces, whose table would not be too large."""
    rows, columns, _ = game.observation_shape
    if min(rows, columns) < 2 or rows * columns > MAX_BOARD_CELLS:
        return False
    table = WindowTable(game, shapes)
    return table.size <= MAX_DEFAULT_ROWS and table.states.min() < MAX_STATES
