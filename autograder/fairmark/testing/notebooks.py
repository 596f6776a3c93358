"""Plain `pytest` on an assignment whose source is a notebook, and on its handout."""

import ast
import contextlib
import copy
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from fairmark.assignment import load_assignment
from fairmark.assignment.notebook import read_cells
from fairmark.assignment.settings import SETTINGS_FILE, read_settings
from fairmark.errors import FairmarkError
from fairmark.records import Cell
from fairmark.splitting import statements, without_cell_magic

_CHECK = re.compile(r"""(?m)^fairmark\.check\(["'](.+?)["']\)""")
_OURS = re.compile(r"(?m)^(fairmark\.|_set_up\(\))")


def source_notebook(folder: Path) -> Path | None:
    """The notebook that stands in place of the assignment's module, if one does."""
    module = read_settings(folder / SETTINGS_FILE).module
    path = folder / f"{module}.ipynb"
    return path if path.is_file() and not path.with_suffix(".py").exists() else None


def scratch_folder(config: pytest.Config) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="fairmark-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    return folder


class TestCells(pytest.File):
    """Collects the files that grading makes of the test cells. A handout has them as files."""

    __test__ = False

    def collect(self) -> Iterator[pytest.Module]:
        if _is_handout(self.path):
            return
        try:
            generated = load_assignment(self.path.parent).generated_tests
        except FairmarkError as error:
            raise self.CollectError(str(error)) from None
        folder = scratch_folder(self.config)
        for name, source in generated.items():
            (folder / name).write_text(source, encoding="utf-8")
            nodeid = f"{self.nodeid}::{name.removesuffix('.py')}"
            yield pytest.Module.from_parent(self, path=folder / name, nodeid=nodeid)


def stand_in(notebook: Path, config: pytest.Config) -> Path:
    """A folder with a module that runs the notebook when a test imports it."""
    folder = scratch_folder(config)
    code = f"__import__({__name__!r}, fromlist='*').run_notebook({str(notebook)!r}, globals())\n"
    (folder / f"{notebook.stem}.py").write_text(code, encoding="utf-8")
    return folder


def run_notebook(file: str, variables: dict[str, Any]) -> None:
    """Run it in a module's `variables`, and leave each answer as it stood at its check cell."""
    path, answers = Path(file), dict[str, Any]()
    if is_handout := _is_handout(path):
        tables = read_settings(path.with_name(SETTINGS_FILE)).questions
        asked = {name: table.variables or () for name, table in tables.items()}
        cells = tuple(_students_cells(path))
    else:
        assignment = load_assignment(path.parent)
        asked = {name: question.variables for name, question in assignment.questions.items()}
        cells = assignment.cells
    variables.update(__file__=file, display=print)
    for cell in cells:
        place = f"{path.name}, cell {cell.number}"
        nodes, errors = statements(without_cell_magic(cell.source))
        for error in errors:
            warnings.warn(f"{place}, line {error.line}: {error.message}", stacklevel=1)
        for node in nodes:
            try:
                exec(compile(ast.Module([node], []), place, "exec"), variables)
            except Exception as error:
                if not is_handout:
                    raise
                # Most cells fail until the questions above them are answered.
                warnings.warn(f"{place}, line {node.lineno}: {error!r}", stacklevel=1)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # As in Jupyter, each cell starts a new figure.
        names = {name for question in cell.checks for name in asked.get(question, ())}
        with contextlib.suppress(Exception):  # What can't be copied counts as it ends up.
            answers |= copy.deepcopy({name: variables[name] for name in names & variables.keys()})
    variables.update(answers)


def _is_handout(notebook: Path) -> bool:
    return notebook.with_name(".fairmark.json").exists()


def _students_cells(path: Path) -> Iterator[Cell]:
    for cell in read_cells(path):
        if cell.kind == "code":
            checks = tuple(_CHECK.findall(cell.source))
            yield Cell(_OURS.sub(r"# \1", cell.source), cell.number, checks)
