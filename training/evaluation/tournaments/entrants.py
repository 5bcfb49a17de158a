"""Who plays in a tournament: the agents that are given, and the anchor if it is not among them."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ....agents import Agent, BatchAgent
from ....agents.player import Player, name_of
from ....agents.populations import members_of
from ....agents.registry import AgentName, as_name, identity_of
from ....envs import Game
from ..arena import find_players, number_namesakes

MAX_AGENTS = 40


class Entrants(NamedTuple):
    """The game and the players of a tournament."""

    game: Game
    players: list[Player]
    """They are sorted by name, so that nothing depends on the order in which they were given."""
    anchor: int
    """The index of the player that is rated 0."""


def gather_entrants(
    agents: Sequence[AgentName | Agent],
    anchor: AgentName | Agent,
    game: str | Game | None,
    seed: int,
    device: str | None,
) -> Entrants:
    """Make a player for each agent or member of a folder, and one for the anchor if it is new."""
    if isinstance(agents, str | os.PathLike) or not agents:
        raise ValueError("a tournament takes a list of agents")
    entrants = [member for agent in agents for member in members_of(agent)]
    if len(entrants) > MAX_AGENTS:
        raise ValueError(f"a tournament takes at most {MAX_AGENTS} agents, not {len(entrants)}")
    game, players = find_players(entrants, game, seed, device)

    is_anchor = [_names_the_anchor(entrant, anchor) for entrant in entrants]
    if not any(is_anchor):
        _, (newcomer,) = find_players([anchor], game, seed, device)
        is_anchor = [_play_alike(player.agent, newcomer.agent) for player in players]
        if not any(is_anchor):
            players.append(newcomer)
            is_anchor.append(True)
    if len(players) < 2:
        raise ValueError(f"a tournament needs an agent besides {name_of(anchor)}")

    number_namesakes(players)
    anchor_name = players[is_anchor.index(True)].name
    players.sort(key=lambda player: player.name)
    return Entrants(game, players, anchor=[player.name for player in players].index(anchor_name))


def _names_the_anchor(entrant: AgentName | Agent, anchor: AgentName | Agent) -> bool:
    """Return whether an entrant is given by the anchor's name, or is the anchor object itself."""
    if isinstance(anchor, str | os.PathLike):
        return name_of(as_name(entrant)) == name_of(as_name(anchor))
    return entrant is anchor


def _play_alike(one: Agent, other: Agent) -> bool:
    """Return whether two agents are the same baseline, or the same weights played the same way."""
    if not isinstance(one, BatchAgent) or type(one) is not type(other):
        return one is other
    for setting in ("simulations", "temperature"):
        if getattr(one, setting, None) != getattr(other, setting, None):
            return False
    return identity_of(one) == identity_of(other)
