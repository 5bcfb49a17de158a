"""The trained networks that come with Fourfold, one for each built-in game."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...envs import Game

if TYPE_CHECKING:
    from ..networks import Network


def pretrained_file(game: Game) -> Path:
    """Options after a + share the network of the plain game."""
    stem = game.name.partition("+")[0].replace(":", "_")
    return Path(__file__).with_name(f"{stem}.safetensors")


def has_pretrained(game: Game) -> bool:
    return pretrained_file(game).is_file()


def load_pretrained(game: Game) -> "Network":
    from ..model_file import load_model

    if not has_pretrained(game):
        raise ValueError(f"no pretrained model ships for {game.name}: make one with fourfold train")
    network = load_model(pretrained_file(game))
    network.game = game
    return network
