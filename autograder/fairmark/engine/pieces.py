"""A submission as compiled top-level statements, and what can be read from them."""

import __future__

import ast
import itertools
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from types import CodeType
from typing import NamedTuple

from fairmark import splitting
from fairmark.assignment import outline
from fairmark.records import Problem, Program

MAX_CODE_BYTES = 4 * 2**20


class Piece(NamedTuple):
    node: ast.stmt
    code: CodeType

    @property
    def only_defines(self) -> bool:
        """Whether it can hardly hang or crash."""
        if isinstance(self.node, ast.FunctionDef):
            return not self.node.decorator_list
        constant = isinstance(getattr(self.node, "value", None), ast.Constant)
        return constant or isinstance(self.node, outline.IMPORTS)


def compile_statement(node: ast.stmt, filename: str) -> CodeType:
    # With lazy annotations, a missing import doesn't cost the functions that it only annotates.
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)
    return code


class Pieces:
    def __init__(self, program: Program, taken: Collection[str]) -> None:
        """A sibling module can't have one of the `taken` names, or that of a standard module."""
        self.problems: list[Problem] = []
        self.lines: dict[str, list[str]] = {}
        self.imports: dict[str, tuple[str, int]] = {}  # Where each module is first imported.
        self._room = MAX_CODE_BYTES
        self.main: list[Piece] = []
        for cell in program.cells:
            filename = f"cell {cell.number}" if cell.number else program.filename
            source = splitting.without_cell_magic(cell.source) if cell.number else cell.source
            source = splitting.with_runs_as_imports(source, program.siblings)
            self.main += self._compile(source, filename)
        self.siblings: dict[str, list[Piece]] = {}
        waiting = {
            name: package
            for name in sorted(program.siblings)
            if (package := name.partition(".")[0]) not in sys.stdlib_module_names
            and package not in taken
        }
        while True:  # Only those that are imported: the rest may be drafts, or another homework.
            imported = {name.partition(".")[0] for name in self.imports}
            if not (wanted := [name for name in waiting if waiting[name] in imported]):
                break
            for name in wanted:
                self.siblings.setdefault(waiting.pop(name), [])
                filename = f"{name.replace('.', '/')}.py"
                self.siblings[name] = self._compile(program.siblings[name], filename)

    def _compile(self, source: str, filename: str) -> list[Piece]:
        source = re.sub("\r\n?", "\n", source)
        earlier = self.lines.setdefault(filename, [])
        source = "\n" * len(earlier) + source  # Two cells of a script continue its numbering.
        lines = self.lines[filename] = earlier + source.split("\n")[len(earlier) :]
        if len(source) > self._room:
            limit = f"{MAX_CODE_BYTES // 2**20} MiB"
            self.problems.append(
                Problem(filename, f"It was skipped: the limit is {limit} of code.")
            )
            return []
        self._room -= len(source)
        nodes, errors = splitting.statements(source)
        pieces = []
        with warnings.catch_warnings(action="ignore"):
            for node in itertools.chain.from_iterable(map(_single_imports, nodes)):
                try:
                    pieces.append(Piece(node, compile_statement(node, filename)))
                except SyntaxError as error:
                    line = error.lineno or node.lineno
                    errors.append(splitting.Unparsed(line, f"SyntaxError: {error.msg}"))
                except (RecursionError, MemoryError, ValueError):
                    errors.append(splitting.Unparsed(node.lineno, "it is nested too deeply"))
                if any("import" in line for line in lines[node.lineno - 1 : node.end_lineno]):
                    for name in sorted(outline.imported_modules(node)):
                        self.imports.setdefault(name, (filename, node.lineno))
        self.problems += [self.problem(filename, *error) for error in sorted(errors)]
        return pieces

    def line(self, filename: str, number: int) -> str:
        return "".join(self.lines.get(filename, [])[max(number - 1, 0) : number]).strip()[:200]

    def problem(self, filename: str, line: int, message: str, package: str = "") -> Problem:
        return Problem(
            f"{filename}, line {line}", message[:400], self.line(filename, line), package
        )

    def all(self) -> list[Piece]:
        return [*(piece for pieces in self.siblings.values() for piece in pieces), *self.main]

    def reached_from(self, names: Iterable[str]) -> set[str]:
        """The names that the definitions of `names` mention, directly or through others."""
        uses: dict[str, set[str]] = {}
        for piece in self.all():
            mentioned = set(mentions(piece.code))
            for name in outline.bound_names(piece.node):
                uses.setdefault(name, set()).update(mentioned)
        reached, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in reached:
                reached.add(name)
                pending += uses.get(name, ())
        return reached

    def definition(self, name: str) -> ast.stmt | None:
        """The last `def` or `class` of that name."""
        nodes = (piece.node for piece in reversed(self.all()))
        return next(
            (n for n in nodes if isinstance(n, outline.DEFINITIONS) and n.name == name), None
        )

    def only_calls(self, name: str) -> bool:
        """Whether functions call a global of this name, and do nothing else with it."""
        uses: list[bool] = []
        for piece in self.main:
            for function in ast.walk(piece.node):
                if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                    nodes = list(ast.walk(function))
                    called = {node.func for node in nodes if isinstance(node, ast.Call)}
                    uses += [n in called for n in nodes if isinstance(n, ast.Name) and n.id == name]
        return bool(uses) and all(uses)

    def base_classes(self) -> set[str]:
        classes = [piece.node for piece in self.all() if isinstance(piece.node, ast.ClassDef)]
        return {base.id for node in classes for base in node.bases if isinstance(base, ast.Name)}

    def excerpt(self, names: Collection[str]) -> list[Piece]:
        """The statements that define `names`, with the imports that they need."""
        chosen = outline.excerpt(ast.Module([piece.node for piece in self.main], []), names)
        return [piece for piece in self.main if piece.node in chosen]


def mentions(code: CodeType) -> Iterator[str]:
    """The globals and attributes that this code names, or any code inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from mentions(constant)


def _single_imports(node: ast.stmt) -> list[ast.stmt]:
    """Split `import a, b`, so that a missing package doesn't take another with it."""
    if not isinstance(node, outline.IMPORTS) or len(node.names) == 1:
        return [node]
    return [type(node)(**{**vars(node), "names": [alias]}) for alias in node.names]
