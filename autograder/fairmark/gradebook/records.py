"""What the gradebook stores. Renaming a field here changes its format; adding one does not."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from fractions import Fraction
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from fairmark.assignment import Question
from fairmark.assignment.written import RubricItem, Written
from fairmark.errors import FairmarkError, suggestion
from fairmark.records import Confinement, Envelope, Test

Shape = TypeVar("Shape")


class Scheme(Struct, frozen=True):
    """An assignment as one `grade` command found it, whichever tool it was written for."""

    name: str
    title: str
    module: str
    questions: tuple[Question, ...]
    written: dict[str, Written] = {}
    tests: tuple[Test, ...] = ()
    basis: dict[str, str] = {}  # A digest of all else that results depend on, by "the data" etc.
    reference: str = ""
    provided: tuple[str, ...] = ()
    confinement: Confinement = Confinement((), ())
    environment: dict[str, str] = {}
    caveats: tuple[str, ...] = ()  # For staff, such as that imported tests can be forged.
    out_of: Fraction | None = None  # The total is scaled to this.
    threshold: Fraction | None = None  # From this share on the total is full, and below it 0.
    blank_is_zero: bool = False  # A manual question without an answer awaits no marking.
    notices: tuple[str, ...] = ()  # For staff, from the grader: a test that is left out, say.
    inputs: tuple[str, ...] = ()  # What the tests read: in the assignment's folder, or whole paths.
    further_files: dict[str, str] = {}  # Of a project: the reference's other files, by path.
    handout: str = ""  # All the code that students were given.

    @property
    def possible(self) -> Fraction:
        return self._points if self.out_of is None else self.out_of

    @property
    def _points(self) -> Fraction:
        return sum(
            (question.points for question in self.questions if not question.extra), Fraction()
        )

    def total(self, earned: Fraction) -> Fraction:
        """What the sum of the questions' marks comes to."""
        if self.out_of is None and self.threshold is None:
            return earned
        share = (earned / (self._points or 1)).limit_denominator(10**9)
        return self.possible * (share if self.threshold is None else share >= self.threshold)

    def question(self, name: str, *also: str) -> Question:
        """`also` are other names that a misspelt one may have meant."""
        questions = {question.name: question for question in self.questions}
        if name not in questions:
            raise FairmarkError(f"{name!r} is no question. {suggestion(name, [*questions, *also])}")
        return questions[name]

    def tests_of(self, question: str) -> tuple[Test, ...]:
        return tuple(test for test in self.tests if test.question == question)


class Handin(Envelope, Struct, frozen=True, omit_defaults=True):
    """A student, and their attempt that counts."""

    unmatched: bool = False  # There is a roster, and they are not on it.
    attempt: int = 1
    attempts: tuple[str, ...] = ()  # The origin of each, oldest first.
    program: str = ""  # A key for `Gradebook.program`. Empty if there is none.
    written: dict[str, str] = {}  # A key for `Gradebook.text` by question, unless it is blank.
    unreadable: str = ""
    notes: tuple[str, ...] = ()
    # Keys for `Gradebook.attachment`, by question or "".
    attachments: dict[str, tuple[str, ...]] = msgspec.field(default={}, name="exhibits")
    apart: bool = False  # Staff added it by its own path, apart from most of the class.
    documents: dict[str, str] = {}  # A digest of each PDF, picture and the like, by its origin.

    def grounds(self, question: Question | None) -> "Grounds":
        """Their work on this question, or all of it."""
        documents = tuple(sorted(self.documents.values()))
        if question is None:
            text = digest(sorted(self.written.values())) if self.written else ""
            return Grounds(self.program, text, (), documents)
        code = self.program if graded_by(question) or not question.manual else ""
        name = question.name
        return Grounds(code, self.written.get(name, ""), self.attachments.get(name, ()), documents)

    def work(self, question: Question | None = None) -> str:
        """A key that changes when their work on this question, or any of it, does."""
        return digest(self.grounds(question))


class Early(Struct, frozen=True):
    """What was known of a student's work when a mark of format 1 was upgraded."""

    last_handin: int  # The last row of `handins` then.
    files: tuple[str, ...]  # The names of the student's files.


class Grounds(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a mark by hand is given for. It is flagged once any of this changes."""

    code: str = ""
    text: str = ""
    figures: tuple[str, ...] = ()  # Those of the written answer itself.
    documents: tuple[str, ...] = ()
    graded: tuple[str, ...] = ()  # What the question grades.
    automatic: Fraction | None = None  # The tests' mark, or the policy's late penalty.
    points: Fraction = Fraction()
    days_late: int | None = 0  # None if it is late, but not known by how much.
    # These three bear only on a late penalty.
    due: datetime | None = None
    time: datetime | None = None
    rule: tuple[str, ...] = ()  # The grace, the penalty and the cap.
    early: Early | None = None


class Repeat(StrEnum):
    """Why an override or a marking was recorded again."""

    KEPT = "kept"
    RESTORED = "restored"
    RENAMED = "moved with its question"


class Override(Struct, frozen=True, omit_defaults=True):
    """A mark that a person gave."""

    student: str
    question: str
    points: Fraction | None  # None withdraws the override before it.
    who: str
    why: str  # For staff only.
    at: datetime
    grounds: Grounds = Grounds()
    reply: str = ""  # Markdown, for the student.
    repeat: Repeat | None = None


class Decision(Struct, frozen=True):
    """What staff made of a pass that the audit did not confirm."""

    student: str
    question: str
    test: str
    accepted: bool  # The test then counts as passed.
    who: str
    why: str
    at: datetime
    program: str  # It holds for this code
    digest: str  # and this version of the test.


class Item(Struct, frozen=True, omit_defaults=True):
    """A line of a question's rubric. One that is worth nothing is a reusable comment."""

    key: int  # The same in each of its versions.
    question: str
    text: str  # Markdown, which those who are given it see.
    points: Fraction
    source: RubricItem | None = None  # As the assignment has it, unless a marker added it.
    removed: bool = False
    who: str = ""


class Marking(Struct, frozen=True, omit_defaults=True):
    """What a marker made of one student's answer to one question."""

    student: str
    question: str
    items: tuple[int, ...]
    comment: str  # For the student.
    scored: bool  # It gives a manual question its mark. If not, it is only remarks.
    who: str
    at: datetime
    grounds: Grounds = Grounds()
    given_at: dict[int, Fraction] = {}  # By item: the share that the tests gave when it was given.
    full: bool = False  # The question's points, less any deductions, whatever else is given.
    repeat: Repeat | None = None

    @property
    def empty(self) -> bool:
        """Whether it only withdraws the marking before it."""
        return not (self.items or self.comment or self.scored or self.full)


def graded_by(question: Question) -> tuple[str, ...]:
    """The parts of a student's code that a question is about."""
    return (*question.names, question.file) if question.file else question.names


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def encode(record: object) -> str:
    return _ENCODER.encode(record).decode()


def decode(text: str, shape: type[Shape]) -> Shape:
    return _decoder(shape).decode(text)  # type: ignore[arg-type, no-any-return]


def digest(record: object) -> str:
    return hashlib.sha256(_ENCODER.encode(record)).hexdigest()[:32]


@cache
def _decoder(shape: type) -> Any:
    fraction = cache(Fraction)
    return msgspec.json.Decoder(shape, dec_hook=lambda _, text: fraction(text))


_ENCODER = msgspec.json.Encoder(enc_hook=str)  # A fraction is kept exactly, as "7/3".
