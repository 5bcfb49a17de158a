"""`fourfold play` and `fourfold replay`."""

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.import_paths import require_extra
from ...training.evaluation.paths import typed_path
from .flags import AllowNetwork

if TYPE_CHECKING:
    from ...envs import Game
    from ..live_game import LiveGame

DEFAULT_OPPONENT = "pretrained"
OPPONENT_FOR_ANY_GAME = "mcts:1000"
PEOPLE = ("human", "person", "me")


def play(
    game: Annotated[
        str | None, typer.Argument(help="Such as connect_four or four_by_four:teams.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(help=f"Who plays the other seats. Default: {DEFAULT_OPPONENT}.")
    ] = None,
    seat: Annotated[int | None, typer.Option(help="Your seat. Default: 0, the first.")] = None,
    player: Annotated[
        list[str] | None,
        typer.Option(help="Instead, human or an agent: give it once for each seat, in order."),
    ] = None,
    first_player: Annotated[str, typer.Option(help="A seat's number, or random.")] = "0",
    moves: Annotated[str, typer.Option(help="Start after these written moves.")] = "",
    resume: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", parser=typed_path, help="Go on with the last game of this file."
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", parser=typed_path, help="Add the game to this file on leaving."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Decides how agents break ties.")] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in the browser.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For --web; 0 is any.")] = 8044,
    allow_network: AllowNetwork = None,
) -> None:
    """Play against agents or other people, in the terminal or in the browser."""
    if web:
        require_extra("web", "fastapi", "uvicorn")
        if save:
            raise ValueError("--save is for the terminal: the page has a button to save")
    if player and (against or seat is not None):
        raise ValueError("give either --player for each seat, or --against and --seat")
    from ...agents import make_agent
    from ...agents.player import Player, name_of
    from ...core.checks import check_seed, normalise

    seed = secrets.randbits(31) if check_seed(seed) is None else seed or 0
    named = [name for name in player or [against] if name and normalise(name) not in PEOPLE]
    if resume:
        if moves or first_player != "0":
            raise ValueError(
                "--resume goes on from its file, so it takes no --moves or --first-player"
            )
        live = _resumed(resume, game)
    else:
        live = _started(_game_of(game, named), moves, first_player, seed)
    players = [
        None
        if normalise(name) in PEOPLE
        else Player(name_of(name), make_agent(name, live.game, seed))
        for name in _seating(live.game, player, against, seat or 0)
    ]
    if web:
        from ..web.server import serve

        serve(live, players, seed, port, is_drawn=normalise(first_player) == "random")
        return

    from ...training.evaluation.records import read_games
    from ..terminal.play import TerminalGame

    if save and save.exists():
        read_games(save)  # Refuse now, rather than after the game.
    if hasattr(sys.stdin, "reconfigure"):
        sys.stdin.reconfigure(errors="replace")  # pyright: ignore[reportAttributeAccessIssue]
    terminal = TerminalGame(live, players, seed)
    try:
        terminal.run()
    finally:
        if save:
            terminal.save(save)


def _game_of(name: str | None, agents: list[str]) -> "Game":
    """The game named, or else that of the first model, or else the first of all games."""
    from ...agents.base import GameNeededError
    from ...agents.registry import make_agent
    from ...envs import game_names, get_game

    for agent in [] if name else agents:
        try:
            return make_agent(agent).game
        except GameNeededError:
            continue
    return get_game(game_names()[0] if name is None else name)


def _started(game: "Game", moves: str, first_player: str, seed: int) -> "LiveGame":
    from ..live_game import LiveGame

    choices = {str(seat): seat for seat in range(game.seats)} | {"random": seed % game.seats}
    if (first := choices.get(first_player.strip().lower())) is None:
        raise ValueError(
            f"--first-player must be one of {', '.join(choices)}, not {first_player!r}"
        )
    return LiveGame.after(game, moves, first)


def _resumed(path: Path, game: str | None) -> "LiveGame":
    from ...core.folders import command_line
    from ...envs import get_game
    from ...envs.registry import GameNotLoadedError
    from ..live_game import LiveGame, how_to_load
    from ..terminal.replay import read_game

    wanted = game and get_game(game).name
    try:
        live = LiveGame.from_record(read_game(path, None)[0])
    except GameNotLoadedError as error:
        raise ValueError(how_to_load(error, command_line("--resume", path))) from None
    if wanted and wanted != live.game.name:
        raise ValueError(f"{path} ends with a game of {live.game.name}, not of {game}")
    return live


def _seating(game: "Game", players: list[str] | None, against: str | None, seat: int) -> list[str]:
    from ...agents.pretrained import has_pretrained
    from ...core.checks import check_integer

    if not players:
        default = DEFAULT_OPPONENT if has_pretrained(game) else OPPONENT_FOR_ANY_GAME
        players = [against or default] * game.seats
        players[check_integer("--seat", seat, 0, game.seats - 1)] = PEOPLE[0]
    if len(players) != game.seats:
        raise ValueError(f"{game.name} has {game.seats} seats: give --player once for each")
    return players


def replay(
    file: Annotated[
        Path, typer.Argument(parser=typed_path, help="Games saved by play, eval or tournament.")
    ],
    number: Annotated[int, typer.Option(help="Which of its games, counted from 1.")] = 1,
    gif: Annotated[
        Path | None,
        typer.Option(metavar="FILE", parser=typed_path, help="Write an animated picture instead."),
    ] = None,
    delay: Annotated[float, typer.Option(help="Seconds for each move, up to 10.")] = 0.8,
    game: Annotated[
        str | None, typer.Option(metavar="python:MODULE:FACTORY", help="For a game of your own.")
    ] = None,
) -> None:
    """Show a saved game, move by move."""
    from ...envs import get_game
    from ..terminal.replay import read_game, show_game, write_gif

    if not 0 <= delay <= 10:
        raise ValueError(f"--delay must be from 0 to 10 seconds, not {delay}")
    if gif and gif.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a file name that ends in .gif, not {gif}")
    if game:
        get_game(game)
    record, count = read_game(file, number)
    print(f"Game {number} of {count}: {record.game}")
    if gif:
        write_gif(record, gif, delay)
        print(f"Wrote {gif}")
    else:
        show_game(record, delay)
