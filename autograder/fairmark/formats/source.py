"""All that `grade` needs from an assignment, whichever tool it was written for."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from fairmark.assignment import Assignment, load_assignment
from fairmark.assignment.settings import SETTINGS_FILE, read_settings
from fairmark.assignment.written import load_written
from fairmark.gradebook import FILE, Scheme, digest
from fairmark.intake import Wanted
from fairmark.records import Confinement, Program, Result, Test

# Beside the tests, whose changes are known test by test, these can't change a result.
_IDLE = {
    "assignment.toml",
    "README.md",
    "experiment.py",
    "written",
    "alternatives",
    "equivalent.toml",
}


class Grader(Protocol):
    """The engine, or anything else that turns programs into results."""

    tests: tuple[Test, ...]
    confinement: Confinement
    environment: dict[str, str]

    def grade(
        self, jobs: Iterable[tuple[str, Program]], questions: Sequence[str] | None = None
    ) -> Iterator[tuple[str, Result]]: ...


class Source(Struct, frozen=True):
    path: Path
    scheme: Scheme  # Without the tests, confinement and environment, which the grader supplies.
    wanted: Wanted
    start: Callable[..., AbstractContextManager[Grader]]  # Takes protect, sandbox and workers.
    stamp: str  # While it is the same, so is all that a grader would report.
    parts: Callable[[], list[Path]]  # The whole paths that it is read from, its own first.


def load_source(path: Path, apart: Sequence[Path] = ()) -> Source:
    """Read an assignment. The paths in `apart` are no part of it, even if they lie inside it."""
    if imported := _imported(path):
        return imported
    assignment = load_assignment(path)
    scheme = Scheme(
        name=assignment.name,
        title=assignment.title,
        module=assignment.module,
        questions=tuple(assignment.questions.values()),
        written=load_written(assignment),
        basis=_basis(assignment, apart),
        reference=assignment.source,
        provided=assignment.provided,
    )
    tests = {file.relative_to(path).as_posix(): file for file in assignment.test_files}
    stamp = digest((scheme, _contents(tests), _installed()))
    start = partial(_engine, assignment)
    return Source(path, scheme, Wanted.of(assignment), start, stamp, partial(_parts, path))


def _imported(path: Path) -> Source | None:
    """An otter autograder.zip, or an nbgrader source folder."""
    if path.is_file() and path.suffix.lower() == ".zip":
        from fairmark.formats.otter.from_otter import load
    elif not (path / SETTINGS_FILE).exists() and any(path.glob("*.ipynb")):
        from fairmark.formats.nbgrader.from_nbgrader import load
    else:
        return None
    from fairmark.formats.imported.grader import Grader

    course = load(path)
    stamp = digest((course.scheme, _installed()))
    parts = partial(_imported_parts, path)
    return Source(path, course.scheme, course.wanted, partial(Grader, course), stamp, parts)


def _parts(path: Path) -> list[Path]:
    folder = path.resolve()
    return [folder, *(folder / entry for entry in read_settings(path / SETTINGS_FILE).data)]


def _imported_parts(path: Path) -> list[Path]:
    from fairmark.formats.imported import course
    from fairmark.formats.nbgrader import nbgrader_source

    if path.is_file():
        return [path.parent.resolve() / name for name in (path.name, course.SETTINGS_FILE)]
    folder, root = path.resolve(), path.resolve().parents[1]
    around = filter(None, nbgrader_source.read_options(root, folder.name).around)
    names = (course.SETTINGS_FILE, nbgrader_source.CONFIG_FILE, "autotests.yml", *around)
    return [folder, *(root / name for name in names)]


def _engine(assignment: Assignment, **options: Any) -> AbstractContextManager[Grader]:
    from fairmark.engine import Engine

    return Engine(assignment, **options)


def _installed() -> list[str]:
    """Every package and its version, from the names of folders: reading them all is slow."""
    found = (info.name for entry in sys.path for info in Path(entry).glob("*.*-info"))
    return [sys.version, *sorted(set(found))]


def _basis(assignment: Assignment, apart: Sequence[Path]) -> dict[str, str]:
    folder = assignment.folder.resolve()
    known = (*assignment.test_files, *assignment.data.values(), assignment.reference_file, *apart)
    skipped = {*(path.resolve() for path in known), *(folder / name for name in _IDLE)} - {folder}
    skipped |= {folder / f"{name}.py" for name in assignment.siblings}
    others = {file.relative_to(folder).as_posix(): file for file in source_files(folder, skipped)}
    mistakes = {name: others.pop(name) for name in ["mistakes.py"] if name in others}
    return {
        "the reference": digest((assignment.source, assignment.siblings, assignment.provided)),
        "the data": _contents(assignment.data),
        "the limits": digest(assignment.limits),
        "the allowed packages": digest(assignment.packages),
        "the known mistakes": _contents(mistakes),
        "a file beside the tests": _contents(others),
        "fairmark": version("fairmark"),
    }


def source_files(path: Path, skipped: set[Path]) -> Iterator[Path]:
    """Submissions, results and tools often lie in an assignment's folder, and are left out."""
    if path in skipped or (real := Path(os.path.realpath(path))) in skipped:
        return
    if path.is_file():
        yield path
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            litter = entry.name.startswith((".", "__pycache__", "#")) or entry.name.endswith("~")
            if not (litter or any((entry / name).exists() for name in (FILE, "pyvenv.cfg"))):
                # A link may lead back to here, or to a folder around it.
                yield from source_files(entry, skipped | {real, *real.parents})


def _contents(files: dict[str, Path]) -> str:
    digests = []
    for name, path in sorted(files.items()):
        with path.open("rb") as file:
            digests.append((os.fsencode(name), hashlib.file_digest(file, "sha256").digest()))
    return digest(digests)
