"""Reading JSON however it is laid out: a value on each line, indented, or as one list."""

import json
import re
from collections.abc import Iterator
from typing import Any

MAX_KEYS_SHOWN = 6

_NOT_SPACE = re.compile(r"\S")


class BrokenJSONError(ValueError):
    """A value that begins on line `line` is not valid JSON. `rest` is the text from there on."""

    def __init__(self, line: int, rest: str, cause: str) -> None:
        super().__init__(f"line {line}: it is not whole JSON ({cause})")
        self.line = line
        self.rest = rest


def json_values(text: str) -> Iterator[tuple[str, Any]]:
    """Yield each value in a text with its place, such as "line 3".

    A list of objects, or of lists, stands for its items.
    """
    decoder = json.JSONDecoder()
    line = 1
    start = 0
    end = 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            decoded, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise BrokenJSONError(line, text[start:], str(error)) from None

        if isinstance(decoded, list) and all(isinstance(part, dict | list) for part in decoded):
            for number, part in enumerate(decoded, 1):
                yield f"item {number} of the list at line {line}", part
        else:
            yield f"line {line}", decoded


def describe_json(decoded: Any) -> str:
    """Return a phrase that says what a value is, for an error about the wrong kind of file."""
    match decoded:
        case {"name": "connectx", "steps": _}:
            return "a Kaggle ConnectX episode"
        case {"version": int(), "game": _, "moves": _}:
            return "a game record"
        case dict() if decoded:
            keys = ", ".join(list(decoded)[:MAX_KEYS_SHOWN])
            more = " and others" if len(decoded) > MAX_KEYS_SHOWN else ""
            return f"a JSON object with the keys {keys}{more}"
        case list():
            return f"a JSON list of length {len(decoded):,}"
        case _:
            return f"the JSON value {json.dumps(decoded):.40}"
