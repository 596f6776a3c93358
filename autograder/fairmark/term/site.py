"""A course at work: it follows course.toml, and grades whatever is on disk and not yet graded."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from fairmark.engine.cores import default_workers
from fairmark.errors import FairmarkError
from fairmark.formats.source import Source, load_source
from fairmark.gradebook import lock, open_gradebook
from fairmark.grading import steps
from fairmark.report.files import write_reports
from fairmark.term import marking, uploads
from fairmark.term.course import Course, Homework, load_course
from fairmark.term.database import open_database
from fairmark.term.gradebooks import follow_course, open_results
from fairmark.term.handouts import refresh_handout
from fairmark.term.jobs import Jobs
from fairmark.term.standing import standings
from fairmark.term.uploads import Upload
from fairmark.term.warm import Started, WarmGrader

IDLE = 120  # Seconds after which a grader that nobody has needed is stopped.
TICK = 1.0  # Seconds between rounds of upkeep.
QUIET = 10  # Seconds without grading before the files in the results folders are rewritten.
RETRY = 10  # Seconds before failed work is tried again. It doubles each time, up to an hour.
log = logging.getLogger("fairmark")


class Site:
    def __init__(self, course: Course, sandbox: bool, workers: int | None) -> None:
        self.course, self.sandbox = course, sandbox
        self.sources: dict[str, Source] = {}
        self.jobs = Jobs(workers or default_workers(2**30), self._failed)
        self.problems: dict[str, str] = {}  # For staff: the last of each kind.
        self._graders: dict[str, WarmGrader] = {}
        self._loaded = self._edition()
        self._behind: set[str] = set()  # Assignments whose files lag behind their gradebooks.
        self._spend = False  # Slip days may have moved.
        self._retry_at: float | None = None
        self._failures, self._last_change = 0, 0.0
        self._reloading = threading.RLock()

    def load(self, course: Course) -> None:
        """Get every assignment ready, and only then show them."""
        with self._reloading, open_database(course) as db:
            sources = {}
            for name, homework in course.assignments.items():
                sources[name] = source = load_source(homework.source, apart=[course.results])
                with open_results(homework) as book:
                    current = steps.is_current(book, source, self.sandbox)
                if not current:
                    log.info("Getting %s ready.", name)
                    with ExitStack() as stack:
                        self._start(course, homework, stack)
                refresh_handout(db, homework, source)
            follow_course(course)
            for name in course.assignments:
                self._graders.setdefault(
                    name, WarmGrader(partial(self._start_named, name))
                ).retire()
            self.sources |= sources
            self.course = course
            self._behind |= course.assignments.keys()
            self.resume()

    def reload(self) -> None:
        """Read course.toml and the assignments again. After an error, all stays as it was."""
        self._loaded = self._edition()
        try:
            self.load(load_course(self.course.path))
            self.problems.pop("course", None)
        except (FairmarkError, OSError) as error:
            self.problems["course"] = f"The course was not reloaded. {error}"
            log.error(self.problems["course"])

    def resume(self) -> None:
        """Queue all that is unfinished. What is on disk is the only record of that."""
        course = self.course
        with open_database(course) as db:
            for upload in uploads.awaiting_feedback(db):
                if upload.assignment in course.assignments:
                    self._queue_feedback(upload)
            for homework in course.assignments.values():
                with open_gradebook(homework.folder) as book:
                    waiting = {marks.student for marks in book.marks() if marks.pending}
                    everyone = standings(db, book, homework, course.people).values()
                for student in sorted(waiting | {s.student for s in everyone if not s.entered}):
                    self.queue_marks(homework, student)

    def received(self, upload: Upload) -> None:
        if not upload.fault:
            self._queue_feedback(upload)
        self.queue_marks(self.course.assignments[upload.assignment], upload.sender)

    def queue_marks(self, homework: Homework, student: str) -> None:
        """Bring the gradebook up to date with this student's attempt that counts."""
        team = homework.team(student)
        self.jobs.add(self.jobs.marks, team[0], homework.name, partial(self._mark, homework, team))

    def changed(self, homework: Homework) -> None:
        """Its gradebook has been written to."""
        self._behind.add(homework.name)
        self._last_change = time.monotonic()
        self._spend |= bool(self.course.slip_days) and homework.due.timestamp() < time.time()

    def warm_up(self, homework: Homework) -> None:
        """Somebody is about to hand in."""
        grader = self._graders[homework.name]

        def start() -> None:
            with grader.using():
                pass

        if not grader.keep_warm():
            self.jobs.add(self.jobs.feedback, f"starting {homework.name}", "", start)

    def _queue_feedback(self, upload: Upload) -> None:
        def give() -> None:
            with (
                self._graders[upload.assignment].using() as started,
                open_database(self.course) as db,
            ):
                marking.give_feedback(db, upload, *started)

        self.jobs.add(self.jobs.feedback, upload.members[0], upload.id, give)

    def _mark(self, homework: Homework, team: tuple[str, ...]) -> None:
        grader = self._graders[homework.name]
        try:
            with (
                grader.using() as started,
                open_database(self.course) as db,
                open_gradebook(homework.folder) as book,
            ):
                marking.mark(db, book, self.course, homework, team, *started, self.sandbox)
        except marking.Outdated:
            grader.retire()
            raise
        finally:
            self.changed(homework)

    def _start_named(self, name: str, stack: ExitStack) -> Started:
        source, grader = self._start(self.course, self.course.assignments[name], stack)
        if source.scheme != self.sources[name].scheme:  # It was edited while we ran.
            self.sources[name], self._retry_at = source, 0
        return source, grader

    def _start(self, course: Course, homework: Homework, stack: ExitStack) -> Started:
        source = load_source(homework.source, apart=[course.results])
        options = {"protect": course.secrets, "sandbox": self.sandbox, "workers": self.jobs.slots}
        grader = stack.enter_context(source.start(**options))
        with open_results(homework) as book:
            for notice in steps.adopt(book, source, grader, self.sandbox):
                log.warning("%s: %s", homework.name, notice)
        return source, grader

    def _edition(self) -> list[int]:
        paths = (self.course.path, self.course.roster)
        return [path.stat().st_mtime_ns for path in paths if path.exists()]

    def _failed(self, error: Exception) -> None:
        expected = isinstance(error, FairmarkError | OSError)
        log.error("%s", error, exc_info=None if expected else error)
        self.problems["grading"] = f"Grading is held up, and will be tried again. {error}"
        if self._retry_at is None:
            self._retry_at = time.monotonic() + min(RETRY * 2**self._failures, 3600)
            self._failures += 1

    def keep_up(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            # While one connection stays open, SQLite doesn't fold its log back after each request.
            with ExitStack() as held:
                course = self.course
                try:
                    held.enter_context(open_database(course))
                    for homework in course.assignments.values():
                        held.enter_context(open_gradebook(homework.folder))
                    while course is self.course and not stopping.wait(TICK):
                        self._tick()
                except Exception as error:
                    self._failed(error)
                    stopping.wait(TICK)

    def _tick(self) -> None:
        if self._edition() != self._loaded:
            self.reload()
        for grader in list(self._graders.values()):
            grader.close_if_idle(IDLE)
        if self._retry_at is not None and self._retry_at <= time.monotonic():
            self._retry_at = None
            self.resume()
        if self._spend:
            self.spend_slip_days()
        if self.jobs.wait(0) and time.monotonic() - self._last_change > QUIET:
            self.write_files()
            if self._retry_at is None:
                self._failures = 0
                self.problems.pop("grading", None)

    def spend_slip_days(self) -> None:
        with self._reloading:
            self._spend = False
            self._behind |= {homework.name for homework in follow_course(self.course)}

    def write_files(self) -> None:
        for name in self._behind & self.course.assignments.keys():
            self._behind.discard(name)
            with open_gradebook(self.course.assignments[name].folder) as book:
                write_reports(book)

    def stop(self) -> None:
        self.jobs.stop()
        for grader in self._graders.values():
            grader.close()


@contextmanager
def running(course: Course, sandbox: bool = True, workers: int | None = None) -> Iterator[Site]:
    course.results.mkdir(mode=0o700, exist_ok=True)
    with lock(course.results, "serve"), ExitStack() as stack:
        site, stopping = Site(course, sandbox, workers), threading.Event()
        stack.callback(site.stop)
        site.load(course)
        upkeep = threading.Thread(target=site.keep_up, args=[stopping], daemon=True)
        upkeep.start()
        stack.callback(site.write_files)
        stack.callback(upkeep.join)
        stack.callback(stopping.set)
        yield site
