"""Reading text files as people really save them."""

import json
from importlib.resources.abc import Traversable
from pathlib import Path

from bs4.dammit import UnicodeDammit


def read_text(path: Path | Traversable, max_bytes: int) -> str:
    """Return the text of a UTF-8, UTF-16 or Windows-1252 file, with plain line ends."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise ValueError(f"{path} is too large: the limit is {max_bytes:,} bytes")
    return decode_text(content, str(path))


def decode_text(content: bytes, origin: str) -> str:
    """Decode a file's bytes, and make its line ends and spaces plain."""
    if not content:
        return ""
    # The first that fits is taken. Libraries that guess by statistics misread short files.
    found = UnicodeDammit(content, user_encodings=[json.detect_encoding(content), "cp1252"])
    text = found.unicode_markup
    if text is None or "\0" in text:
        raise ValueError(f"{origin} is not a text file")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\N{NO-BREAK SPACE}", " ").removesuffix("\x1a")
