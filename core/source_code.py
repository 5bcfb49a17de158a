"""Reading Python source without running it: what it imports, and what a name depends on."""

import ast
import importlib.util
import symtable
from collections.abc import Iterable, Iterator

_COMPOUND_STATEMENTS = (ast.If, ast.Try, ast.With, ast.For, ast.While, ast.ExceptHandler)


def imported_modules(statements: Iterable[ast.stmt], package: str) -> Iterator[str]:
    """Yield every module that the statements may import, also from within their functions.

    In `from a import b`, `b` may be a module or not, so `a.b` is yielded.
    """
    for statement in statements:
        for node in ast.walk(statement):
            match node:
                case ast.Import(aliases):
                    yield from (alias.name for alias in aliases)
                case ast.ImportFrom(module, aliases, level) if package or not level:
                    base = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in aliases)
                case ast.Call(function, [ast.Constant(str(module)), *_]):
                    if ast.unparse(function).endswith(("import_module", "__import__")):
                        yield module


def statements_behind(names: Iterable[str], statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements of a module that define these global names, and all that they use."""
    simple_statements = list(_flattened(statements))
    symbols = {statement: _global_symbols(statement) for statement in simple_statements}

    needed_names = {"*", *names}  # A star import may define any name.
    needed: set[ast.stmt] = set()
    while True:
        found = {statement for statement, (defined, _) in symbols.items() if defined & needed_names}
        if found == needed:
            return [statement for statement in simple_statements if statement in needed]
        needed = found
        for statement in needed:
            needed_names |= symbols[statement][1]


def _flattened(nodes: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """Yield the statements, with the contents of an `if`, a loop or the like in its place."""
    for node in nodes:
        if isinstance(node, _COMPOUND_STATEMENTS):
            yield from _flattened(ast.iter_child_nodes(node))
        elif isinstance(node, ast.stmt):
            yield node


def _global_symbols(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """Return the global names that a top-level statement defines, and those that it uses."""
    if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
        return {"*"}, set()

    table = symtable.symtable(ast.unparse(statement), "<statement>", "exec")
    defined = {
        symbol.get_name()
        for symbol in table.get_symbols()
        if symbol.is_assigned() or symbol.is_imported()
    }
    used = set()
    scopes = [table]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_global() and symbol.is_referenced():
                used.add(symbol.get_name())
    return defined, used
