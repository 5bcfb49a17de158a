"""What a version of the scorecard fixes: its scenarios, and the reference agents' scores."""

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
    """One match of the scorecard."""

    against: list[str]
    """One opponent for all the other sides, or one for each, in playing order after the agent."""
    partner: str | None = None
    """Who shares the agent's side. By default, the agent is its own partner."""
    games: int

    @property
    def name(self) -> str:
        """Its opponents and any partner, as results call it."""
        opponents = ", then ".join(self.against)
        return f"{opponents}, beside {self.partner}" if self.partner else opponents

    def seating(self, game: Game) -> list[str | None]:
        """Return who has each seat while the agent has the first. None stands for the agent."""
        other_sides = self.against * ((game.sides - 1) // len(self.against))
        partners = game.seats // game.sides - 1
        return [None, *other_sides] + [self.partner, *other_sides] * partners


class Protocol(Settings):
    """Everything that decides the games of a version of the scorecard."""

    version: int
    opening_moves: int
    seed: int
    search: dict[str, Any]
    """The arguments of `Search`, for the opponents that search."""
    scenarios: dict[str, list[Scenario]]
    """Each game's scenarios, by the game's name."""


@cache
def protocol() -> Protocol:
    """Return the protocol of the present version."""
    return Protocol.model_validate(tomllib.loads(PROTOCOL_FILE.read_text("utf-8")))


def has_scorecard(game: Game) -> bool:
    """Return whether the protocol has scenarios for a game."""
    return game.name in protocol().scenarios


def reference_scores() -> dict[str, dict[str, float]]:
    """Return the scores of well-known agents, by game and then by agent."""
    return json.loads(REFERENCES_FILE.read_bytes())
