"""Which top-level statement of a module defines, needs and imports which names."""

import ast
import sys
from collections.abc import Collection, Iterator

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def bound_names(node: ast.AST) -> Iterator[str]:
    """The names that a top-level statement binds."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            pending += reversed(list(ast.iter_child_nodes(node)))


def running_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but not into functions and classes."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            pending += ast.iter_child_nodes(node)


def defines(statement: ast.stmt, name: str) -> bool:
    """Whether a top-level statement gives `name` by a def or class, if only under an `if`."""
    return name in bound_names(statement) and any(
        isinstance(node, DEFINITIONS) and node.name == name for node in ast.walk(statement)
    )


def mentioned_names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def imported_modules(node: ast.AST, file: str = "") -> set[str]:
    """The dotted names of what is imported anywhere inside `node`. Not all need be modules.

    Relative imports count only given the path of the `file` that they start from.
    """
    found: set[str] = set()
    for child in ast.walk(node):
        if isinstance(child, ast.Import):
            found.update(alias.name for alias in child.names)
        elif isinstance(child, ast.ImportFrom) and (module := imported_from(child, file)):
            found.update([module], (f"{module}.{alias.name}" for alias in child.names))
    return found


def imported_from(node: ast.ImportFrom, file: str) -> str:
    """The full name of the module in `from module import ...`, or "" if there is no telling."""
    if not node.level:
        return node.module or ""
    package = file.split("/")[: -node.level]
    return ".".join(filter(None, [*package, node.module])) if package else ""


def imported_packages(node: ast.AST) -> set[str]:
    """The top-level imports inside `node` that are not in the standard library."""
    return {name.partition(".")[0] for name in imported_modules(node)} - sys.stdlib_module_names


def excerpt(tree: ast.Module, names: Collection[str]) -> list[ast.stmt]:
    """The statements that define `names`, and the imports that those need, in their order."""
    chosen = [node for node in tree.body if any(name in names for name in bound_names(node))]
    needed = set().union(*map(mentioned_names, chosen)) | {"*", "annotations"}
    return [
        node
        for node in tree.body
        if node in chosen or (isinstance(node, IMPORTS) and needed.intersection(bound_names(node)))
    ]
