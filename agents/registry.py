"""Agents by name. Torch is imported only for names that need a network."""

import copy
import os
import random
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator

from ..core.checks import check_integer, check_number, check_seed, normalise, unknown
from ..core.import_paths import allow_code as allow_code, call_named, is_import_path, split_text
from ..envs import Game, get_game
from .base import MAX_SIMULATIONS, Agent, BatchAgent, required_game
from .baselines.heuristic import HeuristicAgent
from .baselines.minimax import MinimaxAgent
from .baselines.minimax_kernel import MAX_DEPTH
from .baselines.uct import MonteCarloAgent
from .baselines.uniform import RandomAgent
from .player import Player, name_of
from .pretrained import NETWORK_NAMES
from .solvers import make_solver

if TYPE_CHECKING:
    from torch import nn

    from .networks.model_file import Model

AgentName = str | os.PathLike[str]

MAX_SECONDS = 3600
MAX_PLAYOUTS = 1_000_000
MAX_TEMPERATURE = 1_000_000

_RANDOM_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

_SEARCH = re.compile(r"(.*)@([0-9]+)\s*$", re.DOTALL)


class BoundName(str):
    """An agent's name that carries what it stood for, so it means the same at any time and place.

    `source` and `simulations` are the parts of the name, as `split_search` found them.
    """

    target: "Model | Agent | list[BoundName]"
    """A list, for a folder of networks."""
    source: str
    simulations: int | None

    @classmethod
    def of(cls, name: str, target: "Model | Agent | list[BoundName]", source: str) -> Self:
        bound = cls(name)
        bound.target, bound.source = target, source
        has_search = source not in (name, _expand_home(name))
        bound.simulations = int(name.rpartition("@")[2]) if has_search else None
        return bound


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

    bound = name.target if isinstance(name, BoundName) else None
    if isinstance(bound, list):
        raise ValueError(f"{name} is a folder of networks: name one of them")
    if isinstance(bound, Agent):
        return copy.copy(bound) if isinstance(bound, BatchAgent) else bound
    source, search = split_search(name)
    if isinstance(name, str) and not _is_network(source):
        if (search, simulations, temperature) != (None, None, None):
            raise ValueError(f"{name!r}: only a network can search with @, or have a temperature")
        if is_import_path(name):
            return _users_agent(name.strip(), required_game(chosen, name), seed)
        family, colon, argument = (part.strip() for part in source.lower().partition(":"))
        make = _BASELINES[family]
        return make(family, argument if colon else None, required_game(chosen, name), seed)

    if search is not None:
        if simulations is not None:
            raise ValueError(f"{name!r} has its simulations after the @: give them only once")
        simulations = check_integer(f"{name!r}: simulations", search, 1, MAX_SIMULATIONS)
    if isinstance(name, str) and normalise(source) in NETWORK_NAMES:
        source = normalise(source)
        return _network_agent(source, bound or source, chosen, seed, simulations, temperature)
    if bound or isinstance(name, os.PathLike) or (source and Path(source).exists()):
        return _network_agent(source, bound or Path(source), chosen, seed, simulations, temperature)
    if Path(source).name != source or Path(source).suffix == ".safetensors":
        raise ValueError(f"there is no run folder or model file at {source}")
    raise unknown("agent", name, _EXAMPLES)


def allow_network(name: str) -> None:
    """Let this process load models whose network is `python:package.module:factory`."""
    allow_code(name)


def split_search(name: AgentName) -> tuple[str, int | None]:
    """A name without its final `@N`, and that N. A path object has none."""
    if isinstance(name, BoundName):
        return name.source, name.simulations
    is_text = isinstance(name, str)
    name = _expand_home(os.fspath(name))
    if not (found := is_text and _SEARCH.fullmatch(name)) or split_text(name)[1]:
        return os.fspath(name), None
    source, simulations = found[1], int(found[2])
    if is_built_in(source) or not os.path.exists(name):  # noqa: PTH110
        return source, simulations
    if source and Path(source).exists():
        raise ValueError(
            f"{name} may be the path of that name, or {source} with {simulations} simulations: "
            f"write {name}/ for the first, or {source}/@{simulations} for the second"
        )
    return os.fspath(name), None


