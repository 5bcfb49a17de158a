"""The trained networks that come with Fourfold, one for each built-in game."""

from pathlib import Path

from ...envs import Game
from ...envs.registry import file_stem

NETWORK_NAMES = ("pretrained", "pretrained:1", "untrained")
"""`pretrained:1` stays what it is for good, and `pretrained` is the newest."""


def pretrained_file(game: Game, name: str = "pretrained") -> Path:
    folder = Path(__file__).parent / ("release_1" if name == "pretrained:1" else "")
    return folder / f"{file_stem(game)}.safetensors"


def has_pretrained(game: Game) -> bool:
    return pretrained_file(game).is_file()
