"""Game records: JSON Lines files, with the moves in the written notation."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from ...core.checks import check_format, check_integer
from ...core.storage import write_atomically, writing
from ...core.text_files import read_text
from ...envs import Positions
from ...envs.registry import known_game
from .json_text import BrokenJSONError, describe_json, json_values
from .paths import typed_path

GAMES_FILE = "games.jsonl"
RECORD_VERSION = 1
MAX_RECORD_BYTES = 500_000_000
REWARD_TOLERANCE = 0.005  # A third may have been rounded.

_log = logging.getLogger("fourfold")


@dataclass(frozen=True)
class GameRecord:
    """One game, whole or as far as it was played."""

    game: str
    """Its full name."""
    first_player: int
    """The seat that began."""
    moves: str
    """In the written notation."""
    opening_moves: int
    """How many of the moves were random, rather than the players'."""
    players: tuple[str, ...]
    """For each seat: who played it."""
    totals: tuple[int, ...]
    """For each seat: what decides the game."""
    rewards: tuple[float, ...]
    """For each seat: its outcome, or 0 if the game is unfinished."""
    finished: bool = True
    """Whether it was played to its end."""
    round: int | None = None
    """A number, counted from 0, that the games of one opening and line-up share."""

    @property
    def actions(self) -> list[int]:
        """The moves as numbers."""
        return known_game(self.game).parse_moves(self.moves)

    def replay(self) -> Positions:
        """The position before each move, and then the final one."""
        actions = self.actions
        positions = Positions.start(known_game(self.game), len(actions) + 1, self.first_player)
        positions.replay([actions[:count] for count in range(len(actions) + 1)])
        return positions


_RECORD = pydantic.TypeAdapter(GameRecord)


@contextmanager
def record_writer(
    path: str | os.PathLike[str] | None, on_game: Callable[[GameRecord], object] | None = None
) -> Iterator[Callable[[GameRecord], None]]:
    """Yields a function that saves a game at once, so that a later failure loses none."""
    file = None
    if path is not None:
        path = typed_path(path)
        _require_no_games(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")

    def save(record: GameRecord) -> None:
        if file:
            if file.seekable() and not file.tell():
                _require_no_games(Path(file.name))  # Another command may have begun it since.
            with writing(Path(file.name)):
                file.write(f"{format_game(record)}\n".encode())
                file.flush()
        if on_game:
            on_game(record)

    try:
        yield save
    finally:
        if file:
            with suppress(OSError):  # It can hold only a game whose failure has been reported.
                file.close()


def _require_no_games(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        raise ValueError(f"{path} already exists: choose another file for the games")


def format_game(record: GameRecord, **notes: Any) -> str:
    fields = {name: field for name, field in vars(record).items() if field is not None}
    return json.dumps({"version": RECORD_VERSION} | fields | notes)


def add_game(path: Path, record: GameRecord) -> int:
    """Put a game at the end of a file of games, which may be new, and return its number.

    A file that is one JSON list stays so. Any other is written as JSON Lines.
    """
    text = read_text(path, MAX_RECORD_BYTES) if path.exists() else ""
    earlier = _checked_games(text, str(path), _log.warning)
    lines = [json.dumps(fields, ensure_ascii=False) for fields, _ in earlier]
    lines.append(format_game(record))
    if text.lstrip().startswith("["):
        text = "[\n" + ",\n".join(lines) + "\n]\n"
    else:
        text = "\n".join(lines) + "\n"

    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), text)
    return len(lines)


def read_games(path: str | os.PathLike[str]) -> list[GameRecord]:
    """The games in a file, each checked against the rules."""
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
        return _parse(fields)
    except ValueError as error:
        error.args = (f"{place}: {error}",)  # Its class stays, as callers catch some by that.
        raise


def _parse(fields: Any) -> GameRecord:
    has_version = isinstance(fields, dict) and isinstance(fields.get("version"), int)
    if has_version:
        check_format("it", "record", fields["version"], RECORD_VERSION)
    if not has_version or "moves" not in fields:
        raise ValueError(
            f"it is {describe_json(fields)}, and not a game record, which has a whole number as "
            f"its version, and moves. A run or a tournament keeps its games in {GAMES_FILE}"
        )
    try:
        record = _RECORD.validate_python(fields)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{problem['loc'][0]}: {problem['msg']}") from None
    final = Positions.after(known_game(record.game), record.moves, record.first_player)
    if final.over[0] != record.finished or tuple(final.totals()[0].tolist()) != record.totals:
        raise ValueError("its moves do not lead to its totals")
    if not len(record.players) == len(record.rewards) == len(record.totals):
        raise ValueError("it needs one player and one reward for each seat")
    if not np.allclose(record.rewards, final.rewards()[0], atol=REWARD_TOLERANCE):
        raise ValueError(f"its moves lead to the rewards {final.rewards()[0].tolist()}")
    check_integer("opening_moves", record.opening_moves, 0, len(record.actions))
    return record
