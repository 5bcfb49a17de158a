"""Reading text files as people really save them."""

import codecs
from importlib.resources.abc import Traversable
from pathlib import Path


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
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in content[:2]:
        encodings = ["utf-16-le" if content[0] else "utf-16-be"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
            return text.replace("\N{NO-BREAK SPACE}", " ").removesuffix("\x1a")
    raise ValueError(f"{origin} is not a text file")
