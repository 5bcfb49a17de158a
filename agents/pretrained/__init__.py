"""The trained networks that come with Fourfold, by name and by built-in game."""

from pathlib import Path

from ...envs import Game
from ...envs.registry import file_stem

RELEASES = ("pretrained:1", "pretrained:2", "pretrained:3")
"""Each stays what it is for good. `pretrained` is the last."""
STRANGERS = ("stranger:1", "stranger:2", "stranger:3", "stranger:4")
"""The scorecard's, which nothing that ships has trained against."""
SHIPPED_NAMES = ("pretrained", *RELEASES, *STRANGERS)
NETWORK_NAMES = (*SHIPPED_NAMES, "untrained")


def pretrained_file(game: Game, name: str = "pretrained") -> Path:
    if name == "pretrained":
        name = RELEASES[-1]
    return Path(__file__).parent / name.replace(":", "_") / f"{file_stem(game)}.safetensors"


def has_pretrained(game: Game, name: str = "pretrained") -> bool:
    return pretrained_file(game, name).is_file()
