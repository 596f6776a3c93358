"""The last look at a handout, for anything that only staff may see."""

import ast
import bisect
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeGuard

from fairmark.assignment import Assignment
from fairmark.assignment.model import MISTAKES_FILE, is_public, parse
from fairmark.assignment.notebook import as_python, marker
from fairmark.assignment.outline import IMPORTS, bound_names, mentioned_names, running_parts
from fairmark.assignment.statements import first_line, last_line
from fairmark.assignment.written import load_written
from fairmark.authoring.code import Code
from fairmark.authoring.holes import PROVIDED, Function
from fairmark.errors import FairmarkError
from fairmark.syntax import syntax_tree
from fairmark.text import read_text

# In characters that count. Anything shorter turns up by chance.
LINE, BODY, SENTENCE = 24, 16, 40
_WORK = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Expr, ast.Assert)


Place = Callable[[int], str]


class Secret(NamedTuple):
    text: str
    what: str
    place: str
    in_tests: bool = True  # Public tests may well share single lines with hidden ones,
    in_given: bool = True  # and given modules with the solution.


def scan(assignment: Assignment, stub: Code, files: Mapping[str, bytes]) -> None:
    """Raise if one of a handout's files holds a secret, however it is spaced or quoted."""
    secrets = list(_secrets(assignment, stub)) if files else []
    leaks = []
    for name, content in files.items():
        if b"\0" in content[:1000]:
            continue
        source = content.decode(errors="replace")
        text, is_test = _squeeze(source), is_public(Path(name)) or name == "conftest.py"
        is_given = name in assignment.given and name.endswith(".py")
        for secret in secrets:
            applies = (secret.in_tests or not is_test) and (secret.in_given or not is_given)
            if applies and (offset := text.find(secret.text)) >= 0:
                if is_given and not _is_whole_lines(source, secret.text):
                    continue
                place = _place(assignment, name, source, offset, secret.text)
                leaks.append(f"{place}, holds {secret.what} from {secret.place}.")
    if leaks:
        raise FairmarkError(
            f"{assignment.folder}: the handout would give away what students must not see.\n"
            + "".join(f"  {leak}\n" for leak in leaks[:10])
            + "Take each out, or reword it. Nothing was written."
        )


def _is_whole_lines(source: str, secret: str) -> bool:
    """A given module may well have a longer statement that begins the same way."""
    lines = [_squeeze(line) for line in source.split("\n")]
    ends, text = set(itertools.accumulate(map(len, lines))), "".join(lines)
    return any(found.end() in ends for found in re.finditer(re.escape(secret), text))


def _place(assignment: Assignment, name: str, source: str, offset: int, secret: str) -> str:
    if assignment.notebook and name == assignment.reference_file.name:
        for cell in json.loads(source)["cells"]:
            if secret in _squeeze("".join(cell["source"])):
                return f"{name}, {cell['id'].replace('-', ' ', 1)}"
    ends = itertools.accumulate(len(_squeeze(line)) for line in source.split("\n"))
    return f"{name}, line {bisect.bisect(list(ends), offset) + 1}"


def _squeeze(text: str) -> str:
    return re.sub(r"""\\n|[\s"'\\,#]""", "", text)


def _secrets(assignment: Assignment, stub: Code) -> Iterator[Secret]:
    folder = assignment.folder
    shipped = "".join(map(_shipped_code, stub.files.values()))
    chosen = (cell for cell in assignment.notebook if cell.source.lstrip().startswith(PROVIDED))
    shipped += "".join(_squeeze(stub.cells.get(cell.number, "")) for cell in chosen)
    scripts = {question.script for question in assignment.questions.values()}
    secrets: list[Secret] = []
    for file, source in assignment.files.items():
        place: Place = functools.partial(assignment.place, file)
        secrets += _code(source, place, "a line of the solution", lines=True)
        if file in scripts or assignment.variables:
            secrets += _top_level(source, place)
    for name, source in assignment.siblings.items():
        place = _lines_of(folder / f"{name.replace('.', '/')}.py")
        secrets += _code(source, place, "a line of the solution", lines=True)
    for path in sorted(folder.glob("alternatives/**/*.py")):
        secrets += _code(_checked(path), _lines_of(path), "another solution")
    yield from (secret for secret in secrets if secret.text not in shipped)
    if (path := folder / MISTAKES_FILE).is_file():
        yield from _code(_checked(path), _lines_of(path), "a mistake's code")
    for path in itertools.filterfalse(is_public, assignment.test_files):
        yield from _hidden(_checked(path), _lines_of(path))
    yield from (secret for secret in _hidden_cells(assignment) if secret.text not in shipped)
    for name, written in load_written(assignment).items():
        cell = f"{assignment.reference_file}, cell {written.cell}"
        home = cell if written.cell else folder / "written" / f"{name}.md"
        for text in (written.model_answer, *(item.text for item in written.rubric)):
            for sentence in sorted({text, *re.split(r"(?<=[.!?])\s+|\n\n", text)}):
                # A formula alone may be what the prompt asks students to show.
                words = _squeeze(re.sub(r"\$+[^$]*\$+", "", sentence))
                if len(words) >= SENTENCE and _squeeze(sentence) not in shipped:
                    quoted = f'{home}: "{sentence.strip()[:30]}…"'
                    yield Secret(_squeeze(sentence), "a model answer or rubric", quoted)


