"""Running the public tests on a student's different versions, so that intake can choose one."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain

from fairmark.formats.source import Grader
from fairmark.gradebook import Gradebook, Policy, Scheme, digest
from fairmark.gradebook.policy import choose
from fairmark.intake import Download
from fairmark.records import Program, Result, Test, share

# Our own failure must not lose a version its place. Chosen, it is run again, and so reported.
_FAILED = Fraction(10**9)
_SETTING = "public marks"


class PublicMarks:
    """Runs what it must when it is made, so make it outside a transaction."""

    def __init__(
        self,
        book: Gradebook,
        download: Download,
        policy: Policy,
        scheme: Scheme,
        grader: Callable[[], Grader],
        current: bool,  # Whether the tests are still those of the gradebook's stamp.
    ) -> None:
        stamp, stored = book.setting(_SETTING, tuple[str, dict[str, Fraction]]) or ("", {})
        self._marks = dict(stored) if current and stamp == book.setting("stamp", str) else {}
        jobs = self._unknown(download, policy)
        if first := next(jobs, None):
            public = [test for test in grader().tests if test.public]
            for key, result in grader().grade(chain([first], jobs)):
                self._marks[key] = _FAILED if result.error else _points(scheme, public, result)

    def _unknown(self, download: Download, policy: Policy) -> Iterator[tuple[str, Program]]:
        asked: dict[str, Program] = {}

        def ask(program: Program) -> Fraction:
            asked[digest(program)] = program
            return Fraction()

        seen = set(self._marks)
        for student, attempts in download.attempts.items():
            if any(len(one.files) > 1 or any(f.is_zip for f in one.files) for one in attempts):
                download.read(student, partial(choose, policy), ask)
                yield from [(key, program) for key, program in asked.items() if key not in seen]
                seen.update(asked)
                asked.clear()

    def __call__(self, program: Program) -> Fraction:
        return self._marks.get(digest(program), _FAILED)

    def record(self, book: Gradebook) -> None:
        """Keep them for the next run. The gradebook must have this run's stamp by now."""
        if marks := {key: mark for key, mark in self._marks.items() if mark != _FAILED}:
            book.record_setting(_SETTING, (book.setting("stamp", str), dict(sorted(marks.items()))))


def _points(scheme: Scheme, public: list[Test], result: Result) -> Fraction:
    total = Fraction()
    for question in (q for q in scheme.questions if q.name in result.answers):
        tests = [test for test in public if test.question == question.name]
        total += question.points * max(share(r, tests) for r in result.answers[question.name].runs)
    return total
