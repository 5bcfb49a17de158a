"""Making the agent that a name stands for, and giving it threads and a device."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.checks import check_integer, check_number, check_seed, normalise, unknown
from ...core.import_paths import allow_code, call_named, is_import_path, split_text
from ...envs import Game, get_game
from ..base import MAX_SIMULATIONS, Agent, BatchAgent, required_game
from ..baselines.heuristic import HeuristicAgent
from ..baselines.minimax import MinimaxAgent
from ..baselines.uct import MonteCarloAgent
from ..baselines.uniform import RandomAgent
from ..pretrained import NETWORK_NAMES
from ..solvers import make_solver
from .names import (
    BASELINES,
    AgentName,
    Baseline,
    check_simulations,
    is_baseline,
    join_search,
    parse_baseline,
    split_search,
)

if TYPE_CHECKING:
    from torch import nn

    from ..networks.base import Network

MAX_TEMPERATURE = 1_000_000


def make_agent(
    name: "AgentName | nn.Module",
    game: str | Game | None = None,
    seed: int | None = None,
    *,
    simulations: int | None = None,
    temperature: float | None = None,
) -> Any:
    """Make an agent, which is an object with `act`. For a network, it is a `NetworkAgent`.

    Args:
        name: A name such as `random`, `minimax:4` or `runs/first@200`; or a network; or a torch
            module that takes scaled observations.
        game: The game or its name. A model or a network knows its game, so it needs none.
        seed: The seed with which the agent breaks ties and samples moves.
        simulations: How many simulations a network searches with, in place of `@N` in its name.
        temperature: The temperature at which a network samples. At 0, the default, it plays its
            best move.
    """
    check_seed(seed)
    game = None if game is None else get_game(game)

    if is_module(name):
        label = type(name).__name__
        network = _wrap_module(name, label, game)
        return network_agent(label, network, seed, simulations, temperature)
    if not isinstance(name, str | os.PathLike):
        raise ValueError(f"an agent's name must be a string, a path or a network, not {name!r}")

    source, named_simulations = split_search(name)
    if isinstance(name, str) and (is_baseline(source) or is_import_path(source)):
        if (named_simulations, simulations, temperature) != (None, None, None):
            raise ValueError(f"{name!r}: only a network can search with @, or have a temperature")
        game = required_game(game, name)
        if is_import_path(source):
            return _users_agent(source.strip(), game, seed)
        return _baseline_agent(parse_baseline(source), game, seed)

    if named_simulations is not None:
        if simulations is not None:
            raise ValueError(f"{name!r} has its simulations after the @: give them only once")
        simulations = check_simulations(name, named_simulations)
    label, network = _load_network(name, source, game, seed)
    return network_agent(label, network, seed, simulations, temperature)


def as_agent(agent: AgentName | Agent, game: str | Game | None, seed: int | None = None) -> Agent:
    """Return `agent` itself if it is an agent that can play `game`, or else the one it names."""
    if not isinstance(agent, Agent):
        if not (isinstance(agent, str | os.PathLike) or is_module(agent)):
            raise ValueError(
                f"{agent!r} is neither an agent's name, a network nor an object with act()"
            )
        return make_agent(agent, game, seed)

    if isinstance(agent, BatchAgent) and game is not None:
        wanted = get_game(game).name
        if agent.game.name != wanted:
            raise ValueError(f"{agent.name} is for {agent.game.name}, and cannot play {wanted}")
    return agent


def allow_network(name: str) -> None:
    """Let this process load models whose network is `python:package.module:factory`."""
    allow_code(name)


def with_threads(agent: Agent, threads: int) -> Agent:
    """Limit a built-in agent to that many threads, and return it. Others are left as they are."""
    if isinstance(agent, BatchAgent):
        agent.threads = threads
    return agent


def on_device(agents: Iterable[Agent], device: str | None) -> None:
    """Move the networks among `agents` to "auto", "cpu", "cuda" or "mps". None moves nothing."""
    if device is None:
        return
    from ..networks.devices import resolve_device
    from ..search.agent import NetworkAgent

    device = resolve_device(device)
    for agent in agents:
        if isinstance(agent, NetworkAgent):
            agent.move_to(device)


def is_module(candidate: object) -> bool:
    """Return whether `candidate` is a torch module, without importing torch to find out."""
    return "torch" in sys.modules and isinstance(candidate, sys.modules["torch"].nn.Module)


def _baseline_agent(baseline: Baseline, game: Game, seed: int | None) -> BatchAgent:
    name = baseline.name
    if baseline.family == "random":
        return RandomAgent(name, game, seed)
    if baseline.family == "perfect":
        return make_solver(game).make_agent(name, seed)
    if baseline.family == "heuristic":
        if not game.has_advice:
            raise ValueError(f"{game.name} has no table advice for {name} to follow")
        return HeuristicAgent(name, game, seed)
    if baseline.playouts:
        return MonteCarloAgent(name, game, seed, simulations=baseline.playouts)

    paranoid = baseline.family == "paranoid"
    return MinimaxAgent(
        name, game, seed, depth=baseline.depth, seconds=baseline.seconds, paranoid=paranoid
    )


def _users_agent(name: str, game: Game, seed: int | None) -> Agent:
    """Call the factory in a `python:` name with the game's name, the seed, and any text."""
    factory, text = split_text(name)
    arguments = [game.name, seed, text] if text else [game.name, seed]
    agent = call_named(factory, *arguments)
    if not isinstance(agent, Agent):
        raise ValueError(f"{name} returned {agent!r}, which has no act()")
    return agent


def _wrap_module(module: Any, label: str, game: Game | None) -> "Network":
    """Return a torch module as a `Network`, which it may be already."""
    from ..networks.base import Network
    from ..networks.users import as_network

    if game is None and isinstance(module, Network):
        game = module.game
    return as_network(module, required_game(game, label))


def _load_network(
    name: AgentName, source: str, game: Game | None, seed: int | None
) -> tuple[str, "Network"]:
    """Return the standard spelling of `source`, which is `name` without `@N`, and its network."""
    is_built_in = isinstance(name, str) and normalise(source) in NETWORK_NAMES
    label = normalise(source) if is_built_in else source
    model = label if is_built_in else _model_path(name, source)
    from ..models import load_model, make_network  # Only now, so a typo need not wait for torch.

    if model == "untrained":
        return label, make_network(required_game(game, label), seed=seed or 0)
    return label, load_model(model, game)


def _model_path(name: AgentName, source: str) -> Path:
    """Return `source` as a path that exists, or raise an error that says why it is none."""
    path = Path(source)
    if isinstance(name, str) and not (source and path.exists()):
        looks_like_a_path = path.name != source or path.suffix == ".safetensors"
        if looks_like_a_path:
            raise ValueError(f"there is no run folder or model file at {source}")
        raise unknown("agent", name, [*BASELINES.values(), *NETWORK_NAMES])
    return path


def network_agent(
    label: str,
    network: "Network",
    seed: int | None,
    simulations: int | None,
    temperature: float | None = None,
) -> BatchAgent:
    """Return a network as an agent, whose name is `label` with any `@N`."""
    from ..search.agent import NetworkAgent

    simulations = check_integer("simulations", simulations or 0, 0, MAX_SIMULATIONS)
    temperature = check_number("temperature", temperature or 0, 0, MAX_TEMPERATURE)
    name = join_search(label, simulations or None)
    return NetworkAgent(name, network, seed, simulations, temperature)
