"""What every export holds: a copy of the assignment that stands alone."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fairmark.assignment import Assignment, load_assignment
from fairmark.assignment.settings import SETTINGS_FILE, read_settings
from fairmark.authoring.folder import write_files
from fairmark.authoring.handout import settings_text
from fairmark.engine import Engine
from fairmark.errors import FairmarkError
from fairmark.formats.source import source_files
from fairmark.student.manifest import MANIFEST_FILE

_DATA = "exported-data"


def open_source(source: Path, out: Path) -> Assignment:
    if (source / MANIFEST_FILE).exists():
        raise FairmarkError(f"{source}: this is a handout. Export the folder with the solution.")
    assignment = load_assignment(source)
    if out.resolve().is_relative_to(source.resolve()):
        raise FairmarkError(f"{out}: it lies inside the assignment. Give --out a place outside.")
    return assignment


def own_files(assignment: Assignment) -> list[Path]:
    folder = assignment.folder
    return [*source_files(folder, {folder / "alternatives"}), *assignment.test_files]


def assignment_files(assignment: Assignment) -> dict[str, bytes]:
    """Its folder, with any data from elsewhere moved in."""
    folder = assignment.folder
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in own_files(assignment)
    }
    entries = read_settings(folder / SETTINGS_FILE).data
    inside = not any(Path(entry).anchor or ".." in Path(entry).parts for entry in entries)
    for name, path in assignment.data.items():
        place = path.relative_to(folder).as_posix() if inside else f"{_DATA}/{name}"
        files[place] = path.read_bytes()
    if not inside:
        # Not data/, where tests may keep files that students must not read.
        settings = settings_text(assignment).replace('\ndata = ["data"]', f'\ndata = ["{_DATA}"]')
        files[SETTINGS_FILE] = settings.encode()
    return files


@contextmanager
def unpacked(assignment: Assignment, files: Mapping[str, bytes]) -> Iterator[Assignment]:
    """The copy, on disk. Errors name the author's own files."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / assignment.name
        write_files(folder, {folder / name: content for name, content in files.items()})
        try:
            yield load_assignment(folder)
        except FairmarkError as error:
            raise FairmarkError(
                str(error).replace(str(folder), str(assignment.folder))
                + "\nNothing was exported. An export has only the assignment's folder and its data."
            ) from None


@contextmanager
def tried(assignment: Assignment, files: Mapping[str, bytes]) -> Iterator[Engine]:
    """An engine on the copy, in which the reference has passed."""
    with unpacked(assignment, files) as copy, Engine(copy, sandbox=False, workers=1) as engine:
        for path in engine.inputs:
            if not path.is_relative_to(copy.folder):
                raise FairmarkError(f"{copy.folder}: its tests need {path}.")
        yield engine
