"""Runs an imported assignment on every core. No test runs here, so threads are enough."""

import importlib.util
import re
import site
import socket
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from fairmark.engine import protection, scheduling
from fairmark.engine.confined_grader import ConfinedGrader, read_only_copy
from fairmark.engine.preloading import preloads
from fairmark.errors import FairmarkError
from fairmark.formats.imported.course import PREVIEW, SETTINGS_FILE, Course, imports, packages
from fairmark.formats.imported.folder import Furnisher
from fairmark.formats.imported.session import DENIED, KERNEL, Mishaps, Session
from fairmark.records import Outcome, Program, Result, Test, Verdict
from fairmark.sandbox import readable_paths
from fairmark.sandbox.imports import EVERYTHING
from fairmark.sandbox.interpreter import SandboxError, search_path
from fairmark.sandbox.launcher import Launcher
from fairmark.sandbox.meter import Stop
from fairmark.sandbox.process import Process

# Worth loading ahead for any submission that names them.
_COMMON = {"numpy", "pandas", "matplotlib", "scipy", "sklearn", "seaborn", "sympy", "datascience"}
_CONFINED = re.compile(f"{DENIED.pattern}|PermissionError|Shell commands|MemoryError| MiB")
_MISSING = ("ModuleNotFoundError", "ImportError: Missing optional dependency")
_MAX_PROBLEMS = 60


