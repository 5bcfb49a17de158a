"""Drawing pictures with smooth edges, and without a display."""

import functools
import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

OVERSAMPLING = 2  # Pillow does not smooth shapes, so they are drawn large and scaled down.
SHEET_COLUMNS = 4
CAPTION_HEIGHT = 60

PAPER = "#f6f3ec"
INK = "#22262e"
FAINT_INK = "#686d78"
WHITE = "#ffffff"

Point = tuple[float, float]


class Scene(NamedTuple):
    """What a picture of a game shows."""

    state: np.ndarray
    """The position to show."""
    before: np.ndarray
    """The state before the last move."""
    last_move: int | None
    """The action that led to the position, if there was one."""
    status: str
    """A line that says who is to move, or how the game ended."""


class Canvas:
    """A picture to draw on. Coordinates are pixels of the finished picture, from the top left."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (OVERSAMPLING * width, OVERSAMPLING * height), PAPER)
        self._draw = ImageDraw.Draw(self._image)

    def box(
        self,
        corner: Point,
        size: Point,
        radius: int,
        fill: str | None = None,
        outline: str | None = None,
        width: int = 1,
    ) -> None:
        """Draw a rectangle from its top left corner, with corners rounded to `radius`."""
        opposite = (corner[0] + size[0], corner[1] + size[1])
        bounds = _scaled(corner, opposite)
        self._draw.rounded_rectangle(
            bounds, OVERSAMPLING * radius, fill, outline, OVERSAMPLING * width
        )

    def disc(
        self,
        centre: Point,
        radius: float,
        fill: str | None = None,
        outline: str | None = None,
        width: int = 1,
    ) -> None:
        """Draw a disc, or without `fill` a ring."""
        x, y = centre
        bounds = _scaled((x - radius, y - radius), (x + radius, y + radius))
        self._draw.ellipse(bounds, fill, outline, OVERSAMPLING * width)

    def polygon(self, centre: Point, size: float, corners: tuple[Point, ...], fill: str) -> None:
        """Draw a polygon whose `corners` are offsets from the centre, in units of `size`."""
        points = [(centre[0] + size * x, centre[1] + size * y) for x, y in corners]
        self._draw.polygon(_scaled(*points), fill)

    def line(self, start: Point, end: Point, colour: str, width: int) -> None:
        """Draw a line with round ends."""
        self._draw.line(_scaled(start, end), colour, OVERSAMPLING * width)
        for point in (start, end):
            self.disc(point, radius=width / 2 - 0.25, fill=colour)

    def text(self, at: Point, text: str, size: int, colour: str = INK, anchor: str = "mm") -> None:
        """Write text. `anchor` is Pillow's code for the part of it that lies at the point."""
        self._draw.text(_scaled(at)[0], text, colour, _font(size), anchor)

    def pixels(self) -> np.ndarray:
        """Return the finished picture, as `uint8` (height, width, 3)."""
        return np.array(self._image.reduce(OVERSAMPLING))


def draw_lines(text: str) -> np.ndarray:
    """Return a picture of plain text on a grid, for games that have no picture of their own."""
    canvas = Canvas(512, 512)
    for row, line in enumerate(text.splitlines()):
        for column, character in enumerate(line):
            canvas.text((24 + 12 * column, 32 + 22 * row), character, size=17, anchor="ms")
    return canvas.pixels()


def as_png(pictures: Sequence[np.ndarray], caption: str = "") -> bytes | None:
    """Return a sheet of pictures of one size as a PNG for a notebook, or None if there are none."""
    if not pictures:
        return None
    height, width, _ = pictures[0].shape
    columns = min(len(pictures), SHEET_COLUMNS)
    bottom = height * math.ceil(len(pictures) / columns)
    margin = CAPTION_HEIGHT if caption else 0

    sheet = Image.new("RGB", (width * columns, bottom + margin), PAPER)
    for index, picture in enumerate(pictures):
        row, column = divmod(index, columns)
        sheet.paste(Image.fromarray(picture), (width * column, height * row))
    ImageDraw.Draw(sheet).text((sheet.width / 2, bottom + 26), caption, INK, _font(16), "mm")
    if columns > 1:
        sheet = sheet.reduce(2)

    content = io.BytesIO()
    sheet.save(content, "PNG")
    return content.getvalue()


def _scaled(*points: Point) -> list[Point]:
    return [(OVERSAMPLING * x, OVERSAMPLING * y) for x, y in points]


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(OVERSAMPLING * size)
