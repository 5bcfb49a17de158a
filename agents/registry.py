"""Agents by name. Torch is imported only for names that need a network."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..core.checks import check_integer, check_seed, normalise, unknown
from ..core.import_paths import call_import_path, is_import_path
from ..envs import Game, get_game
from .base import Agent, BatchAgent, ScoringAgent
from .baselines.heuristic import HeuristicAgent
from .baselines.minimax import MinimaxAgent
from .baselines.uct import MonteCarloAgent
from .solvers import make_solver

AgentName = str | os.PathLike[str]

MAX_DEPTH = 64
MAX_SECONDS = 3600
MAX_SIMULATIONS = 100_000
MAX_PLAYOUTS = 1_000_000


class GameNeededError(ValueError):
    """The agent could play any game, and none was named."""


def make_agent(name: AgentName, game: str | Game | None = None, seed: int | None = None) -> Any:
    """The agent called `name`, such as `random`, `minimax:4` or `runs/first@200`.

    `game` may be left out for a model, which knows its own. `seed` decides how ties are broken.
    """
    check_seed(seed)
    chosen = None if game is None else get_game(game)
    if isinstance(name, os.PathLike):
        return _network_agent(os.fspath(name), Path(name), chosen, seed, 0)
    if not isinstance(name, str):
        raise ValueError(f"an agent's name must be a string or a path, not {name!r}")
    if is_import_path(name):
        return _users_agent(name.strip(), _required(chosen, name), seed)

    source, search = split_search(name)
    family, colon, argument = (part.strip() for part in source.lower().partition(":"))
    if family in _BASELINES:
        if search is not None:
            raise ValueError(f"{name!r}: only a network can search with @")
        return _BASELINES[family](
            family, argument if colon else None, _required(chosen, name), seed
        )

    simulations = 0
    if search is not None:
        simulations = check_integer(f"{name!r}: simulations", search, 1, MAX_SIMULATIONS)
    if (built_in := normalise(source)) in _NETWORKS:
        return _network_agent(normalise(name), built_in, _required(chosen, name), seed, simulations)
    if source and Path(source).exists():
        return _network_agent(name, Path(source), chosen, seed, simulations)
    if Path(source).name != source or Path(source).suffix == ".safetensors":
        raise ValueError(f"there is no run folder or model file at {source}")
    raise unknown("agent", name, _EXAMPLES)


def split_search(name: AgentName) -> tuple[str, int | None]:
    """A name without its final `@N`, and that N. A path object has none."""
    found = isinstance(name, str) and re.fullmatch(r"(.*)@([0-9]+)\s*", name, re.DOTALL)
    return (found[1], int(found[2])) if found else (os.fspath(name), None)


def as_agent(agent: AgentName | Agent, game: str | Game | None, seed: int | None = None) -> Agent:
    """`agent` itself if it is one that can play `game`, or else the agent that it names."""
    if not isinstance(agent, Agent):
        if not isinstance(agent, str | os.PathLike):
            raise ValueError(f"{agent!r} is neither an agent's name nor an object with act()")
        return make_agent(agent, game, seed)
    if isinstance(agent, BatchAgent) and game is not None:
        _check_game(agent.name, agent.game, get_game(game))
    return agent


def with_threads(agent: Agent, threads: int) -> Agent:
    """`agent`, limited to that many threads if it is a built-in one."""
    if isinstance(agent, BatchAgent):
        agent.threads = threads
    return agent


def on_device(agents: Iterable[Agent], device: str | None) -> None:
    """Move the networks among `agents` to "auto", "cpu", "cuda" or "mps". None leaves them."""
    if device is not None:
        from .networks.devices import resolve_device
        from .search.agent import NetworkAgent

        device = resolve_device(device)
        for agent in agents:
            if isinstance(agent, NetworkAgent):
                agent.move_to(device)


def _required(game: Game | None, name: str) -> Game:
    if game is None:
        raise GameNeededError(
            f"name the game (--game): {name!r} is not a model, which knows its own"
        )
    return game


def _check_game(name: str, own: Game, wanted: Game) -> None:
    if own.name != wanted.name:
        raise ValueError(f"{name} is for {own.name}, and cannot play {wanted.name}")


def _plain(family: str, argument: str | None, game: Game, seed: int | None) -> BatchAgent:
    if argument is not None:
        raise ValueError(f"{family} takes no argument, but was given {argument!r}")
    if family == "perfect":
        return make_solver(game).make_agent(family, seed)
    if family == "random":
        return ScoringAgent(family, game, seed)
    if not game.has_advice:
        raise ValueError(f"{game.name} has no table advice for {family} to follow")
    return HeuristicAgent(family, game, seed)


def _mcts(family: str, argument: str | None, game: Game, seed: int | None) -> BatchAgent:
    name = f"{family}:{argument or ''}"
    if argument and re.fullmatch("[0-9]{1,9}", argument) and 1 <= int(argument) <= MAX_PLAYOUTS:
        return MonteCarloAgent(name, game, seed, int(argument))
    raise ValueError(f"{name!r} needs from 1 to {MAX_PLAYOUTS:,} simulations, as in {family}:1000")


def _minimax(family: str, argument: str | None, game: Game, seed: int | None) -> BatchAgent:
    name, paranoid = f"{family}:{argument or ''}", family == "paranoid"
    if argument and re.fullmatch("[0-9]{1,9}", argument) and 1 <= int(argument) <= MAX_DEPTH:
        return MinimaxAgent(name, game, seed, depth=int(argument), paranoid=paranoid)
    timed = re.fullmatch(r"([0-9]*\.?[0-9]+) *s", argument or "")
    if timed and 0 < float(timed[1]) <= MAX_SECONDS:
        return MinimaxAgent(name, game, seed, seconds=float(timed[1]), paranoid=paranoid)
    raise ValueError(
        f"{name!r} needs a depth from 1 to {MAX_DEPTH}, as in {family}:4, "
        f"or a time of at most {MAX_SECONDS} seconds, as in {family}:0.5s"
    )


_BASELINES: dict[str, Callable[[str, str | None, Game, int | None], BatchAgent]] = {
    "random": _plain,
    "heuristic": _plain,
    "minimax": _minimax,
    "paranoid": _minimax,
    "mcts": _mcts,
    "perfect": _plain,
}
_NETWORKS = ("pretrained", "untrained")
_EXAMPLES = (
    "random",
    "heuristic",
    "minimax:DEPTH",
    "paranoid:DEPTH",
    "mcts:SIMULATIONS",
    "perfect",
    *_NETWORKS,
)


def _network_agent(
    name: str, source: Path | str, game: Game | None, seed: int | None, simulations: int
) -> BatchAgent:
    """`source` is a model's path, or one of `_NETWORKS`."""
    from .networks.config import NetworkConfig
    from .networks.kinds.build import build_network
    from .networks.model_file import load_model
    from .pretrained import load_pretrained
    from .search.agent import NetworkAgent

    if isinstance(source, Path):
        network = load_model(source)
        _check_game(f"the model {source}", network.game, game or network.game)
    elif source == "pretrained":
        network = load_pretrained(_required(game, name))
    else:
        game = _required(game, name)
        network = build_network(game, NetworkConfig.default(game), seed or 0)
    return NetworkAgent(name, network, seed, simulations)


def _users_agent(name: str, game: Game, seed: int | None) -> Agent:
    agent = call_import_path(name, game.name, seed)
    if not isinstance(agent, Agent):
        raise ValueError(f"{name} returned {agent!r}, which has no act()")
    return agent