class Grader(ConfinedGrader):
    def __init__(
        self,
        course: Course,
        *,
        protect: Sequence[Path] = (),
        sandbox: bool = True,
        workers: int | None = None,
    ) -> None:
        memory = course.settings.limits.memory_mb * 2**20
        super().__init__(course.path, memory, (*protect, *course.secrets), sandbox, workers)
        self._course, self.tests, self._imports = course, course.scheme.tests, imports(course.code)
        self._running: set[Process] = set()

    def _start(self) -> None:
        course, tool = self._course, self._course.scheme.module
        named = {*self._imports, *(course.settings.packages or ()), *_COMMON}
        named = packages(named, course.support) - {"otter", "nbgrader"}
        self._packages = set(filter(readable_paths.is_installed, named))
        self._confine(_installed(self._packages), {n: f.open for n, f in course.support.items()})
        self.environment |= readable_paths.versions_of(["ipython", "nbgrader", "otter-grader"])
        self._furnisher = Furnisher(self._data)
        nothing = read_only_copy({}, self._scratch / "nothing")
        self._launcher = Launcher(self._profile, self._scratch / "work", nothing, search_path())
        self._last_of_all.callback(self._launcher.close)
        self._test_confinement(partial(protection.probe, self._launcher))
        forged = (
            f"These tests were written for {tool} and share the student's interpreter, so "
            f"a student could forge these marks, as they could in {tool}."
        )
        gaps = (*self.confinement.gaps, forged, *self._try_reference())
        self.confinement = structs.replace(self.confinement, gaps=gaps)

    def _hang_up(self) -> None:
        for process in list(self._running):
            with suppress(OSError):
                process.connection.shutdown(socket.SHUT_RDWR)

    def _try_reference(self) -> Iterator[str]:
        """Refuse what fails only here. Staff's own failures are theirs in the other tool too."""
        course = self._course
        if not course.reference:
            return
        session = self._pass(course.reference, Mishaps(), public=False)
        failed = [o for o in session.outcomes.values() if not (o.passed or PREVIEW in o.test)]
        causes = {o.test: f"{o.reason} {o.detail}".strip() for o in failed}
        causes = {p.place: p.message for p in session.problems} | causes
        for place, cause in causes.items():
            if cause.startswith(_MISSING) and course.settings.packages is None:
                raise FairmarkError(
                    f"{course.path}: {place}: {cause}. Install it, or if students don't need it, "
                    f"list what they do need as `packages` in {SETTINGS_FILE}."
                )
            if failed and _CONFINED.search(cause):
                raise FairmarkError(
                    f"{course.path}: the solution fails in the sandbox, which has no network, "
                    f"starts no programs and has the limits of {SETTINGS_FILE}. {place}: {cause}"
                )
        for test, command in session.commands.items():
            raise FairmarkError(
                f'{course.path}: {test} runs the shell command "{command}", and the sandbox starts '
                "no programs. Do that step in Python."
            )
        if failed:
            names = ", ".join(outcome.test for outcome in failed[:5])
            yield f"The solution itself loses marks on {names}. {causes[failed[0].test][:200]}"

    def grade(
        self, jobs: Iterable[tuple[str, Program]], questions: Sequence[str] | None = None
    ) -> Iterator[tuple[str, Result]]:
        """Every question is run, whichever were asked for: one test can affect the next."""
        work = partial(scheduling.tried_twice, self._result)
        return scheduling.as_finished(self._threads, self.workers, work, jobs)

    def _result(self, program: Program) -> Result:
        mishaps = Mishaps()
        marked = shown = self._pass(program, mishaps, public=False)
        if marked.owes_feedback:
            # Its messages could carry a hidden test out, so they come from a run that met none.
            shown = self._pass(program, mishaps, public=True)
        questions: dict[str, list[Outcome]] = {}
        for test in self.tests:
            questions.setdefault(test.question, []).append(self._outcome(test, marked, shown))
        answers = {name: self._course.answer(name, found) for name, found in questions.items()}
        return Result(answers, tuple(shown.problems[:_MAX_PROBLEMS]))

    def _outcome(self, test: Test, marked: Session, shown: Session) -> Outcome:
        missing = Outcome(test.id, Verdict.NOT_FOUND, "its notebook was not handed in")
        outcome = marked.outcomes.get(test.id, missing)
        if outcome.passed or not test.public or shown is marked:
            return outcome
        seen = shown.outcomes.get(test.id, missing)
        if PREVIEW in test.id:
            return seen
        if seen.passed:
            reason = outcome.reason or "it fails only once the hidden tests before it have run"
            return Outcome(test.id, outcome.verdict, reason, credit=outcome.credit)
        return structs.replace(
            outcome, detail=seen.detail, traceback=seen.traceback, printed=seen.printed
        )

    def _pass(self, program: Program, mishaps: Mishaps, *, public: bool) -> Session:
        course = self._course
        named = self._imports | imports("\n".join(cell.source for cell in program.cells))
        preload = (KERNEL, *course.modules, *preloads(named, self._packages))
        started: list[Process] = []

        def launch() -> Process:
            started.append(self._launcher.start(place, preload))
            self._running.update(started)
            if self._closed:
                started[-1].stop()
                raise SandboxError("grading was stopped")
            return started[-1]

        try:
            while True:
                place = self._launcher.place(str(threading.get_ident()))
                self._furnisher.furnish(Path(place.working), program.files)
                session = Session(launch, course.settings.limits, mishaps, public)
                with closing(session), suppress(Stop):
                    course.play(session, program)
                    return session
        except OSError as error:
            raise SandboxError(str(error)) from None
        finally:
            self._running.difference_update(started)


def _installed(named: set[str]) -> readable_paths.Packages:
    """All that is installed may be imported, as in the original tools, and so may change a mark."""
    sites = {*site.getsitepackages(), site.getusersitepackages()} & {*sys.path}
    paths = {path for folder in sites for path in Path(folder).glob("*")}
    releases = sorted(path.stem.split("-")[:2] for path in paths if path.suffix == ".dist-info")
    for spec in filter(None, map(importlib.util.find_spec, named)):  # Perhaps an editable one.
        places = spec.submodule_search_locations or [spec.origin or ""]
        paths.update(Path(place) for place in places if place)
    return readable_paths.Packages({EVERYTHING}, paths, {parts[0]: parts[-1] for parts in releases})
