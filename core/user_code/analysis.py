"""Reading Python source without running it: what it imports, and what a name depends on."""

import ast
import copy
import importlib.util
import symtable
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple


def imported_modules(statements: Iterable[ast.stmt], package: str) -> Iterator[str]:
    """Yield every module that the statements may import, also from within their functions.

    In `from a import b`, `b` may be a module or not, so `a.b` is yielded.
    """
    for statement in statements:
        for node in ast.walk(statement):
            for name in _names_imported_by(node):
                with suppress(ImportError):  # A relative import that could not work here.
                    yield importlib.util.resolve_name(name, package)


def _names_imported_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module, aliases, level):
            prefix = "." * level + (f"{module}." if module else "")
            return [prefix + alias.name for alias in aliases]
        case ast.Call(function, [ast.Constant(str(module)), *_]):
            if ast.unparse(function).endswith(("import_module", "__import__")):
                return [module]
        case ast.Assign([ast.Name("__all__")], ast.List(names) | ast.Tuple(names)):
            # `from package import *` imports the submodules that are listed here.
            return [f".{name.value}" for name in names if isinstance(name, ast.Constant)]
    return []


class _Step(NamedTuple):
    """A top-level statement, or the header of a block, with the global names that it touches."""

    statement: ast.stmt
    headers: tuple["_Step", ...]
    """The headers of the blocks that it is in."""
    assigns: frozenset[str]
    may_mutate: frozenset[str]
    """The names whose items or attributes it sets, or whose methods it calls."""
    uses: frozenset[str]


def statements_behind(names: Iterable[str], statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements of a module that give these global names their values.

    Those are the statements that define or change the names, and likewise for all that they use.
    """
    steps = list(_steps(statements, headers=()))
    imports = [step for step in steps if isinstance(step.statement, ast.Import | ast.ImportFrom)]
    imported = {name for step in imports for name in step.assigns}

    needed_names = {"*", *names}  # A star import may define any name.
    needed: set[_Step] = set()
    while True:
        found = set()
        for step in steps:
            # To call a module's function, as in `training.train()`, changes nothing of the script.
            if (step.assigns | (step.may_mutate - imported)) & needed_names:
                found |= {step, *step.headers}
        if found == needed:
            return [step.statement for step in steps if step in needed]
        needed = found
        for step in needed:
            needed_names |= step.uses


def _steps(nodes: Iterable[ast.AST], headers: tuple[_Step, ...]) -> Iterator[_Step]:
    """Yield a step for each statement, for each name of an import, and for each block's header."""
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield _step(single, headers)
        elif isinstance(node, ast.If | ast.While | ast.For | ast.With):
            header = _step(_without_body(node), headers)
            yield header
            yield from _steps(ast.iter_child_nodes(node), (*headers, header))
        elif isinstance(node, ast.Try | ast.ExceptHandler):
            yield from _steps(ast.iter_child_nodes(node), headers)
        elif isinstance(node, ast.stmt):
            yield _step(node, headers)


def _without_body(block: ast.If | ast.While | ast.For | ast.With) -> ast.stmt:
    header = copy.copy(block)
    header.body = [ast.Pass()]
    if not isinstance(header, ast.With):
        header.orelse = []
    return header


def _step(statement: ast.stmt, headers: tuple[_Step, ...]) -> _Step:
    assigns = set()
    uses = set()
    if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
        assigns.add("*")

    scopes = [symtable.symtable(ast.unparse(statement), "<statement>", "exec")]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in filter(symtable.Symbol.is_global, scope.get_symbols()):
            if symbol.is_assigned() or symbol.is_imported():
                assigns.add(symbol.get_name())
            if symbol.is_referenced():
                uses.add(symbol.get_name())
    return _Step(statement, headers, frozenset(assigns), _mutated(statement), frozenset(uses))


def _mutated(statement: ast.stmt) -> frozenset[str]:
    """Return the `name` of a statement such as `name[key] = 1` or `name.field.append(1)`."""
    match statement:
        case ast.Assign(targets):
            pass
        case ast.AugAssign(target) | ast.Expr(ast.Call(ast.Attribute() as target)):
            targets = [target]
        case _:
            targets = []

    names = set()
    for target in targets:
        root = target
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        if isinstance(root, ast.Name):
            names.add(root.id)
    return frozenset(names)
