"""Submissions and downloads for the example assignment, made on the spot."""

import io
import json
import zipfile
from pathlib import Path

from fairmark.intake import Wanted, open_download
from fairmark.intake.handout_text import phrases

EXAMPLE = Path(__file__).parent / "example"
PROSE = "### Why? `essay` (2 points)\nThink first.\n"
PROSE += "Explain why the mean is not the median.\n## Experiment"
WANTED = Wanted("stats", ("mean", "variance"), ("essay",), "ps1", handout=phrases([PROSE]))
MEAN = "def mean(values):\n    return sum(values) / len(values)\n"
VARIANCE = "def variance(values):\n    return mean([(v - mean(values)) ** 2 for v in values])\n"
WORK = f"{MEAN}\n\n{VARIANCE}"
STUB = "".join(
    f'def {name}(values):\n    """Return the {name}."""\n    raise NotImplementedError\n\n\n'
    for name in WANTED.names
)


def work(mark):
    """A whole solution that says whose it is."""
    return f"# {mark}\n{WORK}"


def code(source, *tags):
    metadata = {"tags": tags}
    return {"cell_type": "code", "source": source.splitlines(True), "metadata": metadata}


def markdown(source, *tags):
    return code(source, *tags) | {"cell_type": "markdown"}


def notebook(*cells):
    cells = [code(cell) if isinstance(cell, str) else cell for cell in cells]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, content)
    return data.getvalue()


def write(path, files):
    """Make a folder of `files`, or a zip of them if the path ends in .zip."""
    contents = {"": zipped(files)} if path.suffix == ".zip" else files
    for name, content in contents.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def take(*paths, wanted=WANTED, roster=()):
    """The submissions by student, and the download."""
    with open_download(paths, wanted, roster) as download:
        return {one.student: one for one in download.submissions()}, download


def text(submission):
    assert submission.program, submission.unreadable
    return "\n\n".join(cell.source for cell in submission.program.cells)


def marks(submissions):
    """Whose `work` each student was given."""
    return {student: text(one).split("\n")[0][2:] for student, one in submissions.items()}


def fates(download, root):
    return {e.origin.removeprefix(f"{root}/"): str(e.fate) for e in download.ledger}
