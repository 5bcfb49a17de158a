"""The shape of a network. This module does not import torch."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import Field, field_validator

from ...core.checks import check_choice
from ...core.import_paths import check_import_path, is_import_path
from ...core.settings import Needs, Options, Settings
from ...envs import Game
from ...envs.game import MoveKindFeatures, PatternFeatures
from .grid import MOST_BOARD_CELLS, MOST_STATES, WindowTable, check_shape

WINDOWS = ["line4", "2x2"]  # Stored models leave these out, so they can never change.
MOST_DEFAULT_ROWS = 100_000  # Of a table: 50 MB at the default width.


HeadName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Kind(NamedTuple):
    path: str
    """Its module in `kinds`, and its class."""
    fits: Callable[[Game], bool] = lambda _: True
    reads: str | None = None
    """A setting that not every kind heeds."""
    is_dense: bool = True
    """Whether it has no convolutions. It then has a compiled form."""


KINDS = {
    "patterns": Kind(
        "patterns:PatternNetwork", lambda it: isinstance(it.features, PatternFeatures)
    ),
    "move_kinds": Kind(
        "move_kinds:MoveKindNetwork", lambda it: isinstance(it.features, MoveKindFeatures)
    ),
    "board_kinds": Kind("move_kinds:BoardKindNetwork", lambda it: bool(it.board_features)),
    "afterstates": Kind(
        "afterstates:AfterstateNetwork", lambda it: it.afterstate_numbers > 0, reads="candidates"
    ),
    "windows": Kind("windows:WindowNetwork", reads="windows"),
    "colour_sets": Kind(
        "colour_sets:ColourSetNetwork", lambda it: it.colour_planes is not None, reads="windows"
    ),
    "mlp": Kind("mlp:MLP"),
    "resnet": Kind("resnet:ResNet", is_dense=False),
}


def _kinds_that_read(key: str) -> Needs:
    names = [name for name, kind in KINDS.items() if kind.reads == key]
    return Needs(
        f"network.kind={' or '.join(names)}",
        lambda run: run.network.kind in names or run.network.kind not in KINDS,
    )


class NetworkConfig(Settings):
    """The `network` settings. A network of your own is handed these."""

    kind: str
    """A built-in network, or `python:module:factory`."""
    width: int = Field(ge=4, le=1024)
    """Units or channels in each hidden layer."""
    blocks: int = Field(ge=1, le=40)
    """Its depth."""
    windows: Annotated[list[str], _kinds_that_read("windows")] = Field(
        default=WINDOWS, min_length=1, max_length=16
    )
    """The shapes that a `windows` or `colour_sets` network reads."""
    candidates: Annotated[int, _kinds_that_read("candidates")] = Field(default=8, ge=1, le=64)
    """How many of its likeliest moves an `afterstates` network looks past."""
    heads: dict[HeadName, Annotated[int, Field(ge=1, le=65_536)]] = Field(default={}, max_length=16)
    """The size of each further output."""
    options: Options = Field(default={})
    """Any keys, for a network of your own."""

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
        """The network for the features that the game offers, or else for its observation."""
        if KINDS["patterns"].fits(game):
            return NetworkConfig(kind="patterns", width=128, blocks=3)
        if KINDS["move_kinds"].fits(game):
            return NetworkConfig(kind="move_kinds", width=48, blocks=2)
        for shapes in (WINDOWS, ["line3", "2x2"]):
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
    """Whether the observation is a board of pieces, whose table is not too large."""
    rows, columns, _ = game.observation_shape
    if min(rows, columns) < 2 or rows * columns > MOST_BOARD_CELLS:
        return False
    table = WindowTable(game, shapes)
    return table.size <= MOST_DEFAULT_ROWS and table.states.min() < MOST_STATES
