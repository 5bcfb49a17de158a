"""Watching a saved game, in the terminal or as a GIF."""

import io
import sys
import time
from pathlib import Path

from PIL import Image

from ...core.console import console, say
from ...core.storage import require_new, write_new
from ...training.evaluation.records import GameRecord, read_games
from ..live_game import LiveGame
from .board import describe_last_move, show_board

LAST_FRAME_DELAYS = 4
GIF_COLOURS = 128


def read_game(path: Path, number: int | None) -> tuple[GameRecord, int]:
    """A file's game, counted from 1 and by default the last, and how many the file holds."""
    records = read_games(path)
    if not records:
        raise ValueError(f"{path} holds no game")
    if number is not None and not 1 <= number <= len(records):
        raise ValueError(f"{path} has games 1 to {len(records)}, and no game {number}")
    return records[(number or 0) - 1], len(records)


def show_game(record: GameRecord, delay: float) -> None:
    output = console()
    for live in _steps(record):
        if live.actions:
            time.sleep(delay if sys.stdout.isatty() else 0)
            say(output, "\n" + describe_last_move(live, record.players))
        show_board(output, live, record.players)
    status = LiveGame.from_record(record).scene.status
    say(output, f"{status}." if record.finished else f"Unfinished: {status}.")


def write_gif(record: GameRecord, path: Path, delay: float) -> None:
    require_new(path)
    pictures = [Image.fromarray(step.game.draw_picture(step.scene)) for step in _steps(record)]
    # With one palette, a frame stores only what changed, and colours do not flicker.
    width, height = pictures[0].size
    samples = pictures[:: max(1, len(pictures) // 4)] + pictures[-1:]
    sheet = Image.new("RGB", (width, height * len(samples)))
    for index, picture in enumerate(samples):
        sheet.paste(picture, (0, height * index))
    palette = sheet.quantize(GIF_COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)

    milliseconds = max(20, round(1000 * delay))
    durations = [milliseconds] * len(rest) + [LAST_FRAME_DELAYS * milliseconds]
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    write_new(path, content.getvalue())


def _steps(record: GameRecord) -> list[LiveGame]:
    whole = LiveGame.from_record(record)
    return [whole.rewound(length) for length in range(len(whole.actions) + 1)]
