"""Exploitability: how much a best response, trained for the purpose, takes from frozen agents."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..agents import Agent, BatchAgent
from ..agents.populations import expanded, with_weights
from ..agents.registry import AgentName, BoundName, as_name
from ..core.checks import normalise
from ..core.settings import Flat, checked, flatten
from ..envs import Game
from ..envs.registry import portable_name
from .config import OpponentsConfig
from .config_files import build_config
from .evaluation.arena import USUAL_OPENING, find_players, number_namesakes
from .runs.callbacks import Callback
from .runs.launch import Run, start

CAVEAT = "This is a lower bound: longer training, or another network, may take more."
FINAL_GAMES, LEAST_FINAL_GAMES = 1000, 100  # In all, and against each agent.

DEFAULTS: Flat = {
    "opponents.current": 0,
    "opponents.fixed": 1,
    "selfplay.opening_moves": USUAL_OPENING,  # As in the matches that it is scored by.
    "selfplay.shortest_opening": USUAL_OPENING,
    "evaluation.games": 200,
    "evaluation.final_simulations": 16,
    "evaluation.foresee": True,
    "evaluation.scorecard": False,
}
BY_ALGORITHM: dict[str, Flat] = {
    "ppo": {"ppo.entropy_weight": 0.03, "learner.learning_rate": 0.005, "learner.batch_size": 1024},
    "alphazero": {
        "opponents.foresee": True,
        "selfplay.simulations": 8,
        "selfplay.wandering": 0,
        "selfplay.easing": 0,
    },
}


def exploit(
    agent: AgentName | Agent | Sequence[AgentName | Agent] | Mapping[Any, float],
    game: str | Game | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    callback: Callback | None = None,
    quiet: bool = False,
) -> Run:
    """Train a best response to `agent`, which takes every other side, and score it on fresh games.

    The run's `results` have the responder's network alone against each agent, and then that network
    searching against each one's replies. Each is a lower bound on what can be taken.

    Args:
        agent: Or a mixture, from which each game draws one: a dict of odds, a list, or a folder of
            networks.
        game: By default, the agent's own.
        settings: As for `load_config`. `algorithm=alphazero` trains with such a search too, and
            `start_from` may name the agent.
        out: As for `train`, like the rest.
    """
    given, (agents, weights) = flatten(settings or {}), with_weights(agent)
    if "opponents.weights" in given and not isinstance(agent, Mapping):
        listed = {
            "fixed": 1,
            "agents": [""] * len(agents),
            "weights": given.pop("opponents.weights"),
        }
        weights = checked(OpponentsConfig, listed).weights or weights
    agents, weights = expanded(agents, weights)
    game, frozen = find_players(agents, game, 0)
    number_namesakes(frozen)
    defaults = DEFAULTS | BY_ALGORITHM.get(normalise(str(given.setdefault("algorithm", "ppo"))), {})
    defaults["evaluation.final_games"] = max(LEAST_FINAL_GAMES, FINAL_GAMES // len(agents))
    if "start_from" in given and "learner.learning_rate" in defaults:
        defaults["learner.learning_rate"] = 0.0004  # A trained network needs gentler steps.
    names, objects = [*map(as_name, agents)], {}
    for index, player in enumerate(frozen):
        if not isinstance(names[index], str):
            names[index] = name = f"<{player.name}>"
            objects[name] = BoundName.of(name, player.agent, name)
            if not isinstance(player.agent, BatchAgent):
                defaults["threads"] = 1  # There is only the one, and it need not be safe to share.
    own = {
        "game": portable_name(game),
        "opponents.agents": names,
        "opponents.weights": weights,
        "evaluation.opponent": names[weights.index(max(weights))],
        "evaluation.final_opponents": names,
    }
    for key in given.keys() & own.keys():
        raise ValueError(f"exploit sets {key} itself: leave it out")
    config = build_config(defaults, own, given, origin="exploit")
    return start(config, objects, out, "exploit", callback, quiet)


def mixture_scores(run: Run) -> dict[str, float]:
    """For the responder alone and with search, its mean score by the agents' odds."""
    weights, count = run.config.opponents.weights, len(run.config.opponents.agents)
    groups = (run.results[first : first + count] for first in range(0, len(run.results), count))
    return {
        it[0].agent: float(np.average([each.score for each in it], 0, weights)) for it in groups
    }
