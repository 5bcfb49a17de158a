"""Write docs/api.md from the docstrings. A test checks that it is up to date.

python -m scripts.make_api_reference
"""

import ast
import functools
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MODULES = ("envs", "envs.contract", "agents", "training", "training.alphazero", "training.ppo")


def reference() -> str:
    parts = [
        "# API reference",
        "Made from the docstrings by `python -m scripts.make_api_reference`.",
    ]
    for module in (importlib.import_module(f"fourfold.{name}") for name in MODULES):
        parts += [f"## `{module.__name__}`", prose(inspect.getdoc(module))]
        own = [name for name, each in vars(module).items() if inspect.getmodule(each) is module]
        for name in sorted(getattr(module, "__all__", own), key=str.lower):
            if not inspect.ismodule(thing := getattr(module, name)):
                parts += describe(name, thing)
    return "\n\n".join(filter(None, parts)) + "\n"


def describe(name: str, thing: Any) -> list[str]:
    node = source(thing)
    if isinstance(node, ast.FunctionDef):
        return [f"### `{name}`", f"`{signature(name, node)}`", prose(ast.get_docstring(node))]
    bodies = [
        source(each).body for each in thing.__mro__[::-1] if each.__module__.startswith("fourfold.")
    ]
    found: dict[str, str] = {}
    for member, text in (each for body in bodies for each in members(name, body)):
        if member not in found or member == "__init__" or "`: " in text:  # Or it is inherited.
            found[member] = text
    call = found.pop("__init__", "")
    return [f"### `{name}`", call, prose(ast.get_docstring(node)), "\n".join(found.values())]


def members(owner: str, body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """By name: methods, properties, and attributes with the strings that follow them."""
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            yield node.name, f"`{signature(owner, node)}`"
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            marks = " ".join(map(ast.unparse, node.decorator_list))
            if not re.search("validator|setter", marks):
                shown = node.name if "property" in marks else signature(node.name, node)
                yield node.name, item(shown, ast.get_docstring(node))
        elif isinstance(node, ast.AnnAssign) and (name := ast.unparse(node.target))[0] != "_":
            is_string = isinstance(following, ast.Expr) and isinstance(
                following.value, ast.Constant
            )
            yield name, item(name, ast.literal_eval(following.value) if is_string else None)


def item(shown: str, text: str | None) -> str:
    first, _, rest = prose(text).partition("\n")
    return f"- `{shown}`{': ' * bool(first)}{first}\n{textwrap.indent(rest, '  ')}".rstrip()


def signature(name: str, node: ast.FunctionDef) -> str:
    for each in ast.walk(node.args):
        if isinstance(each, ast.arg):
            each.annotation = None
    return f"{name}({re.sub(r'^(self|cls)(, )?', '', ast.unparse(node.args))})"


def prose(text: str | None) -> str:
    """A docstring as Markdown: its sections become lists."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(text or ""))
    text = re.sub(r"^(Returns|Raises):\n {4}", r"\1 ", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\w+):", r"- `\1`:", text.replace("Args:\n", ""), flags=re.MULTILINE)
    return text.replace("\n    ", " ")


@functools.cache
def source(thing: Any) -> Any:
    tree = ast.parse(inspect.getsource(inspect.getmodule(thing) or thing))
    return next(node for node in tree.body if getattr(node, "name", None) == thing.__name__)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
