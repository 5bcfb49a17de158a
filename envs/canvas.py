"""Drawing with smooth edges, and without a display."""

import functools
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

OVERSAMPLING = 2  # Pillow does not smooth shapes, so they are drawn large and scaled down.
SHEET_COLUMNS = 4

PAPER = "#f6f3ec"
INK = "#22262e"
FAINT_INK = "#686d78"
WHITE = "#ffffff"

Point = tuple[float, float]


class Scene(NamedTuple):
    """What a picture shows."""

    state: np.ndarray
    """The position to show."""
    before: np.ndarray
    """The state before the last move."""
    last_move: int | None
    """The action that led to it, if any."""
    status: str
    """Who is to move, or how the game ended."""


class Canvas:
    """Coordinates are pixels of the finished picture, from the top left."""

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
        corners = _scaled(corner, (corner[0] + size[0], corner[1] + size[1]))
        radius, width = OVERSAMPLING * radius, OVERSAMPLING * width
        self._draw.rounded_rectangle(corners, radius, fill, outline, width)

    def disc(
        self,
        centre: Point,
        radius: float,
        fill: str | None = None,
        outline: str | None = None,
        width: int = 1,
    ) -> None:
        x, y = centre
        corners = _scaled((x - radius, y - radius), (x + radius, y + radius))
        self._draw.ellipse(corners, fill, outline, OVERSAMPLING * width)

    def polygon(self, centre: Point, size: float, corners: tuple[Point, ...], fill: str) -> None:
        """`corners` are offsets from the centre, in units of `size`."""
        points = [(centre[0] + size * x, centre[1] + size * y) for x, y in corners]
        self._draw.polygon(_scaled(*points), fill)

    def line(self, start: Point, end: Point, colour: str, width: int) -> None:
        self._draw.line(_scaled(start, end), colour, OVERSAMPLING * width)
        for point in (start, end):
            self.disc(point, width / 2 - 0.25, colour)

    def text(self, at: Point, text: str, size: int, colour: str = INK, anchor: str = "mm") -> None:
        self._draw.text(_scaled(at)[0], text, colour, _font(size), anchor)

    def pixels(self) -> np.ndarray:
        return np.array(self._image.reduce(OVERSAMPLING))


def draw_lines(text: str) -> np.ndarray:
    """A picture of plain text, on a grid, for games that have no picture of their own."""
    canvas = Canvas(512, 512)
    for row, line in enumerate(text.splitlines()):
        for column, character in enumerate(line):
            canvas.text((24 + 12 * column, 32 + 22 * row), character, 17, anchor="ms")
    return canvas.pixels()


def as_png(pictures: Sequence[np.ndarray], caption: str = "") -> bytes | None:
    """Pictures of one size on a sheet, for a notebook."""
    if not pictures:
        return None
    (height, width, _), columns = pictures[0].shape, min(len(pictures), SHEET_COLUMNS)
    bottom = height * -(-len(pictures) // columns)
    sheet = Image.new("RGB", (width * columns, bottom + 60 * bool(caption)), PAPER)
    for index, picture in enumerate(pictures):
        row, column = divmod(index, columns)
        sheet.paste(Image.fromarray(picture), (width * column, height * row))
    ImageDraw.Draw(sheet).text((sheet.width / 2, bottom + 26), caption, INK, _font(16), "mm")
    content = io.BytesIO()
    sheet.reduce(2 if columns > 1 else 1).save(content, "PNG")
    return content.getvalue()


def _scaled(*points: Point) -> list[Point]:
    return [(OVERSAMPLING * x, OVERSAMPLING * y) for x, y in points]


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(OVERSAMPLING * size)
