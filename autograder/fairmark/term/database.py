"""`results/course.sqlite`: all that the site keeps, apart from the gradebooks."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from fairmark.errors import FairmarkError
from fairmark.term.course import Course

FILE = "course.sqlite"
FORMAT = 1
Database = sqlite3.Connection

_TABLES = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS links (hash TEXT PRIMARY KEY, role TEXT, person TEXT,
                                  UNIQUE (role, person));
CREATE TABLE IF NOT EXISTS sessions (hash TEXT PRIMARY KEY, role TEXT, person TEXT);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS uploads (id INTEGER PRIMARY KEY, assignment TEXT, sender TEXT,
                                    time REAL, added INTEGER, upload TEXT);
CREATE TABLE IF NOT EXISTS credits (assignment TEXT, student TEXT, upload INTEGER,
                                    PRIMARY KEY (assignment, student, upload)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS feedback (upload INTEGER PRIMARY KEY, failed INTEGER, feedback TEXT);
CREATE TABLE IF NOT EXISTS appeals (id INTEGER PRIMARY KEY, assignment TEXT, student TEXT,
                                    appeal TEXT);
CREATE TABLE IF NOT EXISTS publications (id INTEGER PRIMARY KEY, assignment TEXT,
                                         published INTEGER, who TEXT, time TEXT);
CREATE TABLE IF NOT EXISTS handouts (assignment TEXT PRIMARY KEY, stamp TEXT, zip BLOB);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
CREATE INDEX IF NOT EXISTS uploads_by_sender ON uploads (sender, time, added);
CREATE INDEX IF NOT EXISTS appeals_by_student ON appeals (assignment, student);
CREATE INDEX IF NOT EXISTS sessions_by_person ON sessions (role, person);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# SQLite's own wait for a writer sleeps and polls, which in a rush lets the unlucky wait longest.
_WRITER = threading.Lock()


class StorageError(FairmarkError):
    """Our own failure to read or write. Its message is for staff."""


@contextmanager
def open_database(course: Course) -> Iterator[Database]:
    """Opening is cheap, and each thread needs its own."""
    course.results.mkdir(mode=0o700, exist_ok=True)
    path = course.results / FILE
    try:
        with closing(sqlite3.connect(path, 60, isolation_level=None)) as db:
            if not (found := db.execute("PRAGMA user_version").fetchone()[0]):
                path.chmod(0o600)
                db.executescript(_TABLES)
            elif found > FORMAT:
                raise StorageError(f"{path}: a later fairmark wrote it. Upgrade fairmark.")
            db.execute("PRAGMA synchronous = FULL")  # A receipt must outlast a power cut.
            yield db
    except sqlite3.DatabaseError as error:
        raise StorageError(
            f"{path}: {error}. Check that its disk has room, or restore it from a backup."
        ) from error


@contextmanager
def writing(db: Database) -> Iterator[None]:
    """All that is written inside is on disk when the block ends, or none of it is."""
    with _WRITER, db:
        db.execute("BEGIN IMMEDIATE")
        yield
