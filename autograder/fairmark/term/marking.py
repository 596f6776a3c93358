"""The two jobs that an upload causes: feedback for its sender, and marks for the gradebook.

Feedback is a run of its own on the public tests, so that nothing in it, not even how long it
takes, comes from a hidden one.
"""

from fractions import Fraction
from functools import partial

from msgspec.structs import replace

from fairmark.engine import Options
from fairmark.errors import FairmarkError
from fairmark.formats.source import Grader, Source
from fairmark.gradebook import Gradebook
from fairmark.grading import steps
from fairmark.grading.enrolment import handin_of
from fairmark.records import Program, Result
from fairmark.report import StudentView, student_view
from fairmark.term.course import Course, Homework
from fairmark.term.database import Database
from fairmark.term.receiving import submission_of
from fairmark.term.standing import standings
from fairmark.term.uploads import Feedback, Upload, record_feedback

PUBLIC = Options(public_only=True, retry=False)


class Outdated(FairmarkError):
    """Another command has graded by a newer assignment than our grader has."""


def give_feedback(db: Database, upload: Upload, source: Source, grader: Grader) -> None:
    submission = submission_of(db, upload, source.wanted, partial(_score, source, grader))
    if not (program := submission.program):
        raise FairmarkError(f"{upload.origin} can no longer be read: {submission.unreadable}")
    result = grader.grade_one(program, PUBLIC)
    view = _public_view(source, grader, result)
    view = replace(view, notes=view.notes + submission.notes)
    record_feedback(db, upload, Feedback(program.filename, view))
    if result.error:
        raise FairmarkError(f"{upload.assignment}, {upload.sender}: {result.error}")


def _public_view(source: Source, grader: Grader, result: Result) -> StudentView:
    """Like that of `fairmark check`: each question is worth what its public tests carry."""
    tests, questions = [test for test in grader.tests if test.public], []
    for question in source.scheme.questions:
        public, whole = (
            Fraction(sum(test.weight for test in some if test.question == question.name))
            for some in (tests, grader.tests)
        )
        if any(test.question == question.name for test in tests):
            questions.append(replace(question, points=question.points * public / (whole or 1)))
    return student_view(source.scheme.title, questions, tests, result)


def _score(source: Source, grader: Grader, program: Program) -> Fraction:
    result = grader.grade_one(program, PUBLIC)
    if (total := _public_view(source, grader, result).total) is None:
        raise FairmarkError(result.error)  # Our own failure must not cost a version its place.
    return total


def mark(
    db: Database,
    book: Gradebook,
    course: Course,
    homework: Homework,
    team: tuple[str, ...],
    source: Source,
    grader: Grader,
    sandbox: bool,
) -> None:
    """Enter the attempt that counts for each of `team`, and run every test on it."""
    for standing in standings(db, book, homework, team).values():
        upload, person = standing.counting, course.people.get(standing.student)
        if standing.entered or not (person and isinstance(upload, Upload)):
            continue
        submission = submission_of(db, upload, source.wanted, partial(_score, source, grader))
        attempt = replace(
            submission.attempt,
            student=person.student,
            name=person.name,
            aliases=person.aliases,
            members=upload.members if len(upload.members) > 1 else (),
            number=standing.number(upload),
        )
        with book.transaction(write=True):
            handin = handin_of(book, replace(submission, attempt=attempt))
            book.record_handin(replace(handin, attempts=tuple(u.origin for u in standing.uploads)))
    for key in steps.pending(book, team):
        result = grader.grade_one(book.program(key), Options())
        with book.transaction(write=True):
            if not steps.is_current(book, source, sandbox):
                raise Outdated(f"{homework.name} was changed while it was being graded.")
            book.record_run(key, result)
        if result.error:
            raise FairmarkError(f"{homework.name}, {team[0]}: {result.error}")
