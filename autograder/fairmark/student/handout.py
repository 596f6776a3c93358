"""A handout on the student's machine, and their work in it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fairmark.assignment import Assignment, load_assignment
from fairmark.assignment.model import is_public
from fairmark.assignment.settings import SETTINGS_FILE, read_settings
from fairmark.errors import FairmarkError, suggestion
from fairmark.intake import Attempt, Wanted, read_program
from fairmark.intake.files import File, item_at
from fairmark.intake.notebook_code import Graded
from fairmark.intake.work import Score, read_attempt
from fairmark.records import Problem, Program
from fairmark.student.manifest import MANIFEST_FILE, Manifest, digest, read_manifest


class Handout(Struct, frozen=True):
    assignment: Assignment
    manifest: Manifest
    notes: tuple[str, ...]  # On edited tests, data and given files.

    def choose(self, names: Sequence[str]) -> list[str]:
        """The questions called `names` or that grade those names; without any, all."""
        questions = self.assignment.questions
        owners = self.assignment.owners
        known = {self.assignment.locate(name)[1]: owners[name] for name in owners}
        known |= owners | {name: name for name in questions}
        for name in names:
            if name not in known:
                raise FairmarkError(f'There is no question "{name}". {suggestion(name, known)}')
        return [name for name in questions if not names or name in map(known.get, names)]

    def questions_in(self, file: Path) -> list[str]:
        """The questions that are answered in `file`, if it is one of a project's own."""
        assignment = self.assignment
        own = (p for p in assignment.files if (assignment.folder / p).resolve() == file.resolve())
        if len(assignment.files) == 1 or (path := next(own, None)) is None:
            return []
        return [
            question.name
            for question in assignment.questions.values()
            if question.file == path
            or any(assignment.modules[assignment.locate(n)[0]] == path for n in question.names)
        ]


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

    def is_intact(name: str) -> bool:
        path = folder / name
        if path.is_file() and digest(path.read_bytes()) == manifest.files.get(name):
            return True
        if name == SETTINGS_FILE or not path.is_file():
            raise FairmarkError(f"{path}: it is missing or changed. Restore it from the zip.")
        return False

    is_intact(SETTINGS_FILE)
    given = read_settings(folder / SETTINGS_FILE).given
    staffs = [Path(name) for name in ("data", "conftest.py", *given)]
    notes = tuple(
        f"! You have changed {name}. Grading uses the original."
        for name in manifest.files
        if is_public(Path(name)) or any(map(Path(name).is_relative_to, staffs))
        if not is_intact(name)
    )
    assignment = load_assignment(folder, source=manifest.stub, others=manifest.others)
    tests = [p for p in assignment.test_files if p.relative_to(folder).as_posix() in manifest.files]
    data = {name: p for name, p in assignment.data.items() if f"data/{name}" in manifest.files}
    shipped = {name: path for name, path in assignment.given.items() if name in manifest.files}
    as_built = replace(assignment, test_files=tuple(tests), data=data, given=shipped)
    return Handout(as_built, manifest, notes)


def find_work(handout: Handout, file: Path, questions: Sequence[str], score: Score) -> Work:
    """The work in a file or, given a folder, what grading would make of the handout's."""
    assignment = handout.assignment
    is_project = len(assignment.files) > 1
    if not file.is_dir() and not is_project:
        return Work(read_program(file, graded=Graded.of(assignment)))
    wanted = Wanted.of(assignment)
    submission, _ = read_attempt(Attempt("", files=_files(handout)), wanted, score)
    if (program := submission.program) is None:
        raise FairmarkError(submission.unreadable)
    if not file.is_dir():  # It stands in for one of the project's files.
        alone, _ = read_attempt(Attempt("", files=tuple(item_at(file).files)), wanted)
        if (part := alone.program) is None:
            raise FairmarkError(alone.unreadable)
        main = part if part.cells else program
        return Work(replace(main, siblings=program.siblings, others=program.others | part.others))
    notes = submission.notes
    if blank := [name for name in questions if submission.answers.get(name) == ""]:
        notes += (f"There is no written answer yet to: {', '.join(blank)}.",)
    return Work(program, notes)


def _files(handout: Handout) -> tuple[File, ...]:
    """What a student would hand in: the texts at the top, and any modules below."""
    assignment, built = handout.assignment, handout.manifest.files
    # Untouched, these hold no work, and reading them would be much of a check's time.
    optional = (".md", ".ipynb") if assignment.first_file in built else (".md",)
    found: list[File] = []
    for path in sorted(assignment.folder.iterdir()):
        if path.is_file() and path.suffix.lower() in (".py", ".ipynb", ".md"):
            if path.suffix not in optional or digest(path.read_bytes()) != built.get(path.name):
                found += item_at(path).files
        elif path.is_dir() and path.name.isidentifier() and _may_be_a_package(path):
            modules = (file for file in item_at(path).files if file.name.endswith(".py"))
            found += (file.named(f"{path.name}/{file.name}") for file in modules)
    return tuple(found)


def _may_be_a_package(folder: Path) -> bool:
    is_environment = any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta"))
    return folder.name not in ("data", "__pycache__") and not is_environment
