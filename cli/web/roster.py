"""The agents that a request may choose: built-in ones within limits, and the command line's.

A request can never name a file or code, because any program on the machine can send one.
"""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache
from typing import cast

from ...agents import make_agent
from ...agents.player import Player
from ...agents.pretrained import has_pretrained
from ...agents.registry.names import Limits, built_in_name
from ...agents.search.agent import NetworkAgent
from ...agents.solvers import has_solver
from ...core.threads import cancelled_when
from ...envs import Game, get_game
from ...envs.compiling.waiting import wall_clock
from ..live_game import BoardAgent, LiveGame

LIMITS = Limits(depth=12, seconds=5, playouts=100_000, simulations=5000)
THINKING_SECONDS = 20

_PRETRAINED = ("pretrained", "pretrained@100", "pretrained@1000")
_DEFAULT_ANALYST = "pretrained@400"


class Roster:
    """The agents that may play and analyse in the browser, and the time that they may take.

    Args:
        game: The game that the server was started with.
        named: The agents that were named on the command line, which play only that game.

    Attributes:
        closing: Set this to cut all thinking short, when the server is about to stop.
    """

    def __init__(self, game: Game, named: Sequence[Player]) -> None:
        self.closing = threading.Event()
        self._game = game
        self._named = {player.name: player for player in named}
        self._board_agents = {player.name: BoardAgent(player) for player in named}
        self._users_agent_lock = threading.Lock()

    def offered(self, game: Game) -> list[str]:
        """Return the names in the page's list of players. The first is the default opponent."""
        names = list(self._named_for(game))
        if has_pretrained(game):
            names += _PRETRAINED
        names.append("random")
        if game.has_advice:
            names.append("heuristic")
        names += ["mcts:1000", "minimax:1", "minimax:2", "minimax:1s"]
        if has_solver(game):
            names.append("perfect")
        return list(dict.fromkeys(names))

    def analysts(self, game: Game) -> list[str]:
        """Return the names of the networks that can analyse `game`. The first is the default."""
        # Plain `pretrained` is the default opponent, and analyses better when it is given a search.
        names = [
            name
            for name, player in self._named_for(game).items()
            if _can_analyse(player) and name != "pretrained"
        ]
        if has_pretrained(game):
            names += [_DEFAULT_ANALYST, *_PRETRAINED]
        return list(dict.fromkeys(names))

    def trained_for_points(self, game: Game) -> list[str]:
        """Return the named networks that cannot analyse, as they predict points and not wins."""
        return [
            name
            for name, player in self._named_for(game).items()
            if isinstance(player.agent, NetworkAgent) and not _can_analyse(player)
        ]

    def analyst(self, name: str, game: Game) -> NetworkAgent:
        """Return the network of that name, or raise `ValueError` if it cannot analyse."""
        player = self._find(name, game)
        if not _can_analyse(player):
            raise ValueError(f"{name!r} is not a network that plays to win")
        return cast(NetworkAgent, player.agent)

    def allows(self, name: str, game: Game) -> bool:
        """Return whether a request may choose the agent of that name for `game`."""
        try:
            self._find(name, game)
        except ValueError:
            return False
        return True

    def reply(self, name: str, live: LiveGame, seed: int) -> LiveGame:
        """Return the game after the move of the agent of that name."""
        with self.player(name, live.game) as player:
            if player.is_built_in:
                return live.let_move(player, seed)
            with self._users_agent_lock:  # A user's agent may not be safe on several threads.
                return self._board_agents[name].move(live, seed)

    @contextmanager
    def player(self, name: str, game: Game) -> Iterator[Player]:
        """Yield the player of that name, and hold the block to the time limit of one move."""
        player = self._find(name, game)
        with self.thinking(THINKING_SECONDS, name):
            yield player

    @contextmanager
    def thinking(self, seconds: float, who: str) -> Iterator[None]:
        """Raise `TimeoutError` if the block takes more than `seconds`, or the server is closing.

        Time that is spent compiling kernels does not count.
        """
        deadline = wall_clock() + seconds
        try:
            with cancelled_when(lambda: self.closing.is_set() or wall_clock() > deadline):
                yield
        except CancelledError:
            if self.closing.is_set():
                raise TimeoutError("The server has stopped.") from None
            raise TimeoutError(f"{who} needs more than the limit of {seconds:g} seconds") from None

    def _named_for(self, game: Game) -> dict[str, Player]:
        return self._named if game.name == self._game.name else {}

    def _find(self, name: str, game: Game) -> Player:
        """Return the player of that name, or raise `ValueError` if no request may choose it."""
        if name in self._named_for(game):
            return self._named[name]
        standard_name = built_in_name(name, LIMITS)
        if standard_name is None:
            raise ValueError(
                f"{name!r} is neither a built-in agent nor one named on the command line"
            )
        return _built_in_player(standard_name, game.name)


def _can_analyse(player: Player) -> bool:
    """Return whether a player is a network whose values predict the outcome, not points."""
    return isinstance(player.agent, NetworkAgent) and player.agent.network.reward == "outcome"


@lru_cache(maxsize=16)
def _built_in_player(name: str, game: str) -> Player:
    """Return a player that tabs can share, since each move brings its own random state."""
    return Player(name, make_agent(name, get_game(game), seed=0))
