"""The author's code that ships as it is: public tests, conftest.py and the experiment."""

import ast
from collections.abc import Iterator
from pathlib import Path

from fairmark.assignment import Assignment
from fairmark.assignment.model import EXPERIMENT_FILE, is_public, module_name, parse
from fairmark.assignment.outline import bound_names, imported_from, imported_packages
from fairmark.assignment.settings import SETTINGS_FILE
from fairmark.authoring.code import Code
from fairmark.errors import FairmarkError
from fairmark.syntax import syntax_tree
from fairmark.text import read_text


def shipped_code(assignment: Assignment, stub: Code) -> dict[str, str]:
    """Raises if one of them, a stub or a given file needs something that does not ship."""
    folder = assignment.folder
    paths = list(filter(is_public, assignment.test_files))
    homes = {folder / parent for path in paths for parent in path.relative_to(folder).parents}
    paths += [folder / EXPERIMENT_FILE, *(h / "conftest.py" for h in sorted({folder, *homes}))]
    texts = {p.relative_to(folder).as_posix(): read_text(p) for p in paths if p.is_file()}
    given = {name: read_text(p) for name, p in assignment.given.items() if name.endswith(".py")}
    everything = texts | given | stub.files
    withheld = {
        module_name(file): set(bound_names(syntax_tree(source)))
        - set(bound_names(syntax_tree(stub.files[file])))
        for file, source in assignment.files.items()
    }
    for file, text in everything.items():
        path = folder / file
        tree = parse(text, path)
        for name in sorted(imported_packages(tree) - {Path(file).stem for file in everything}):
            if any((home / f"{name}.py").exists() for home in (folder, path.parent)):
                raise FairmarkError(
                    f'{path}: it ships, but imports {name}.py, which does not. Add "{name}.py" to '
                    "`given`, or move what it needs into this file or conftest.py."
                )
        for line, module, name in _taken(tree, file):
            if name in withheld.get(module, ()):
                place = path if file in stub.files else f"{path}, line {line}"
                name = name if module == assignment.module else f"{module}.{name}"
                raise FairmarkError(
                    f'{place}: it ships, but needs "{name}", which does not. '
                    f'Add "{name}" to `provided` in {SETTINGS_FILE}, or do without it.'
                )
    return texts | {n: text for n, text in assignment.generated_tests.items() if is_public(Path(n))}


def _taken(tree: ast.Module, file: str) -> Iterator[tuple[int, str, str]]:
    """The line, module and name of whatever it takes from a module."""
    nodes, modules = list(ast.walk(tree)), dict[str, str]()
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = imported_from(node, file)
            modules |= {a.asname or a.name: f"{module}.{a.name}" for a in node.names}
            yield from ((alias.lineno, module, alias.name) for alias in node.names)
    for node in nodes:
        if isinstance(node, ast.Attribute) and (owner := ast.unparse(node.value)) in modules:
            yield node.lineno, modules[owner], node.attr
