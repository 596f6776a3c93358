"""What the allow-list lets through of each code cell of the author's notebook."""

import ast
import re
from collections.abc import Iterator

from msgspec.structs import replace

from fairmark.assignment import Assignment
from fairmark.assignment.model import NotebookCell
from fairmark.assignment.notebook import as_python, solution_cells
from fairmark.assignment.outline import (
    DEFINITIONS,
    IMPORTS,
    bound_names,
    mentioned_names,
    running_parts,
)
from fairmark.assignment.statements import (
    changed_names,
    first_line,
    free_names,
    last_line,
    narrowed_import,
)
from fairmark.assignment.written import MARKER
from fairmark.authoring.code import Code, Piece, join
from fairmark.authoring.holes import PROVIDED, Holes, blank, resembles_marker
from fairmark.errors import FairmarkError
from fairmark.intake.notebook_code import ONLY_SHOWING
from fairmark.syntax import syntax_tree

NEAR_PROVIDED = re.compile(r"(?m)^\s*#\W*(PROVID\w*\b.*|(?i:provided?)\W*)$")
_ASSERTING = re.compile(r"assert\w*|score")
_IN_MARKDOWN = re.compile(
    r"(?m)^\W*(BEGIN|END) (SOLUTION|HIDDEN|MARK)|^\W*(<\w+>)*SOLUTION\W*[:*<]"
)


def notebook_stub(assignment: Assignment) -> Code:
    for prose in (cell for cell in assignment.notebook if cell.kind == "markdown"):
        if not MARKER.match(prose.source) and (found := _IN_MARKDOWN.search(prose.source)):
            raise FairmarkError(
                f'{assignment.reference_file}, cell {prose.number}: "{found[0].strip()}" hides '
                'nothing, since Markdown ships whole. Put a model answer in a "# WRITTEN question" '
                "cell."
            )
    cells = list(_cells(assignment))
    defined = {name: cell for cell in reversed(cells) for name in bound_names(cell.tree)}
    # Once to learn what the shipped code lacks, and again to give it that where we may.
    wanted = set(_lacking(cells, [cell.stub(set()) for cell in cells]))
    texts = [cell.stub(wanted | {"*"} if wanted - defined.keys() else wanted) for cell in cells]
    for name, cell in _lacking(cells, texts).items():
        if name in defined:
            raise FairmarkError(
                f'{cell.place}: this ships, but needs "{name}" from cell {defined[name].number}, '
                f"which does not. Begin that cell with {PROVIDED}, or do without it here."
            )
    shipped = {cell: text for cell, text in zip(cells, texts, strict=True) if text is not None}
    source = "\n".join(cell.python(text) for cell, text in shipped.items())
    for name in sorted(set(assignment.provided) - set(bound_names(syntax_tree(source)))):
        raise FairmarkError(
            f'{defined[name].place}: "{name}" is provided, but this cell defines more than '
            f"provided names, so it stays behind. Split it, or begin it with {PROVIDED}."
        )
    return Code(
        pieces=(),
        files={assignment.first_file: source},
        cells={cell.number: text for cell, text in shipped.items()},
        scaffolding=tuple(line for cell in cells for line in cell.scaffolding),
        withheld=tuple(line for cell in cells for line in cell.withheld),
    )


def _cells(assignment: Assignment) -> Iterator["_Cell"]:
    unchecked = {name for name in assignment.owners if "." not in name}
    for cell, loaded in zip(solution_cells(assignment.notebook), assignment.cells, strict=True):
        yield _Cell(assignment, cell, set(unchecked))
        unchecked -= {name for q in loaded.checks for name in assignment.questions[q].variables}


def _lacking(cells: list["_Cell"], texts: list[str | None]) -> dict[str, "_Cell"]:
    """The names that shipped cells read and none defines, each with the first that reads it."""
    needs, bound = dict[str, _Cell](), set[str]()
    for cell, text in reversed(list(zip(cells, texts, strict=True))):
        tree = syntax_tree(cell.python(text or ""))
        # A local that only the hole assigns would pass for a global.
        globals_ = free_names(cell.tree.body).union(bound_names(cell.tree))
        needs |= dict.fromkeys(sorted(free_names(tree.body) & globals_), cell)
        bound.update(bound_names(tree))
    return {name: cell for name, cell in needs.items() if name not in bound}


