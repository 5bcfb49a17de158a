"""The routes. The server keeps no game: each request carries its own, so tabs cannot collide."""

import json
import mimetypes
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field

from ...agents.solvers import Solver, make_solver
from ...core.settings import Settings
from ...core.text_files import decode_text
from ...envs import game_names
from ...envs.registry import GameNotLoadedError, known_game
from ...training.evaluation.mistakes import RESULT_NAMES
from ...training.evaluation.records import format_game, parse_games
from ..live_game import LiveGame, how_to_load
from .guard import MAX_UPLOAD_BYTES, UPLOAD_PATH
from .roster import MAX_SIMULATIONS, THINKING_SECONDS, Roster
from .views import Json, describe_game, describe_position, describe_record, describe_thoughts

SOLVER_SECONDS = 1.0  # For each request. The solver's table keeps the work for the next.
# A Windows registry may give these other types, with which a browser refuses them.
FILE_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class GameSoFar(Settings):
    game: str
    first_player: int = 0
    moves: str = ""

    def live(self) -> LiveGame:
        return LiveGame.after(known_game(self.game), self.moves, self.first_player)


class Move(GameSoFar):
    move: str


class Reply(GameSoFar):
    agent: str
    seed: int = Field(0, ge=0, lt=2**63)


class Analysis(GameSoFar):
    network: str
    shown: int | None = Field(None, ge=0)
    simulations: int | None = Field(None, ge=1, le=MAX_SIMULATIONS)
    """By default, the agent's own."""
    seed: int = Field(0, ge=0, lt=2**63)


class Record(GameSoFar):
    players: list[Annotated[str, Field(max_length=500)]]
    opening_moves: int = Field(0, ge=0)


def make_app(start: Json, roster: Roster) -> FastAPI:
    app = FastAPI(openapi_url=None, default_response_class=_AsciiResponse)
    for kind in (ValueError, TimeoutError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)

    @app.get("/api/setup")
    def setup() -> Json:
        games = {game.name: game for game in map(known_game, game_names())}.values()
        drawable = [game for game in games if game.lay_out(LiveGame(game).scene)]
        return {
            "games": [describe_game(game, roster) for game in drawable],
            "start": start,
            "upload_limit": MAX_UPLOAD_BYTES,
        }

    @app.post("/api/position")
    def position(request: GameSoFar) -> Json:
        return describe_position(request.live())

    @app.post("/api/move")
    def move(request: Move) -> Json:
        live = request.live()
        return describe_position(live.play(live.game.parse_move(request.move.strip())))

    @app.post("/api/reply")
    def reply(request: Reply) -> Json:
        return describe_position(roster.reply(request.agent, request.live(), request.seed))

    @app.post("/api/analysis")
    def analysis(request: Analysis) -> Json:
        live = request.live()
        shown = len(live.actions) if request.shown is None else request.shown
        if shown > len(live.actions):
            raise ValueError(f"shown is {shown}, but the game has {len(live.actions)} moves")
        agent = roster.analyst(request.network, live.game)
        simulations = request.simulations or agent.simulations
        with roster.thinking(THINKING_SECONDS, "the analysis"):
            return describe_thoughts(agent.network, live, shown, simulations, request.seed)

    @app.post("/api/verdict")
    def verdict(request: Move) -> Json:
        """The result of one move under perfect play, or null if it is not found yet."""
        live = request.live()
        solver, action = _solver(live.game.name), live.game.parse_move(request.move.strip())
        live.play(action)
        with suppress(TimeoutError), roster.thinking(SOLVER_SECONDS, "the solver"):
            score = solver.score_moves(live.position, np.array([action]), exact=False)
            return {"verdict": RESULT_NAMES[int(score[0])]}
        return {"verdict": None}

    @app.post("/api/record")
    def record(request: Record) -> Json:
        live = replace(request.live(), opening_moves=request.opening_moves)
        return {"line": format_game(live.record(request.players))}

    @app.post(UPLOAD_PATH)
    async def games(request: Request) -> Json:
        return await run_in_threadpool(_read_games, await request.body(), roster)

    for suffix, kind in FILE_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


@cache
def _solver(game: str) -> Solver:
    return make_solver(game)


def _read_games(content: bytes, roster: Roster) -> Json:
    notices: list[str] = []
    if not (records := parse_games(decode_text(content, "The file"), "The file", notices.append)):
        raise ValueError("The file holds no game")
    return {"games": [describe_record(each, roster) for each in records], "notices": notices}


class _AsciiResponse(JSONResponse):
    """Text from a request may hold half of a surrogate pair, which UTF-8 cannot carry."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def _refuse(request: Request, error: Exception) -> JSONResponse:
    reason = str(error)
    if isinstance(error, GameNotLoadedError):
        reason = how_to_load(error, "--web")
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        reason = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return _AsciiResponse({"detail": reason}, 422)
