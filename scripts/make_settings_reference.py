"""Write docs/settings.md from the settings' fields. A test checks that it is up to date.

python -m scripts.make_settings_reference
"""

import ast
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from fourfold.core.settings import Needs, flatten
from fourfold.training import TrainConfig, load_config
from fourfold.training.config import ALGORITHMS, FIXED, rules_of

from .make_api_reference import source

PAGE = Path(__file__).parent.parent / "docs" / "settings.md"
GAMES = ("connect_four", "four_by_four:duel")
LIMITS = {"ge": "≥ {:,}", "gt": "> {:,}", "le": "≤ {:,}", "lt": "< {:,}", "max_length": "up to {}"}
INTRODUCTION = """# Settings

Made from the code by `python -m scripts.make_settings_reference`.
[Training](training.md#settings) says how to give them.

The last two columns are the defaults, where `1 / 2` is AlphaZero's and then PPO's. Unless you name
one, Connect Four has AlphaZero, and 4 par 4 PPO. The other modes of 4 par 4 have theirs in
[`configs/`](../configs). A setting marked † cannot change at a resume.
"""


def reference() -> str:
    defaults = [
        [flatten(load_config(game, {"algorithm": each}).model_dump()) for each in ALGORITHMS]
        for game in GAMES
    ]
    lines = [INTRODUCTION.rstrip()]
    for section, own in itertools.groupby(
        settings(TrainConfig), lambda it: it[0].rpartition(".")[0]
    ):
        lines += ["", f"## `{section}`" if section else "## The run", ""]
        lines += ["| key | meaning | range | Connect Four | duel |", "| --- " * 5 + "|"]
        for key, field, meaning in own:
            rules = rules_of(key)
            needs = ", and ".join(each.what for each in rules if isinstance(each, Needs))
            values = [default(key, field, each) for each in defaults]
            cells = [
                f"`{key}`{' †' * (FIXED in rules)}",
                meaning + f" It needs {needs}." * bool(needs),
            ]
            lines.append(f"| {' | '.join([*cells, allowed(field), *values])} |")
    return "\n".join(lines) + "\n"


def settings(kind: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo, str]]:
    """Each key with its field and its docstring, and then those of each section."""
    meanings = {
        ast.unparse(node.target): " ".join(ast.literal_eval(following.value).split())
        for node, following in itertools.pairwise(source(kind).body)
        if isinstance(node, ast.AnnAssign) and isinstance(following, ast.Expr)
    }
    sections: dict[str, Any] = {}
    for name, field in kind.model_fields.items():
        if hasattr(field.annotation, "model_fields"):
            sections[name] = field.annotation
        else:
            yield prefix + name, field, meanings[name]
    for name, section in sections.items():
        yield from settings(section, f"{name}.")


def allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{each}`" for each in get_args(field.annotation))
    limits = (
        text.format(int(limit) if limit == int(limit) else limit)
        for name, text in LIMITS.items()
        for rule in field.metadata
        if (limit := getattr(rule, name, None)) is not None
    )
    return ", ".join(limits)


def default(key: str, field: FieldInfo, configs: list[dict[str, Any]]) -> str:
    """Empty where there is none, or where it depends on the machine."""
    values = [each[key] for each in configs if each.get(key) is not None]
    shown = dict.fromkeys(json.dumps(each).replace('"', "") for each in values)
    return f"`{' / '.join(shown)}`" if shown and not field.default_factory else ""


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
