"""What a version of the scorecard fixes: its scenarios, and the references' scores in them."""

import json
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from ....core.settings import Settings
from ....envs import Game

PROTOCOL_FILE = Path(__file__).with_name("version_1.toml")
REFERENCES_FILE = Path(__file__).with_name("references.json")


class Scenario(Settings):
    against: list[str]
    """One for every other side, or one for each, in playing order after the agent."""
    partner: str | None = None
    """By default, the agent is its own."""
    games: int

    @property
    def name(self) -> str:
        return ", then ".join(self.against) + (f", beside {self.partner}" if self.partner else "")

    def seating(self, game: Game) -> list[str | None]:
        """Who has each seat while the agent has the first. The agent is None."""
        others = self.against * ((game.sides - 1) // len(self.against))
        return [None, *others] + [self.partner, *others] * (game.seats // game.sides - 1)


class Protocol(Settings):
    version: int
    opening_moves: int
    seed: int
    search: dict[str, Any]
    """Arguments of `Search`."""
    scenarios: dict[str, list[Scenario]]
    """By game."""


@cache
def protocol() -> Protocol:
    return Protocol.model_validate(tomllib.loads(PROTOCOL_FILE.read_text("utf-8")))


def has_scorecard(game: Game) -> bool:
    return game.name in protocol().scenarios


def reference_scores() -> dict[str, dict[str, float]]:
    """By game, and then by agent."""
    return json.loads(REFERENCES_FILE.read_bytes())
