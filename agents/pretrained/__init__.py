"""The trained networks that come with Fourfold: under each name, one for each built-in game."""

from pathlib import Path

from ...envs import Game
from ...envs.registry import file_stem

RELEASES = ("pretrained:1", "pretrained:2")
"""Each stays what it is for good, and `pretrained` is the last."""
STRANGERS = ("stranger:1", "stranger:2", "stranger:3", "stranger:4")
"""The scorecard's, which nothing that ships has trained against."""
SHIPPED_NAMES = ("pretrained", *RELEASES, *STRANGERS)
NETWORK_NAMES = (*SHIPPED_NAMES, "untrained")


def pretrained_file(game: Game, name: str = "pretrained") -> Path:
    folder = (RELEASES[-1] if name == "pretrained" else name).replace(":", "_")
    return Path(__file__).parent / folder / f"{file_stem(game)}.safetensors"


def has_pretrained(game: Game) -> bool:
    return pretrained_file(game).is_file()