class _Cell:
    def __init__(self, assignment: Assignment, cell: NotebookCell, open_names: set[str]) -> None:
        """`open_names` are the graded names whose check cells are yet to come."""
        self._assignment, self._cell, self._open = assignment, cell, open_names
        self.number = cell.number
        self.place = f"{assignment.reference_file}, cell {cell.number}"
        self._source = as_python(cell, assignment.reference_file)
        self.tree = syntax_tree(self._source)
        self.scaffolding: list[str] = []
        self.withheld: list[str] = []  # What the author may have expected to ship.
        self._is_provided = cell.source.lstrip().partition("\n")[0].strip() == PROVIDED
        self._check_markers()

    def python(self, text: str) -> str:
        try:
            return as_python(replace(self._cell, source=text), self._assignment.reference_file)
        except FairmarkError:
            raise FairmarkError(
                f"{self.place}: without its solution this is not valid Python. "
                "Put the markers around whole statements."
            ) from None

    def stub(self, wanted: set[str]) -> str | None:
        """Its text in the handout, if it ships. `wanted` is what other shipped code needs."""
        holes = Holes(self._source, lambda line: f"{self.place}, line {line}")
        self.withheld = []
        if (text := self._stub(holes, wanted)) is None:
            self.withheld = [f"{self.place}, whole: {holes.lines[self.tree.body[0].lineno]}"]
        self.scaffolding = [] if self._is_provided else holes.scaffolding
        return text

    def _stub(self, holes: Holes, wanted: set[str]) -> str | None:
        body, provided = self.tree.body, set(self._assignment.provided)
        if self._is_provided:
            text = holes.around(self.tree, wanted | self._open, {}, self._cell.source)
            return text.lstrip().partition("\n")[2]
        functions = [node for node in body if isinstance(node, DEFINITIONS) and self._answers(node)]
        if any(not any(_holds(node, hole) for node in functions) for hole in holes.unused):
            return self._scaffolded(holes, wanted)
        if any(map(self._answers, body)):
            return join(self._hollowed(holes, wanted))
        defining = [node for node in body if not isinstance(node, IMPORTS)]
        bound = {name for node in defining for name in _defined(node)}
        changed = {name for node in defining for name in changed_names(node, calls=False)}
        is_given = bound <= provided and changed.isdisjoint(self._assignment.owners)
        return self._cell.source if is_given else None

    def _answers(self, node: ast.stmt) -> list[str]:
        """The graded names that a statement helps to make."""
        call = getattr(node, "value", None) if isinstance(node, ast.Expr) else None
        method = getattr(getattr(call, "func", None), "attr", "")
        # Any other method may be a step of the answer, as `model.fit(table)` is.
        changed = () if method in ONLY_SHOWING.split() else changed_names(node)
        return [
            name for name in dict.fromkeys([*bound_names(node), *changed]) if name in self._open
        ]

    def _hollowed(self, holes: Holes, wanted: set[str]) -> Iterator[Piece]:
        """As in a module: stubs, provided names and the imports that shipped code needs."""
        provided, seen = set(self._assignment.provided), set[str]()
        for node in self.tree.body:
            names = set(bound_names(node))
            if self._answers(node):
                if text := self._blank(holes, node, seen):
                    yield Piece(node, text)
            elif isinstance(node, IMPORTS):
                if names & (wanted | provided):
                    yield Piece(node, ast.unparse(narrowed_import(node, wanted | provided)))
            elif names and names <= provided:
                yield Piece(node, holes.whole(node))
            elif isinstance(node, ast.Expr) and getattr(node.value, "id", "") in self._open:
                yield Piece(node, ast.unparse(node))
            elif isinstance(node, ast.Expr):
                self.withheld.append(f"{holes.place(node.lineno)}: {holes.lines[node.lineno]}")

    def _blank(self, holes: Holes, node: ast.stmt, seen: set[str]) -> str:
        if isinstance(node, DEFINITIONS):
            return holes.stub(node)
        names = [name for name in self._answers(node) if name not in seen]
        seen.update(names)
        bound = set(bound_names(node))
        return "\n".join(blank(node, n) if n in bound else f"...  # Go on with {n}." for n in names)

    def _scaffolded(self, holes: Holes, wanted: set[str]) -> str:
        """All but the marked parts. An answer that has none is hollowed, lest one was forgotten."""
        body, seen = self.tree.body, set[str]()
        marked = [node for node in body if any(_meets(node, hole) for hole in holes.unused)]
        answered = {name for node in marked for name in self._answers(node)}
        replaced = {
            range(first_line(node), last_line(node) + 1): node
            for node in body
            if node not in marked and not answered.issuperset(self._answers(node))
        }
        blanks = {lines: self._blank(holes, node, seen) for lines, node in replaced.items()}
        return holes.around(self.tree, wanted | self._open, blanks, self._cell.source)

    def _check_markers(self) -> None:
        source = self._cell.source
        for near in list(NEAR_PROVIDED.finditer(source))[self._is_provided :]:
            raise FairmarkError(
                f'{self.place}: "{near[0].strip()}" is nearly a marker. '
                f"Make exactly {PROVIDED} the cell's first line, or reword it."
            )
        if not self._source.strip() and any(map(resembles_marker, re.findall(r"#(.*)", source))):
            raise FairmarkError(f"{self.place}: a marker works only in Python. Take out the %%.")
        for node in () if self._is_provided else self.tree.body:
            for part in filter(_is_assertion, running_parts(node)):
                for name in sorted(mentioned_names(part) & self._assignment.owners.keys()):
                    question = self._assignment.owners[name]
                    raise FairmarkError(
                        f'{self.place}, line {node.lineno}: this asserts on "{name}", but the cell '
                        f'is not marked as a test. Begin it with "# TEST {question}: title" or '
                        f'"# HIDDEN TEST {question}: title", or with {PROVIDED} to ship it.'
                    )


def _defined(node: ast.stmt) -> set[str]:
    """What a statement binds, other than by imports inside it."""
    imports = (part for part in running_parts(node) if isinstance(part, IMPORTS))
    return set(bound_names(node)).difference(*map(bound_names, imports))


def _is_assertion(node: ast.AST) -> bool:
    called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    is_comparison = isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare)
    return isinstance(node, ast.Assert) or is_comparison or bool(_ASSERTING.fullmatch(called))


def _holds(node: ast.stmt, hole: range) -> bool:
    return node.lineno < hole.start < last_line(node)


def _meets(node: ast.stmt, hole: range) -> bool:
    return node.lineno < hole.stop and hole.start < last_line(node)