def _shipped_code(stub: str) -> str:
    """What the author chose to ship as code is no secret. Docstrings are not such a choice,
    and nor are the comments above provided names."""
    lines = ["", *stub.split("\n")]
    for node in filter(_is_docstring, ast.walk(syntax_tree(stub))):
        lines[node.lineno : last_line(node) + 1] = [""] * (last_line(node) + 1 - node.lineno)
    return "".join(_squeeze(line) for line in lines if not line.startswith("#"))


def _lines_of(path: Path | str) -> Place:
    return lambda line: f"{path}, line {line}"


def _checked(path: Path) -> str:
    parse(source := read_text(path), path)
    return source


def _is_docstring(node: ast.AST) -> TypeGuard[ast.stmt]:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _squeezed_lines(source: str) -> list[str]:
    return [_squeeze(line) for line in ["", *source.split("\n")]]


def _functions(source: str) -> Iterator[tuple[Function, list[ast.stmt], list[str]]]:
    """Each function, its body without the docstring, and the file's lines."""
    lines = _squeezed_lines(source)
    for node in ast.walk(syntax_tree(source)):
        if isinstance(node, Function) and not all(map(_is_docstring, node.body)):
            yield node, list(itertools.dropwhile(_is_docstring, node.body)), lines


def _span(lines: list[str], first: ast.stmt, last: ast.stmt) -> str:
    return "".join(lines[first_line(first) : last_line(last) + 1])


def _work(function: ast.AST) -> Iterator[ast.stmt]:
    """The statements that compute something. Loop headers and the like are common property."""
    return (n for n in ast.walk(function) if isinstance(n, _WORK) and not _is_docstring(n))


def _takes_input(node: ast.stmt, function: Function) -> bool:
    """False of boilerplate, such as `figure, axes = plt.subplots()` or `axes.set_title("A")`."""
    inputs = {n.arg for n in ast.walk(function) if isinstance(n, ast.arg)}
    inputs.update(*map(bound_names, function.body))
    parts: list[ast.AST] = [node]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        parts = [*node.value.args, *node.value.keywords]
    names = (n for part in parts for n in ast.walk(part) if isinstance(n, ast.Name))
    return any(name.id in inputs and isinstance(name.ctx, ast.Load) for name in names)


def _code(text: str, place: Place, what: str, lines: bool = False) -> Iterator[Secret]:
    for function, body, source in _functions(text):
        if len(text := _span(source, body[0], body[-1])) >= BODY:
            yield Secret(text, what, place(body[0].lineno), in_given=len(text) >= LINE)
        for node in _work(function) if lines else ():
            text = _span(source, node, node)
            if [node] != body and len(text) >= LINE and _takes_input(node, function):
                yield Secret(text, what, place(node.lineno), in_given=False)


def _top_level(source: str, place: Place) -> Iterator[Secret]:
    """The assignments by which a script or a notebook works out one variable from another."""
    tree, lines = syntax_tree(source), _squeezed_lines(source)
    own = {
        name for node in tree.body if not isinstance(node, IMPORTS) for name in bound_names(node)
    }
    for node in running_parts(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            text = _span(lines, node, node)
            if len(text) >= LINE and mentioned_names(node.value) & own:
                yield Secret(text, "a line of the solution", place(node.lineno), in_given=False)


def _hidden(text: str, place: Place) -> Iterator[Secret]:
    for function, _, source in _functions(text):
        if function.name.startswith("test"):
            # Whole, since its parameters may be all that sets it apart from a public test.
            yield Secret(_span(source, function, function), "a hidden test", place(function.lineno))
            yield from _assertions(function, source, place)


def _hidden_cells(assignment: Assignment) -> Iterator[Secret]:
    path = assignment.reference_file
    for cell in assignment.notebook:
        if (found := cell.tests and marker(cell, path)) and found.hidden:
            source = as_python(cell, path)
            place = _lines_of(f"{path}, cell {cell.number}")
            yield from _assertions(syntax_tree(source), _squeezed_lines(source), place)


def _assertions(test: ast.AST, lines: list[str], place: Place) -> Iterator[Secret]:
    for node in _work(test):
        text = _span(lines, node, node)
        if "assert" in text and len(text) >= LINE:
            yield Secret(text, "a hidden test", place(node.lineno), in_tests=False, in_given=False)
