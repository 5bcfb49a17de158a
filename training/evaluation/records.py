"""Game records, which are saved as JSON Lines with the moves in the written notation."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydantic

from ...core.checks import check_format, check_integer
from ...core.paths import typed_path
from ...core.storage import write_atomically, writing
from ...core.text_files import read_text
from ...envs import Positions
from ...envs.positions import replay_game
from ...envs.registry import known_game
from .json_text import BrokenJSONError, describe_json, json_values

GAMES_FILE = "games.jsonl"
RECORD_VERSION = 1
MAX_RECORD_BYTES = 500_000_000
REWARD_TOLERANCE = 0.005  # A third may have been rounded.

_log = logging.getLogger("fourfold")


@dataclass(frozen=True)
class GameRecord:
    """One game, whole or as far as it was played."""

    game: str
    """The game's full name."""
    first_player: int
    """The seat that moved first."""
    moves: str
    """The moves, in the written notation."""
    opening_moves: int
    """How many of the moves were random, rather than the players'."""
    players: tuple[str, ...]
    """The name of the player in each seat."""
    totals: tuple[int, ...]
    """Each seat's total. The highest wins the game."""
    rewards: tuple[float, ...]
    """Each seat's reward, which is 0 if the game is unfinished."""
    finished: bool = True
    """Whether the game was played to its end."""
    round: int | None = None
    """A number, from 0, that the games of one opening and line-up share. Only matches have it."""

    @property
    def actions(self) -> list[int]:
        """The moves, as action numbers."""
        return known_game(self.game).parse_moves(self.moves)

    def replay(self) -> Positions:
        """Return the position before each move, and then the final one."""
        return replay_game(known_game(self.game), self.actions, self.first_player)


OnGame = Callable[[GameRecord], object]

_RECORD = pydantic.TypeAdapter(GameRecord)


@contextmanager
def record_writer(
    path: str | os.PathLike[str] | None, on_game: OnGame | None = None
) -> Iterator[OnGame]:
    """Yield a function that saves a game to a new file, if there is one, and calls `on_game`.

    Each game is written at once, so that a later failure loses none.
    """
    file = None
    if path is not None:
        path = typed_path(path)
        _require_no_games(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")

    def save(record: GameRecord) -> None:
        if file:
            _append(file, record)
        if on_game:
            on_game(record)

    try:
        yield save
    finally:
        if file:
            with suppress(OSError):  # It can hold only a game whose failure has been reported.
                file.close()


def _append(file: BinaryIO, record: GameRecord) -> None:
    path = Path(file.name)
    is_first_game = file.seekable() and file.tell() == 0
    if is_first_game:
        _require_no_games(path)  # Another command may have begun the file since it was opened.
    with writing(path):
        file.write(f"{format_game(record)}\n".encode())
        file.flush()


def holds_games(path: Path) -> bool:
    """Return whether there is a file at `path` that is not empty."""
    return path.is_file() and path.stat().st_size > 0


def _require_no_games(path: Path) -> None:
    if holds_games(path):
        raise ValueError(f"{path} already exists: choose another file for the games")


def format_game(record: GameRecord, **notes: Any) -> str:
    """Return a game as one line of JSON, with `notes` as further keys."""
    fields = {name: field for name, field in vars(record).items() if field is not None}
    return json.dumps({"version": RECORD_VERSION} | fields | notes)


def add_game(path: Path, record: GameRecord) -> int:
    """Put a game at the end of a file of games, which may be new, and return its number.

    A file that is one JSON list stays so. Any other is written as JSON Lines.
    """
    text = read_text(path, MAX_RECORD_BYTES) if path.exists() else ""
    earlier = _checked_games(text, str(path), _log.warning)
    lines = [json.dumps(fields) for fields, _ in earlier]
    lines.append(format_game(record))
    if text.lstrip().startswith("["):
        text = "[\n" + ",\n".join(lines) + "\n]\n"
    else:
        text = "\n".join(lines) + "\n"

    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), text)
    return len(lines)


def read_games(path: str | os.PathLike[str]) -> list[GameRecord]:
    """Return the games in a file, each checked against the rules.

    The file may be JSON Lines, as Fourfold saves games, or indented JSON, or one JSON list.
    """
    return parse_games(read_text(typed_path(path), MAX_RECORD_BYTES), os.fspath(path))


def parse_games(
    text: str, origin: str, warn: Callable[[str], object] = _log.warning
) -> list[GameRecord]:
    """Return the games in a text, each checked against the rules. Errors begin with `origin`."""
    return [record for _, record in _checked_games(text, origin, warn)]


def _checked_games(
    text: str, origin: str, warn: Callable[[str], object]
) -> Iterator[tuple[dict[str, Any], GameRecord]]:
    """Yield each game of a text, both as it is stored and as a record."""
    has_games = False
    try:
        for place, fields in json_values(text):
            yield fields, _parse_at(f"{origin}, {place}", fields)
            has_games = True
    except BrokenJSONError as error:
        if not (has_games and _is_cut_short(error.rest.rstrip())):
            raise ValueError(f"{origin}, {error}") from None
        warn(f"{origin}, line {error.line}: the last game is cut short, and left out.")


def _is_cut_short(text: str) -> bool:
    """Return whether a text is the start of one line of JSON, as a full disk would leave it."""
    return text.startswith("{") and "\n" not in text and not text.endswith("}")


def _parse_at(place: str, fields: Any) -> GameRecord:
    try:
        record = _parse(fields)
        _check_against_the_rules(record)
    except ValueError as error:
        error.args = (f"{place}: {error}",)  # Its class stays, as callers catch some by that.
        raise
    return record


def _parse(fields: Any) -> GameRecord:
    if not isinstance(fields, dict) or not fields.keys() >= {"version", "moves"}:
        raise ValueError(
            f"it is {describe_json(fields)}, and not a game record, which has a version and "
            f"moves. A run or a tournament keeps its games in {GAMES_FILE}"
        )
    if not isinstance(fields["version"], int):
        raise ValueError(f"its version must be an integer, not {fields['version']!r}")
    check_format("it", "record", fields["version"], RECORD_VERSION)
    try:
        return _RECORD.validate_python(fields)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{problem['loc'][0]}: {problem['msg']}") from None


def _check_against_the_rules(record: GameRecord) -> None:
    final = Positions.after(known_game(record.game), record.moves, record.first_player)
    totals = tuple(final.totals()[0].tolist())
    rewards = final.rewards()[0].tolist()
    if final.over[0] != record.finished or totals != record.totals:
        raise ValueError("its moves do not lead to its totals")
    if not len(record.players) == len(record.rewards) == len(totals):
        raise ValueError("it needs one player and one reward for each seat")
    if not np.allclose(record.rewards, rewards, atol=REWARD_TOLERANCE):
        raise ValueError(f"its moves lead to the rewards {rewards}")
    check_integer("opening_moves", record.opening_moves, 0, len(record.actions))
