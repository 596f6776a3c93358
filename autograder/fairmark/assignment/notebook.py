"""The author's notebook: its cells, which of them are tests, and the Python in each."""

import contextlib
import json
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fairmark.assignment.model import NotebookCell, parse
from fairmark.errors import FairmarkError
from fairmark.syntax import syntax_tree
from fairmark.text import read_text

_MARKER = re.compile(
    r"# (?P<hidden>HIDDEN )?TEST (?P<question>[^\s:]+)"
    r"(?: \(weight (?P<weight>\d+(?:\.\d+)?)\))?(?::\s*(?P<title>.*))?"
)
# In capitals anything like it; else only what is laid out like it, since "# Test it" is prose.
_NEAR_MARKER = re.compile(
    r"\s*#[#\s]*(?:(?:BEGIN\W+)?(?:[A-Z]+[\W_]*)?(?:TESTS?|TSET|TETS)(?![A-Za-z])"
    r"|HIDDEN\b|(?i:hid\w*[\W_]*t[est]+\b|(?:\w+[ _-])?tests?[ :]+[\w.-]*\d[\w.]*\s*(?::|$)))"
)
_PYTHON_MAGIC = re.compile(r"%%(?:time|timeit|capture|prun)\b.*")
_LINE_MAGIC = re.compile(r"(\s*)(?:(\w[\w, ]*=\s*)?%time\s+(.+)|[%!?].*|[\w.]+\?\??)")


class Marker(NamedTuple):
    question: str
    hidden: bool
    weight: str
    title: str


class _Cell(Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}
    attachments: dict[str, Any] = {}


class _Notebook(Struct):
    cells: list[_Cell]


def read_cells(path: Path) -> list[NotebookCell]:
    try:
        notebook = msgspec.convert(json.loads(read_text(path), strict=False), _Notebook)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise FairmarkError(
            f"{path}: this is not a notebook in format 4 ({error}). Save it again from Jupyter."
        ) from None
    sources = ("".join(cell.source).replace("\r\n", "\n") for cell in notebook.cells)
    return [
        NotebookCell(cell.cell_type, source, number, cell.metadata, cell.attachments)
        for number, (cell, source) in enumerate(zip(notebook.cells, sources, strict=True), 1)
    ]


def read_notebook(path: Path) -> tuple[NotebookCell, ...]:
    """The cells, each test cell with its question."""
    return tuple(
        replace(cell, tests=found.question) if (found := marker(cell, path)) else cell
        for cell in read_cells(path)
    )


def solution_cells(notebook: Iterable[NotebookCell]) -> list[NotebookCell]:
    return [cell for cell in notebook if cell.kind == "code" and not cell.tests]


def marker(cell: NotebookCell, path: Path) -> Marker | None:
    """What a test cell's first line says. A near miss raises, since that cell would ship."""
    found, is_code = None, cell.kind == "code"
    for number, line in enumerate(cell.source.split("\n"), 1):
        exact = _MARKER.fullmatch(" ".join(line.split()))
        if exact and is_code and not found and cell.source.lstrip().startswith(line.strip()):
            hidden, weight, title = bool(exact["hidden"]), exact["weight"], exact["title"]
            found = Marker(exact["question"], hidden, weight or "", title or "")
        elif exact or (is_code and resembles_marker(line)):
            raise FairmarkError(
                f'{path}, cell {cell.number}, line {number}: "{line.strip()}" is nearly the marker '
                'of a test. Make "# TEST question: title" or "# HIDDEN TEST question: title" the '
                "first line of a code cell of its own, or reword it."
            )
    return found


def resembles_marker(line: str) -> bool:
    return bool(_NEAR_MARKER.match(line))


def as_python(cell: NotebookCell, path: Path) -> str:
    """A code cell, line for line, with `pass` for each of IPython's commands."""
    is_indented = cell.source.lstrip("\n").startswith((" ", "\t"))  # Jupyter allows it.
    lines = (textwrap.dedent(cell.source) if is_indented else cell.source).split("\n")
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if _PYTHON_MAGIC.match(lines[first]):
        lines[first] = ""
    elif lines[first].startswith("%%"):
        lines = [""] * len(lines)
    with contextlib.suppress(ValueError, RecursionError, MemoryError):
        while _drop_magic(lines):
            pass
    parse(text := "\n".join(lines), f"{path}, cell {cell.number}")
    return text


def _drop_magic(lines: list[str]) -> bool:
    """A line is taken for a command only where Python rejects it."""
    try:
        syntax_tree("\n".join(lines))
    except SyntaxError as error:
        number = min(error.lineno or 1, len(lines)) - 1
        if magic := _LINE_MAGIC.fullmatch(lines[number]):
            lines[number] = magic[1] + (magic[2] or "") + (magic[3] or "pass")
            return True
    return False
