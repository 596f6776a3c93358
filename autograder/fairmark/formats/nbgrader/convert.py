"""An nbgrader `source/<assignment>` folder, as one native assignment for each graded notebook."""

import ast
import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from fairmark.assignment.files import files_under
from fairmark.assignment.model import NotebookCell
from fairmark.assignment.notebook import SKIP_TAG, as_python, read_cells
from fairmark.assignment.statements import last_line
from fairmark.errors import FairmarkError
from fairmark.formats.converted.cases import Case
from fairmark.formats.converted.draft import Draft, fenced, has_failed
from fairmark.formats.imported import course
from fairmark.formats.nbgrader.source import Master, Options, read_notebook, read_options
from fairmark.splitting import statements
from fairmark.syntax import syntax_tree


def nbgrader_drafts(folder: Path) -> list[Draft]:
    if not (paths := sorted(folder.glob("[!.]*.ipynb"))) or folder.parent.name == "release":
        raise FairmarkError(
            f"{folder}: there are no source notebooks here. Give nbgrader's source/<assignment> "
            "folder, or an otter master notebook."
        )
    course.require(folder, "nbgrader")
    options = read_options(folder.resolve().parents[1], folder.resolve().name)
    support = [
        name.as_posix()
        for name in (file.relative_to(folder) for file in files_under(folder))
        if folder / name not in paths
        and not any(fnmatch.filter(name.parts, pattern) for pattern in options.ignore)
    ]
    read = [_Reader(path, options).read() for path in paths]
    if not (drafts := [draft for draft in read if draft.questions]):
        raise FairmarkError(
            f"{folder}: no notebook here has a graded nbgrader cell. For otter, give the notebook."
        )
    for draft in drafts:
        draft.given += support
    for path in (draft.path for draft in read if not draft.questions):
        drafts[0].notes.append(f"{path.name}: nothing in it is graded, so it was left out.")
    return drafts


class _Reader:
    """A question is the test cells that follow one another."""

    def __init__(self, path: Path, options: Options) -> None:
        self._draft, self._options = Draft(path), options
        self._solution = ""  # The grade_id of the last one.
        self._cases: list[Case] = []
        self._first = ""  # The grade_id of the first of the cases.
        self._prompt: NotebookCell | None = None  # The last text, while it may be one.

    def read(self) -> Draft:
        path = self._draft.path
        blocks, masters = read_notebook(path, self._options)
        originals = {cell.source: cell for cell in read_cells(path)}  # Blocks have no outputs.
        for block in blocks:
            cell = NotebookCell(block.kind, block.source, block.number, block.metadata)
            cell = originals.get(block.source, cell) if block.source else cell
            master = masters.get(course.entry(block, "nbgrader").get("grade_id", ""))
            if master and master.points is not None and not master.manual:
                self._test(cell, master)
            elif master and master.manual:
                self._manual(cell, master)
            elif cell.kind == "code":
                self._code(cell, master)
            elif cell.kind == "markdown":
                self._flush_text()
                self._prompt = replace(cell, source=master.released if master else self._text(cell))
        self._flush()
        return self._draft

    def _text(self, cell: NotebookCell) -> str:
        options = self._options
        lines, hidden = _regions(cell.source, options.solution, options.hidden, options.scheme)
        return "\n".join(line for number, line in enumerate(lines, 1) if number not in hidden)

    def _flush_text(self) -> None:
        if self._prompt:
            self._flush_tests()
            self._draft.text(self._prompt)
        self._prompt = None

    def _flush_tests(self) -> None:
        if self._cases:
            ids = [self._solution, self._first]
            name = next((id for id in ids if not re.fullmatch(r"(cell-[\da-f]+)?", id)), "")
            self._draft.tests(name or f"q{len(self._draft.questions) + 1}", self._cases)
            self._cases, self._solution = [], ""

    def _flush(self) -> None:
        self._flush_tests()
        self._flush_text()

    def _code(self, cell: NotebookCell, master: Master | None, tag: str = "") -> None:
        options = self._options
        lines, hidden = _regions(cell.source, options.solution, options.hidden, options.scheme)
        if is_solution := master is not None and not master.locked:
            hidden = hidden or set(range(1, len(lines) + 1))
        self._flush()
        self._solution = master.id if master and is_solution else self._solution
        tag = tag or SKIP_TAG * (has_failed(cell) and not is_solution)
        self._draft.code(replace(cell, source="\n".join(lines)), hidden, tag=tag)

    def _manual(self, cell: NotebookCell, master: Master) -> None:
        options = self._options
        lines, hidden = _regions(cell.source, options.solution, options.scheme)
        secret = "\n".join(lines[number - 1] for number in sorted(hidden))
        model = secret if hidden or master.task else cell.source
        prompt = [self._text(cell)] if cell.kind != "code" and (hidden or master.task) else []
        if self._prompt and not master.task and not self._prompt.attachments:
            prompt.insert(0, self._prompt.source)
            self._prompt = None
        self._flush()
        model = fenced(model) if cell.kind == "code" else model
        name = self._draft.written(master.id, master.points or 0, "\n\n".join(prompt), model)
        if cell.kind == "code":
            self._code(cell, master, f"answer:{name}")

    def _test(self, cell: NotebookCell, master: Master) -> None:
        """nbgrader gives a cell all its points or none, so only the whole of it carries weight."""
        self._flush_text()
        self._first = self._first if self._cases else master.id
        lines, hidden = _regions(cell.source, self._options.hidden)
        whole = as_python(replace(cell, source="\n".join(lines)), self._draft.path)
        tree = syntax_tree(whole)
        title = (ast.get_docstring(tree) or master.id).strip().partition("\n")[0]
        title = "" if re.fullmatch(r"cell-[\da-f]+", title) else title
        if len(tree.body) > 1 and title == (ast.get_docstring(tree) or "").strip() != "":
            lines = whole.split("\n")
            whole = "\n".join([""] * last_line(tree.body[0]) + lines[last_line(tree.body[0]) :])
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr) and _is_number(last.value) and master.points:
            call = f"score({ast.unparse(last.value)}, zero_at=0, full_at={master.points:g})"
            whole = "\n".join([*whole.split("\n")[: last.lineno - 1], call])
        shown = "\n".join(line for n, line in enumerate(whole.split("\n"), 1) if n not in hidden)
        nodes, errors = statements(shown)
        if (
            hidden
            and not errors
            and re.search(
                r"assert|raise|test",
                "\n".join(map(ast.unparse, nodes)),
            )
        ):
            self._cases.append(Case(shown, title, False, 0))
        self._cases.append(
            Case(whole if tree.body else "pass", title, bool(hidden), master.points or 0)
        )


def _is_number(node: ast.expr) -> bool:
    """Whether a cell that ends so gives partial credit."""
    is_literal = isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    return is_literal or isinstance(node, ast.Name | ast.BinOp)


def _regions(source: str, *markers: Sequence[str]) -> tuple[list[str], set[int]]:
    """The lines without the markers, and the numbers of those that were between two."""
    lines, hidden, depth = [], set(), 0
    for line in source.split("\n"):
        step = sum((begin in line) - (end in line) for begin, end in markers)
        depth += step
        if not step:
            lines.append(line)
            hidden |= {len(lines)} if depth > 0 else set()
    return lines, hidden
