"""Game records: JSON Lines files, with the moves in the written notation."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import pydantic

from ...core.checks import check_format
from ...core.storage import write_atomically
from ...core.text_files import read_text
from ...envs import Positions, get_game

RECORD_VERSION = 1
MAX_RECORD_BYTES = 500_000_000


@dataclass(frozen=True)
class GameRecord:
    """One game, whole or as far as it was played."""

    game: str
    """Its full name."""
    first_player: int
    moves: str
    opening_moves: int
    """How many of the moves were random, rather than the players'."""
    players: tuple[str, ...]
    """Like the two that follow, it has an entry for each seat."""
    totals: tuple[int, ...]
    rewards: tuple[float, ...]
    finished: bool = True

    @property
    def actions(self) -> list[int]:
        return get_game(self.game).parse_moves(self.moves)

    def replay(self) -> Positions:
        """The position before each move, and then the final one."""
        actions = self.actions
        positions = Positions.start(get_game(self.game), len(actions) + 1, self.first_player)
        positions.replay([actions[:count] for count in range(len(actions) + 1)])
        return positions


_RECORD = pydantic.TypeAdapter(GameRecord)


@contextmanager
def record_writer(path: str | os.PathLike[str] | None) -> Iterator[Callable[[GameRecord], None]]:
    """Yields a function that saves a game at once, so that a later failure loses none."""
    if path is None:
        yield lambda record: None
        return
    path = Path(path)
    if path.is_file() and path.stat().st_size:
        raise ValueError(f"{path} already exists: choose another file for the games")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", buffering=1) as file:
        yield lambda record: print(format_game(record), file=file)


def format_game(record: GameRecord) -> str:
    return json.dumps({"version": RECORD_VERSION} | asdict(record))


def add_game(path: Path, record: GameRecord) -> int:
    """Put a game at the end of a file of games, which may be new, and return its number."""
    text = read_text(path, MAX_RECORD_BYTES) if path.exists() else ""
    number = len(parse_games(text, str(path))) + 1
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), f"{text.rstrip()}\n{format_game(record)}\n".lstrip())
    return number


def read_games(path: str | os.PathLike[str]) -> list[GameRecord]:
    """The games in a file, each checked against the rules."""
    return parse_games(read_text(Path(path), MAX_RECORD_BYTES), os.fspath(path))


def parse_games(text: str, origin: str) -> list[GameRecord]:
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                records.append(_parse(line))
        except ValueError as error:
            raise ValueError(f"{origin}, line {number}: {error}") from None
    return records


def _parse(line: str) -> GameRecord:
    try:
        fields = json.loads(line)
    except (json.JSONDecodeError, RecursionError):
        raise ValueError("it is not whole JSON") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("version"), int):
        raise ValueError("it is not a game record, which has a version")
    check_format("it", "record", fields["version"], RECORD_VERSION)
    try:
        record = _RECORD.validate_python(fields)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{problem['loc'][0]}: {problem['msg']}") from None
    final = Positions.after(get_game(record.game), record.moves, record.first_player)
    if final.over[0] != record.finished or tuple(final.totals()[0].tolist()) != record.totals:
        raise ValueError("its moves do not lead to its totals")
    if not len(record.players) == len(record.rewards) == len(record.totals):
        raise ValueError("it needs one player and one reward for each seat")
    return record
