"""What intake is asked for, and what it hands on."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from fairmark.assignment import Assignment
from fairmark.intake.files import File
from fairmark.intake.notebook_code import Graded
from fairmark.records import Envelope, Program


class Wanted(Struct, frozen=True):
    """How to tell an assignment's work from the other files that come with it."""

    module: str  # The stem of the handout's script and notebook.
    names: tuple[str, ...] = ()  # The graded functions and classes.
    manual: tuple[str, ...] = ()  # The questions that have a written answer.
    assignment: str = ""  # The name of its folder, as in submitted/<student>/<assignment>/.
    notebooks: tuple[str, ...] = ()  # The stems of further notebooks that are part of the work.
    reader: "Callable[[Any], Work] | None" = None  # For another tool's format: takes `Contents`.
    graded: Graded = Graded()  # For reading a notebook.

    @classmethod
    def of(cls, assignment: Assignment) -> "Wanted":
        manual = tuple(name for name, question in assignment.questions.items() if question.manual)
        graded = Graded.of(assignment)
        return cls(assignment.module, assignment.functions, manual, assignment.name, graded=graded)


class Work(Struct, frozen=True):
    """What a `Wanted.reader` makes of one attempt's files."""

    program: Program | None = None
    used: tuple[File, ...] = ()
    notes: tuple[str, ...] = ()
    answers: dict[str, str] = {}
    unreadable: str = ""  # Why there is no program, if the reader knows better than intake.


class Person(Struct, frozen=True, gc=False):
    """A row of a roster."""

    student: str
    name: str = ""
    aliases: tuple[str, ...] = ()  # Their other ids: login, email, the registrar's number.
    group: str = ""


class Attempt(Envelope, frozen=True):
    """One hand-in by one student, as far as the names of its files tell."""

    files: tuple[File, ...] = ()  # As handed in, with archives still packed.
    number: int = 0  # It orders a student's attempts. A `Download` counts them from 1.
    owner: str = ""  # Tells apart two students who have the same id.


class Submission(Struct, frozen=True):
    """An attempt that has been read."""

    attempt: Attempt
    program: Program | None
    unreadable: str  # Why there is no program. Safe for students.
    notes: tuple[str, ...]  # Safe for students: which file was graded, and why.
    answers: dict[str, str]  # Markdown by manual question, and "" where it is blank.
    files: tuple[File, ...]  # Unpacked, and without clutter.

    @property
    def student(self) -> str:
        return self.attempt.student
