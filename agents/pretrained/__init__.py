"""The trained networks that come with Fourfold, one for each built-in game."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...envs import Game
from ...envs.registry import file_stem

if TYPE_CHECKING:
    from ..networks.base import Network


def pretrained_file(game: Game) -> Path:
    return Path(__file__).with_name(f"{file_stem(game)}.safetensors")


def has_pretrained(game: Game) -> bool:
    return pretrained_file(game).is_file()


def load_pretrained(game: Game) -> "Network":
    from ..networks.model_file import load_model

    if not has_pretrained(game):
        raise ValueError(f"no pretrained model ships for {game.name}: make one with fourfold train")
    network = load_model(pretrained_file(game))
    network.game = game
    return network
