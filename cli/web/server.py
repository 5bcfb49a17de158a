"""Running the server, on this machine only."""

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


class _Server(uvicorn.Server):
    """Cuts any thinking short on Ctrl-C, instead of waiting for it."""

    def __init__(self, config: uvicorn.Config, roster: Roster) -> None:
        super().__init__(config)
        self._roster = roster

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._roster.closing.set()
        super().handle_exit(sig, frame)


def serve(
    start: LiveGame, players: Sequence[Player | None], seed: int, port: int, is_drawn: bool
) -> None:
    """Serve until Ctrl-C.

    Args:
        players: None for each seat that a person plays.
        is_drawn: Whether chance chose who starts.
    """
    describe_position(start)  # Refuses a game that has no board.
    agents = [player for player in players if player]
    for player in agents:
        player.begin(make_streams(seed, 1))
    roster = Roster(start.game, agents)
    seats = [player.name if player else PERSON for player in players]
    app = make_app(describe_start(start, seats, seed, is_drawn), roster)
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ValueError(f"cannot listen on port {port} ({cause}): choose another --port") from None
    with listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(app, port), log_level="warning", lifespan="off", ws="none", proxy_headers=False
        )
        print(f"The board is at http://{ADDRESS}:{port}/ (Ctrl-C stops it)", flush=True)
        _Server(config, roster).run([listener])
