"""The agents that a request may choose: built-in ones within limits, and the command line's."""

import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import cast

from ...agents import make_agent
from ...agents.player import Player
from ...agents.pretrained import NETWORK_NAMES, has_pretrained
from ...agents.search.agent import NetworkAgent
from ...agents.solvers import has_solver
from ...core.checks import check_integer, normalise
from ...core.threads import cancelled_when
from ...envs import Game, get_game
from ...envs.compiling.waiting import working_clock
from ..live_game import BoardAgent, LiveGame

MAX_DEPTH = 12
MAX_SECONDS = 5
MAX_PLAYOUTS = 100_000
MAX_SIMULATIONS = 5000
THINKING_SECONDS = 20

_BUILT_IN = re.compile(
    r"random|heuristic|perfect"
    r"|(?:minimax|paranoid):(?:(?P<depth>\d{1,9})|(?P<seconds>\d{0,9}\.?\d{1,9})s)"
    r"|mcts:(?P<playouts>\d{1,9})"
    rf"|(?:{'|'.join(NETWORK_NAMES)})(?:@(?P<simulations>\d{{1,9}}))?",
    re.ASCII,
)
_PRETRAINED = ["pretrained", "pretrained@100", "pretrained@1000"]
_LIMITS = {"depth": MAX_DEPTH, "playouts": MAX_PLAYOUTS, "simulations": MAX_SIMULATIONS}


class Roster:
    """`named` are the command line's agents, which play only `game`."""

    def __init__(self, game: Game, named: Sequence[Player]) -> None:
        self._named = {(game.name, player.name): player for player in named}
        self._users_agents = {player.name: BoardAgent(player) for player in named}
        self._users_agent_lock = threading.Lock()
        self.closing = threading.Event()

    def offered(self, game: Game) -> list[str]:
        names = [name for own, name in self._named if own == game.name]
        names += _PRETRAINED * has_pretrained(game)
        names += ["random", *["heuristic"] * game.has_advice, "mcts:1000"]
        names += ["minimax:1", "minimax:2", "minimax:1s", *["perfect"] * has_solver(game)]
        return list(dict.fromkeys(names))

    def analysts(self, game: Game) -> list[str]:
        """The first is the default, for which the default opponent is given a search."""
        named = [
            name
            for (own, name), each in self._named.items()
            if own == game.name and _can_analyse(each) and name != "pretrained"
        ]
        return list(
            dict.fromkeys([*named, *["pretrained@400", *_PRETRAINED] * has_pretrained(game)])
        )

    def trained_for_points(self, game: Game) -> list[str]:
        """Networks at the table whose values are no shares of the win."""
        return [
            name
            for (own, name), each in self._named.items()
            if own == game.name and isinstance(each.agent, NetworkAgent) and not _can_analyse(each)
        ]

    def analyst(self, name: str, game: Game) -> NetworkAgent:
        if not _can_analyse(player := self._find(name, game)):
            raise ValueError(f"{name!r} is not a network that plays to win")
        return cast(NetworkAgent, player.agent)

    def allows(self, name: str, game: Game) -> bool:
        with suppress(ValueError):
            return bool(self._find(name, game))
        return False

    def reply(self, name: str, live: LiveGame, seed: int) -> LiveGame:
        with self.player(name, live.game) as player:
            if player.is_built_in:
                return live.let_move(player, seed)
            return self._users_agents[name].move(live, seed)

    @contextmanager
    def player(self, name: str, game: Game) -> Iterator[Player]:
        player = self._find(name, game)
        with self.thinking(THINKING_SECONDS, name):
            if player.is_built_in:
                yield player
            else:
                with self._users_agent_lock:
                    yield player

    @contextmanager
    def thinking(self, seconds: float, who: str) -> Iterator[None]:
        """Raises `TimeoutError` if the work takes longer, compiling aside, or on closing."""
        deadline = working_clock() + seconds
        try:
            with cancelled_when(lambda: self.closing.is_set() or working_clock() > deadline):
                yield
        except CancelledError:
            if self.closing.is_set():
                raise TimeoutError("The server has stopped.") from None
            raise TimeoutError(f"{who} needs more than the limit of {seconds:g} seconds") from None

    def _find(self, name: str, game: Game) -> Player:
        if named := self._named.get((game.name, name)):
            return named
        if not (found := _BUILT_IN.fullmatch(normalise(name))):
            raise ValueError(
                f"{name!r} is neither a built-in agent nor one named on the command line"
            )
        for what, limit in _LIMITS.items():
            if found[what]:
                check_integer(f"{name!r}: {what}", int(found[what]), 1, limit)
        if float(found["seconds"] or 0) > MAX_SECONDS:
            raise ValueError(f"{name!r}: the limit is {MAX_SECONDS} seconds for a move")
        return _built_in(found[0], game.name)


def _can_analyse(player: Player) -> bool:
    return isinstance(player.agent, NetworkAgent) and player.agent.network.reward == "outcome"


@lru_cache(maxsize=16)
def _built_in(name: str, game: str) -> Player:
    """Tabs may share these, since each move draws on a random stream of its own."""
    return Player(name, make_agent(name, get_game(game), 0))
