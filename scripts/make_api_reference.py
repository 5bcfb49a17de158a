"""Write docs/api.md from the docstrings. A test checks that the page is up to date.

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
from types import ModuleType
from typing import Any

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MODULES = ("envs", "envs.contract", "agents", "training", "training.alphazero", "training.ppo")


def reference() -> str:
    """Return the text of the whole page."""
    parts = [
        "# API reference",
        "This page lists every public name. [Using it as a library](library.md) has examples.",
        "`python -m scripts.make_api_reference` generates the page from the docstrings.",
    ]
    for module_name in MODULES:
        module = importlib.import_module(f"fourfold.{module_name}")
        parts += [f"## `{module.__name__}`", prose(inspect.getdoc(module))]
        for name in sorted(public_names(module), key=str.lower):
            exported = getattr(module, name)
            if not inspect.ismodule(exported):
                parts += describe(name, exported)
    return "\n\n".join(filter(None, parts)) + "\n"


def public_names(module: ModuleType) -> list[str]:
    """Return the module's `__all__`, or else the names that it defines itself."""
    defined = [
        name
        for name, member in vars(module).items()
        if inspect.getmodule(member) is module and not name.startswith("_")
    ]
    return getattr(module, "__all__", defined)


def describe(name: str, exported: Any) -> list[str]:
    """Return the paragraphs about one function or class."""
    node = source(exported)
    heading = f"### `{name}`"
    summary = prose(ast.get_docstring(node))
    if isinstance(node, ast.FunctionDef):
        return [heading, f"`{signature(name, node)}`", summary]

    bullets: dict[str, str] = {}
    for base in reversed(exported.__mro__):
        if not base.__module__.startswith("fourfold."):
            continue
        for member, text in members(name, source(base).body):
            # An override that has no docstring keeps the description from its base class.
            has_docstring = "`: " in text
            if member not in bullets or member == "__init__" or has_docstring:
                bullets[member] = text
    constructor = bullets.pop("__init__", "")
    return [heading, constructor, summary, "\n".join(bullets.values())]


def members(owner: str, body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Yield the name and the Markdown of each public method, property and attribute of a class."""
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            yield node.name, f"`{signature(owner, node)}`"
        elif isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if not re.search("validator|setter", decorators):
                label = node.name if "property" in decorators else signature(node.name, node)
                yield node.name, bullet(label, ast.get_docstring(node))
        elif isinstance(node, ast.AnnAssign):
            name = ast.unparse(node.target)
            if not name.startswith("_"):
                yield name, bullet(name, attribute_docstring(following))


def attribute_docstring(following: ast.stmt | None) -> str | None:
    """Return the string that follows an attribute, or None if another statement follows it."""
    if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
        return ast.literal_eval(following.value)
    return None


def bullet(label: str, docstring: str | None) -> str:
    """Return an item of a Markdown list, with a member's label and its docstring."""
    first_line, _, rest = prose(docstring).partition("\n")
    head = f"- `{label}`: {first_line}" if first_line else f"- `{label}`"
    return f"{head}\n{textwrap.indent(rest, '  ')}".rstrip()


def signature(name: str, node: ast.FunctionDef) -> str:
    """Return a function's signature, without annotations and without `self`."""
    for child in ast.walk(node.args):
        if isinstance(child, ast.arg):
            child.annotation = None
    parameters = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    return f"{name}({parameters})"


def prose(text: str | None) -> str:
    """Return a docstring as Markdown, in which its arguments are a list."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(text or ""))
    text = re.sub(r"^(Returns|Raises):\n {4}", r"**\1:** ", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\w+):", r"- `\1`:", text.replace("Args:\n", ""), flags=re.MULTILINE)
    return text.replace("\n    ", " ")


@functools.cache
def source(definition: Any) -> Any:
    """Return the syntax tree of a top-level function or class."""
    tree = ast.parse(inspect.getsource(inspect.getmodule(definition) or definition))
    return next(node for node in tree.body if getattr(node, "name", None) == definition.__name__)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
