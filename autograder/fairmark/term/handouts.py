"""The zip that students download, built whenever the assignment has changed."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from fairmark.assignment.settings import SETTINGS_FILE
from fairmark.authoring.build import build
from fairmark.errors import FairmarkError
from fairmark.formats.source import Source, source_files
from fairmark.gradebook import digest
from fairmark.intake import File, Wanted
from fairmark.term.course import Homework
from fairmark.term.database import Database, writing
from fairmark.term.receiving import Code, code_in


def _is_built_here(homework: Homework) -> bool:
    """otter and nbgrader make their own handouts."""
    return not homework.handout and (homework.source / SETTINGS_FILE).is_file()


def has_handout(homework: Homework) -> bool:
    return bool(homework.handout) or _is_built_here(homework)


def refresh_handout(db: Database, homework: Homework, source: Source) -> None:
    if not _is_built_here(homework):
        return
    files = source_files(homework.source, set())
    stamp = digest((source.scheme, version("fairmark"), [(f, f.stat().st_mtime_ns) for f in files]))
    query = "SELECT 1 FROM handouts WHERE assignment = ? AND stamp = ?"
    if db.execute(query, (homework.name, stamp)).fetchone():
        return
    with TemporaryDirectory() as scratch:
        try:
            bundle = build(homework.source, Path(scratch)).bundle.read_bytes()
        except FairmarkError as error:
            raise FairmarkError(
                f"{error}\nSo {homework.name} has no handout. Mend that, or give a file of your "
                f"own as `handout` under [assignments.{homework.name}]."
            ) from None
    with writing(db):
        db.execute(
            "INSERT OR REPLACE INTO handouts VALUES (?, ?, ?)", (homework.name, stamp, bundle)
        )


def handout(db: Database, homework: Homework) -> tuple[str, bytes]:
    """Its name and its content."""
    if homework.handout:
        return homework.handout.name, homework.handout.read_bytes()
    query = "SELECT zip FROM handouts WHERE assignment = ?"
    return f"{homework.name}.zip", db.execute(query, (homework.name,)).fetchone()[0]


def code_handed_out(db: Database, homework: Homework, wanted: Wanted) -> Code:
    """By which an upload is known to be the handout as it came."""
    with suppress(FairmarkError):  # It is too large to be handed in.
        if has_handout(homework):
            return code_in([File.of(*handout(db, homework))], wanted)
    return frozenset()
