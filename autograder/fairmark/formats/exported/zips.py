"""The autograder zips: otter's, whose only test is our plugin, and Gradescope's."""

import io
import json
import sys
import zipfile
from importlib import resources
from pathlib import Path

from fairmark.assignment import Assignment
from fairmark.authoring.bundle import make_wheel, wheel_name
from fairmark.authoring.folder import write_files
from fairmark.authoring.notebook import notebook_of, notebook_text
from fairmark.authoring.text import has_notebook
from fairmark.errors import FairmarkError
from fairmark.formats.exported import packing
from fairmark.formats.gradescope import run_autograder as gradescope

_COMMENT = b"fairmark export"
_TEMPLATES = resources.files(__package__) / "templates"
_PLUGIN = "fairmark.formats.otter.plugin.Plugin"
# Called from a notebook or `python -c`, otter looks for its plugin in the student's folder first.
# But it has copied our files/ over that folder, so these take every name that Python would try
# before fairmark.py. They are empty: the import fails, and nothing of the student's runs.
_NATIVE = [f".cpython-3{n}-{cpu}-linux-gnu" for n in range(11, 20) for cpu in ("x86_64", "aarch64")]
_PLACEHOLDERS = ["fairmark", *(f"fairmark{tag}.so" for tag in ("", ".abi3", *_NATIVE))]
_RUN_OTTER = """\
# otter's image leaves this empty, and otter then can't read it.
[ -s submission_metadata.json ] || echo '{}' >submission_metadata.json
exec python/venv/bin/python -I source/run_otter.py
"""
_RUN_GRADESCOPE = """\
# This stands until there is something better.
cp source/no_mark.json results/new && mv results/new results/results.json
timeout --signal=KILL {seconds:g} python/venv/bin/python -I \\
  -m fairmark.formats.gradescope.run_autograder {show_marks} {seconds:g} ||
  echo "The mark is not final: grading failed, or took more than {seconds:g} s." >&2
"""


def for_otter(source: Path, out: Path, *, force: bool = False, sandbox: bool = True) -> None:
    # With show_hidden, the marks show once they are published.
    config = {"plugins": [{_PLUGIN: {"sandbox": sandbox}}], "show_hidden": True}
    files = {
        "otter_config.json": json.dumps(config, indent=2),
        "run_otter.py": "import os, otter.run\n\notter.run.run_autograder.main(os.getcwd())\n",
        "environment.yml": "# otter's image needs this file to exist. setup.sh installs all.\n",
        **{f"files/{name}": "" for name in _PLACEHOLDERS},
    }
    assignment = packing.open_source(source, out)
    if lost := [file for file in assignment.files if file.startswith("tests/")]:
        raise FairmarkError(
            f"{source / lost[0]}: otter deletes a submission's tests/ folder. Rename that folder."
        )
    if not has_notebook(assignment):  # otter stops at a second script, unless it has a notebook.
        files["files/fairmark.ipynb"] = notebook_text(notebook_of(()))
    _export(assignment, out, force, files, _RUN_OTTER, "otter-grader[grading]>=7,<8")


def for_gradescope(
    source: Path, out: Path, *, force: bool = False, show_marks: str, minutes: float
) -> None:
    if not 0 < minutes <= 40:
        raise FairmarkError(f"--minutes is {minutes:g}, but Gradescope allows from 1 to 40.")
    seconds = 57 * minutes  # The rest is for Gradescope's own harness.
    run = _RUN_GRADESCOPE.format(show_marks=show_marks, seconds=seconds)
    assignment = packing.open_source(source, out)
    _export(assignment, out, force, {"no_mark.json": json.dumps(gradescope.no_mark())}, run)


def _export(
    assignment: Assignment, out: Path, force: bool, texts: dict[str, str], run: str, *tools: str
) -> None:
    if out.is_dir():
        example = out / "autograder.zip"
        raise FairmarkError(f"{out}: this is a folder. Name the zip, as in {example}.")
    if out.exists() and not force and not out.read_bytes().endswith(_COMMENT):
        raise FairmarkError(f"{out}: `export` did not write this file. --force replaces it.")
    own = packing.assignment_files(assignment)
    with packing.tried(assignment, own) as engine:
        # What `grade` would use here. By name, fairmark would be a stranger's package.
        versions = {n: v for n, v in engine.environment.items() if n not in ("python", "fairmark")}
    pins = [f"{name}=={version.partition('+')[0]}" for name, version in sorted(versions.items())]
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    texts |= {
        "setup.sh": (_TEMPLATES / "setup.sh").read_text("utf-8").replace("@PYTHON@", python),
        "run_autograder": (_TEMPLATES / "run_autograder.sh").read_text("utf-8") + run,
        "requirements.txt": "".join(f"{pin}\n" for pin in (*pins, *tools)),
    }
    files = {name: text.encode() for name, text in texts.items()}
    # Not in files/: otter would mix that with the student's own, but it replaces tests/ whole.
    files |= {f"tests/{assignment.name}/{name}": content for name, content in own.items()}
    # While otter's image runs setup.sh, it has only that script and requirements.*.
    files[f"requirements.d/{wheel_name()}"] = make_wheel()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.comment = _COMMENT
        for name, content in sorted(files.items()):
            entry, mode = zipfile.ZipInfo(name), 0o755 if content.startswith(b"#!") else 0o644
            entry.create_system, entry.external_attr = 3, (0o100000 | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_files(out.parent, {out: buffer.getvalue()})
    out.chmod(0o600)  # It holds the solution.
