"""Running the server of the browser board, which only this machine can reach."""

import os
import socket
from collections.abc import Sequence
from types import FrameType

import uvicorn

from ...agents.player import Player
from ...envs.kernels.randomness import make_streams
from ..live_game import PERSON, LiveGame
from .api import make_app
from .guard import Guard
from .roster import Roster
from .views import describe_position, describe_start

ADDRESS = "127.0.0.1"


def serve(
    start: LiveGame, players: Sequence[Player | None], seed: int, port: int, first_is_random: bool
) -> None:
    """Serve the board until Ctrl-C.

    Args:
        start: The game that the page opens with.
        players: The agent in each seat, or None where a person plays.
        seed: The seed with which agents break ties in that game.
        port: The port to listen on, or 0 for any free one.
        first_is_random: Whether the first player was drawn at random.
    """
    describe_position(start)  # This refuses a game that has no board for the browser.

    agents = [player for player in players if player]
    for player in agents:
        player.begin(make_streams(seed, 1))
    roster = Roster(start.game, agents)
    names = [player.name if player else PERSON for player in players]
    app = make_app(describe_start(start, names, seed, first_is_random), roster)

    with _listen(port) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(app, port), log_level="warning", lifespan="off", ws="none", proxy_headers=False
        )
        print(f"The board is at http://{ADDRESS}:{port}/ (Ctrl-C stops it)", flush=True)
        _Server(config, roster).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ValueError(f"cannot listen on port {port} ({cause}): choose another --port") from None


class _Server(uvicorn.Server):
    """A server that cuts any thinking short on Ctrl-C, instead of waiting for it."""

    def __init__(self, config: uvicorn.Config, roster: Roster) -> None:
        super().__init__(config)
        self._roster = roster

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._roster.closing.set()
        super().handle_exit(sig, frame)
