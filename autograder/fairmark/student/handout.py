"""A handout on the student's machine, and their work in it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fairmark.assignment import Assignment, load_assignment
from fairmark.assignment.model import is_public
from fairmark.assignment.settings import SETTINGS_FILE
from fairmark.errors import FairmarkError, suggestion
from fairmark.intake import Attempt, Wanted, read_program
from fairmark.intake.files import item_at
from fairmark.intake.notebook_code import Graded
from fairmark.intake.work import read_attempt
from fairmark.records import Problem, Program
from fairmark.student.manifest import MANIFEST_FILE, Manifest, digest, read_manifest


class Handout(Struct, frozen=True):
    assignment: Assignment
    manifest: Manifest
    notes: tuple[str, ...]  # On edited tests and data.

    def choose(self, names: Sequence[str]) -> list[str]:
        """The questions called `names` or grading functions of those names; without any, all."""
        questions = self.assignment.questions
        known = self.assignment.owners | {name: name for name in questions}
        for name in names:
            if name not in known:
                raise FairmarkError(f'There is no question "{name}". {suggestion(name, known)}')
        return [name for name in questions if not names or name in map(known.get, names)]


class Work(Struct, frozen=True):
    program: Program
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


def open_handout(*places: Path) -> Handout:
    """The first handout at or above one of `places`."""
    for folder in (f for place in places for f in (place, *place.resolve().parents)):
        if (folder / MANIFEST_FILE).is_file():
            return _load(folder, read_manifest(folder))
    raise FairmarkError(
        f"{places[0].resolve()}: this is not a handout, since it has no {MANIFEST_FILE}. Work in "
        "the folder that the assignment's zip unpacks to. (Authors: `fairmark build` makes one.)"
    )


def _load(folder: Path, manifest: Manifest) -> Handout:
    """The assignment as it was handed out, without tests or data that the student has added."""
    notes = []
    for name, built in manifest.files.items():
        path = folder / name
        if name == SETTINGS_FILE or name.startswith("data/") or is_public(path):
            if path.is_file() and digest(path.read_bytes()) == built:
                continue
            if name == SETTINGS_FILE or not path.is_file():
                raise FairmarkError(f"{path}: it is missing or changed. Restore it from the zip.")
            notes.append(f"! You have changed {name}. Grading uses the original.")
    assignment = load_assignment(folder, source=manifest.stub, others=manifest.others)
    tests = [p for p in assignment.test_files if p.relative_to(folder).as_posix() in manifest.files]
    data = {name: p for name, p in assignment.data.items() if f"data/{name}" in manifest.files}
    return Handout(replace(assignment, test_files=tuple(tests), data=data), manifest, tuple(notes))


def find_work(handout: Handout, file: Path, questions: Sequence[str]) -> Work:
    """The work in a file or, given a folder, what grading would make of the handout's."""
    if not file.is_dir():
        return Work(read_program(file, graded=Graded.of(handout.assignment)))
    paths = sorted(handout.assignment.folder.iterdir())
    texts = [path for path in paths if path.suffix.lower() in (".py", ".ipynb", ".md")]
    files = tuple(found for path in texts if path.is_file() for found in item_at(path).files)
    submission, _ = read_attempt(Attempt("", files=files), Wanted.of(handout.assignment))
    if submission.program is None:
        raise FairmarkError(submission.unreadable)
    notes = submission.notes
    if blank := [name for name in questions if submission.answers.get(name) == ""]:
        notes += (f"There is no written answer yet to: {', '.join(blank)}.",)
    return Work(submission.program, notes)