def as_name(agent: Any) -> Any:
    """A path object as a name that can be read as nothing else. `~` is expanded."""
    if isinstance(agent, BoundName) or not isinstance(agent, str | os.PathLike):
        return agent
    path = _expand_home(os.fspath(agent))
    if isinstance(agent, str):
        return path
    start = os.curdir + os.sep if is_built_in(_SEARCH.sub(r"\1", path)) else ""
    return start + path + (os.sep if _SEARCH.fullmatch(path) else "")


def _expand_home(name: str) -> str:
    """Replace a leading `~` with the home folder, also in `~@200`."""
    start, at_sign, rest = name.partition("@")
    return os.path.expanduser(start) + at_sign + rest  # noqa: PTH111  (A Path drops a final slash.)


NameSetting = Annotated[str, BeforeValidator(as_name)]
"""An agent's name in settings, where it may be given as a path."""


def names_a_model(source: str) -> bool:
    """Whether a name without its `@N` stands for stored weights."""
    return _is_network(source) and normalise(source) != "untrained"


def _is_network(source: str) -> bool:
    family = source.lower().partition(":")[0].strip()
    return not is_import_path(source) and family not in _BASELINES


def is_built_in(source: str) -> bool:
    return not _is_network(source) or normalise(source) in NETWORK_NAMES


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


def digest_of(agent: Agent) -> str | None:
    """That of its network's present weights, if it is a network."""
    if not (isinstance(agent, BatchAgent) and _is_module(getattr(agent, "network", None))):
        return None
    from .networks.model_file import Model

    return Model.of(vars(agent)["network"]).digest


def identity_of(agent: Agent) -> str:
    """The same for an agent under any of its names. A network's search makes no difference."""
    if isinstance(agent, MinimaxAgent) and agent.depth:
        is_max_n = not agent.paranoid or agent.game.sides == 2
        return f"{'minimax' if is_max_n else 'paranoid'}:{agent.depth}"
    return digest_of(agent) or name_of(agent)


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
    """`source` is a module, a `Model`, a model's path, or one of `NETWORK_NAMES`."""
    from .models import load_model, make_network
    from .networks.base import Network
    from .networks.kinds.users import as_network
    from .networks.model_file import Model
    from .search.agent import NetworkAgent

    simulations = check_integer("simulations", simulations or 0, 0, MAX_SIMULATIONS)
    temperature = check_number("temperature", temperature or 0, 0, MAX_TEMPERATURE)
    if _is_module(source):
        own = source.game if isinstance(source, Network) else None
        network = as_network(source, required_game(game or own, name))
    elif isinstance(source, Model):
        network = source.network(game)
    elif isinstance(source, str) and name == "untrained":
        network = make_network(required_game(game, name), seed=seed or 0)
    else:
        network = load_model(source, game)
    name += f"@{simulations}" * bool(simulations)
    return NetworkAgent(name, network, seed, simulations, temperature)


def _users_agent(name: str, game: Game, seed: int | None) -> Agent:
    factory, text = split_text(name)
    agent = call_named(factory, game.name, seed, *[text] * bool(text))
    if not isinstance(agent, Agent):
        raise ValueError(f"{name} returned {agent!r}, which has no act()")
    return agent


def separate_player(player: Player, game: Game, seed: int) -> Player:
    """Return a player like this one that shares no memory with it, to play another game at once.

    An agent with a `python:` name is made again by its factory, with `seed`. Any other is copied.
    """
    if is_import_path(player.name):
        agent = make_agent(player.name, game, seed)
    else:
        agent = _copy_agent(player)
    if agent is player.agent:
        raise _cannot_separate(player, "there is only one such object")
    return Player(player.name, agent)


def _copy_agent(player: Player) -> Agent:
    """Return a deep copy of a user's agent, unless copies would not play as the original does."""
    copied: dict[int, Any] = {}
    try:
        agent = copy.deepcopy(player.agent, copied)
    except Exception as error:
        raise _cannot_separate(player, f"it cannot be copied ({error})") from error

    has_generator = any(isinstance(part, _RANDOM_GENERATORS) for part in copied.values())
    if has_generator and not hasattr(agent, "reset"):
        reason = "it has no reset(seed), so its copies would all draw the same random numbers"
        raise _cannot_separate(player, reason)
    return agent


def _cannot_separate(player: Player, reason: str) -> ValueError:
    return ValueError(
        f"{player.name} has no act_batch, so it may remember its game and each game needs its own, "
        f"but {reason}. If it remembers nothing, give it act_batch(observations, action_masks). "
        "Otherwise name it as python:MODULE:FACTORY, with a factory that makes a new one each time"
    )
