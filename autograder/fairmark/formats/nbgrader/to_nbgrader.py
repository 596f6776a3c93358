"""nbgrader: a course folder with the source notebook, the settings, and our private copy."""

import re
from pathlib import Path
from typing import Any

import nbformat

from fairmark.assignment import Assignment, Question
from fairmark.authoring.bundle import make_wheel, wheel_name
from fairmark.authoring.experiment import EXPERIMENT_FILE
from fairmark.authoring.folder import read_folder, write_files
from fairmark.authoring.handout import make_handout
from fairmark.authoring.notebook import make_notebook, notebook_text
from fairmark.authoring.stub import make_stub
from fairmark.authoring.text import ANSWERS_FILE
from fairmark.errors import FairmarkError
from fairmark.formats.exported import packing
from fairmark.intake.notebook_code import SKIP_TAG

HIDDEN = "hidden"  # Beside source/, all of whose files reach students.
UNCONFINED_FILE = "no-sandbox"  # In an assignment's private copy.
CONFIG_FILE = "nbgrader_config.py"
_CONFIG = b"""
# The assignments in hidden/ are released and graded by fairmark. Others are left as they are.
try:
    from fairmark.formats.nbgrader.nbgrader_steps import configure

    configure(get_config())
except Exception as error:  # nbgrader would only log it, and run submissions without a sandbox.
    raise SystemExit(f"This course needs fairmark, which did not load: {error}")
"""
_TEST = """\
from fairmark.formats.nbgrader.nbgrader_cell import public_tests

public_tests({name!r})"""
_V4: Any = nbformat.v4


def export(source: Path, out: Path, *, force: bool = False, sandbox: bool = True) -> None:
    assignment = packing.open_source(source, out)
    name, module = assignment.name, assignment.module
    if out.is_file():
        raise FairmarkError(f"{out}: this is a file. Give --out the course's folder.")
    folders = out / "source" / name, out / HIDDEN / name
    for folder in folders:
        if source.resolve().is_relative_to(folder.resolve()):
            raise FairmarkError(f"{folder}: the export would replace its source. Move the source.")
        if folder.exists() and not force:
            raise FairmarkError(f"{folder}: it exists already. --force replaces all that is in it.")
    private = packing.assignment_files(assignment)
    with packing.unpacked(assignment, private) as copy:
        handout = make_handout(copy, make_stub(copy))
    for spare in (f"{module}.py", "README.md", ANSWERS_FILE, EXPERIMENT_FILE):
        handout.pop(spare, None)  # The notebook has all of it, and is what nbgrader collects.
    handout[f"{module}.ipynb"] = notebook_text(_source_notebook(assignment)).encode()
    handout[wheel_name()] = make_wheel()
    if not sandbox:
        private[UNCONFINED_FILE] = b"While this file exists, submissions run without a sandbox.\n"

    changes = {folders[0] / path: content for path, content in handout.items()}
    changes |= {folders[1] / path: content for path, content in private.items()}
    before = {folder / path for folder in folders for path in read_folder(folder)}
    config = (out / CONFIG_FILE).read_bytes() if (out / CONFIG_FILE).exists() else b""
    if b"nbgrader_steps" not in config:
        changes[out / CONFIG_FILE] = config + _CONFIG
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    (out / HIDDEN).mkdir(mode=0o700, exist_ok=True)
    write_files(out, changes)
    write_files(out, dict.fromkeys(before - changes.keys()))


def _source_notebook(assignment: Assignment) -> nbformat.NotebookNode:
    """The handout's notebook with the reference in it, and nbgrader's metadata."""
    as_nodes: Any = nbformat.from_dict
    notebook: nbformat.NotebookNode = as_nodes(make_notebook(assignment, filled=True))
    blank = as_nodes(make_notebook(assignment)).cells
    questions = iter(assignment.questions.values())  # Each ends in an answer or a check.
    for index, cell in enumerate(notebook.cells):
        kind = cell.id.partition("-")[0]
        if kind == "provided" and blank[index].id != cell.id:  # All of it is the reference's.
            blank.insert(index, _V4.new_code_cell(""))
        if kind == "check":
            notebook.cells[index] = autograded_cell(next(questions), cell.id)
        elif kind == "answer":
            question = next(questions)
            _label(cell, grade_id(question), solution=True, points=float(question.points))
            _hide(cell, blank[index].source)
        elif kind in ("provided", "question"):
            _label(cell, f"code-{index}", solution=True)
            _hide(cell, blank[index].source)
    return notebook


def _hide(cell: nbformat.NotebookNode, stub: str) -> None:
    """One region around everything, so that nbgrader clears it all even without our settings.
    Regions around each hole could not take out the reference's helpers and imports."""
    text = re.sub(r"(?m)^\s*#+ *(BEGIN|END) SOLUTION.*\n?", "", cell.source)
    text = re.sub(r"(BEGIN|END) SOLUTION", lambda marker: marker[0].lower(), text)
    if cell.cell_type == "code":
        text = f"### BEGIN SOLUTION\n{text.rstrip()}\n### END SOLUTION"
    cell.source, cell.metadata["fairmark"] = text, {"stub": stub}


def grade_id(question: Question) -> str:
    """nbgrader allows only ASCII letters, digits, "_" and "-"."""
    name = re.sub(r"[^\w-]", lambda c: f"-{ord(c[0]):x}-", question.name, flags=re.ASCII)
    return f"question-{name}" if name.startswith(("code-", "question-")) else name


def autograded_cell(question: Question, id: str) -> nbformat.NotebookNode:
    cell: nbformat.NotebookNode = _V4.new_code_cell(_TEST.format(name=question.name), id=id)
    cell.metadata["tags"] = [SKIP_TAG]
    _label(cell, grade_id(question), solution=False, points=float(question.points))
    return cell


def _label(cell: nbformat.NotebookNode, id: str, solution: bool, **points: float) -> None:
    kind = {"grade": bool(points), "solution": solution, "locked": not solution, "task": False}
    cell.metadata["nbgrader"] = {"schema_version": 3, "grade_id": id, **kind, **points}
