"""The trained networks that come with Fourfold, one for each built-in game."""

from pathlib import Path

from ...envs import Game
from ...envs.registry import file_stem

NETWORK_NAMES = ("pretrained", "pretrained:1", "untrained")
"""`pretrained:1` stays what it is for good, and `pretrained` is the newest."""


def newest_file(game: Game) -> Path:
    return Path(__file__).with_name(f"{file_stem(game)}.safetensors")


def pretrained_file(game: Game, name: str = "pretrained") -> Path:
    newest = newest_file(game)
    first = newest.parent / "release_1" / newest.name
    return newest if name == "pretrained" and newest.is_file() else first


def has_pretrained(game: Game) -> bool:
    return pretrained_file(game).is_file()
