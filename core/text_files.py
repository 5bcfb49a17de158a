"""Reading text files as people really save them."""

from importlib.resources.abc import Traversable
from pathlib import Path

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: Path | Traversable, max_bytes: int) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with plain line ends."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise ValueError(f"{path} is too large: the limit is {max_bytes:,} bytes")
    return decode_text(content, str(path))


def decode_text(content: bytes, origin: str) -> str:
    # Rows of moves look like noise to it, so no text is too messy.
    found = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    if found is None or "\0" in (text := str(found)):
        raise ValueError(f"{origin} is not a text file")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\N{NO-BREAK SPACE}", " ").removesuffix("\x1a")
