"""Agents by name. Torch is imported only for names that need a network."""

import copy
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.checks import check_integer, check_number, check_seed, normalise, unknown
from ..core.import_paths import call_named, is_import_path
from ..envs import Game, get_game
from .base import MAX_SIMULATIONS, Agent, BatchAgent, required_game
from .baselines.heuristic import HeuristicAgent
from .baselines.minimax import MinimaxAgent
from .baselines.minimax_kernel import MAX_DEPTH
from .baselines.uct import MonteCarloAgent
from .baselines.uniform import RandomAgent
from .player import name_of
from .pretrained import NETWORK_NAMES
from .solvers import make_solver

if TYPE_CHECKING:
    from torch import nn

AgentName = str | os.PathLike[str]

MAX_SECONDS = 3600
MAX_PLAYOUTS = 1_000_000
MAX_TEMPERATURE = 1_000_000

_lent: dict[str, Agent] = {}


def make_agent(
    name: "AgentName | nn.Module",
    game: str | Game | None = None,
    seed: int | None = None,
    *,
    simulations: int | None = None,
    temperature: float | None = None,
) -> Any:
    """An agent: anything with `act`, and for a network a `NetworkAgent`.

    Args:
        name: Such as `random`, `minimax:4` or `runs/first@200`; or a network, or a torch module of
            scaled observations.
        game: It may be left out for a model or a network, which knows its own.
        seed: Decides how ties are broken, and which moves are drawn.
        simulations: For a network, in place of `@N`.
        temperature: For a network. At 0, the default, it plays its best move.
    """
    check_seed(seed)
    chosen = None if game is None else get_game(game)
    if _is_module(name):
        return _network_agent(type(name).__name__, name, chosen, seed, simulations, temperature)
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"an agent's name must be a string, a path or a network, not {name!r}")

    if (lent := _lent.get(os.fspath(name))) is not None:
        return copy.copy(lent) if isinstance(lent, BatchAgent) else lent
    source, search = split_search(name)
    family, colon, argument = (part.strip() for part in source.lower().partition(":"))
    if isinstance(name, str) and (is_import_path(name) or family in _BASELINES):
        if (search, simulations, temperature) != (None, None, None):
            raise ValueError(f"{name!r}: only a network can search with @, or have a temperature")
        if is_import_path(name):
            return _users_agent(name.strip(), required_game(chosen, name), seed)
        make = _BASELINES[family]
        return make(family, argument if colon else None, required_game(chosen, name), seed)

    if search is not None:
        if simulations is not None:
            raise ValueError(f"{name!r} has its simulations after the @: give them only once")
        simulations = check_integer(f"{name!r}: simulations", search, 1, MAX_SIMULATIONS)
    if isinstance(name, str) and normalise(source) in NETWORK_NAMES:
        return _network_agent(normalise(source), source, chosen, seed, simulations, temperature)
    if isinstance(name, os.PathLike) or (source and Path(source).exists()):
        return _network_agent(source, Path(source), chosen, seed, simulations, temperature)
    if Path(source).name != source or Path(source).suffix == ".safetensors":
        raise ValueError(f"there is no run folder or model file at {source}")
    raise unknown("agent", name, _EXAMPLES)


def split_search(name: AgentName) -> tuple[str, int | None]:
    """A name without its final `@N`, and that N. A path object has none."""
    found = isinstance(name, str) and re.fullmatch(r"(.*)@([0-9]+)\s*", name, re.DOTALL)
    return (found[1], int(found[2])) if found else (os.fspath(name), None)


def without_search(name: str) -> str:
    """The name of just the network in an agent's name."""
    return name if Path(name).exists() else split_search(name)[0]


@contextmanager
def named(agent: AgentName | Agent, game: Game) -> Iterator[str]:
    """A name for any agent, for settings to use. That of an object holds only within this block."""
    if isinstance(agent, str | os.PathLike):
        yield os.path.join(os.curdir, agent) if isinstance(agent, os.PathLike) else agent  # noqa: PTH118
        return
    made = as_agent(agent, game, 0)
    _lent[name := f"<{name_of(made)}>"] = made
    try:
        yield name
    finally:
        del _lent[name]


def as_agent(agent: AgentName | Agent, game: str | Game | None, seed: int | None = None) -> Agent:
    """`agent` itself if it is one that can play `game`, or else the agent that it names."""
    if not isinstance(agent, Agent):
        if not (isinstance(agent, str | os.PathLike) or _is_module(agent)):
            raise ValueError(
                f"{agent!r} is neither an agent's name, a network nor an object with act()"
            )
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


def _check_game(name: str, own: Game, wanted: Game) -> None:
    if own.name != wanted.name:
        raise ValueError(f"{name} is for {own.name}, and cannot play {wanted.name}")


def _plain(family: str, argument: str | None, game: Game, seed: int | None) -> BatchAgent:
    if argument is not None:
        raise ValueError(f"{family} takes no argument, but was given {argument!r}")
    if family == "perfect":
        return make_solver(game).make_agent(family, seed)
    if family == "random":
        return RandomAgent(family, game, seed)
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
_EXAMPLES = (
    "random",
    "heuristic",
    "minimax:DEPTH",
    "paranoid:DEPTH",
    "mcts:SIMULATIONS",
    "perfect",
    *NETWORK_NAMES,
)


def _is_module(thing: object) -> bool:
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Module)


def _network_agent(
    name: str,
    source: Any,
    game: Game | None,
    seed: int | None,
    simulations: int | None,
    temperature: float | None,
) -> BatchAgent:
    """`source` is a module, a model's path, or one of `NETWORK_NAMES`."""
    from .models import load_model, make_network
    from .networks.base import Network
    from .networks.kinds.users import as_network
    from .search.agent import NetworkAgent

    simulations = check_integer("simulations", simulations or 0, 0, MAX_SIMULATIONS)
    temperature = check_number("temperature", temperature or 0, 0, MAX_TEMPERATURE)
    if _is_module(source):
        own = source.game if isinstance(source, Network) else None
        network = as_network(source, required_game(game or own, name))
    elif isinstance(source, str) and name == "untrained":
        network = make_network(required_game(game, name), seed=seed or 0)
    else:
        network = load_model(source, game)
    name += f"@{simulations}" * bool(simulations)
    return NetworkAgent(name, network, seed, simulations, temperature)


def _users_agent(name: str, game: Game, seed: int | None) -> Agent:
    agent = call_named(name, game.name, seed)
    if not isinstance(agent, Agent):
        raise ValueError(f"{name} returned {agent!r}, which has no act()")
    return agent
