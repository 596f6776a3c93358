"""What intake is asked for, and what it hands on."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from fairmark.assignment import Assignment
from fairmark.intake.files import File
from fairmark.intake.handout_text import Phrases, handout_prose, phrases, pictures
from fairmark.intake.notebook_code import Graded
from fairmark.records import Envelope, Program


class WantedFile(Struct, frozen=True):
    """One of the files that students edit."""

    path: str
    names: tuple[str, ...] = ()  # What is graded in it. A script has none.
    tests: bool = False  # It holds the student's own tests.


class Wanted(Struct, frozen=True):
    """How to tell an assignment's work from the other files that come with it."""

    module: str  # The stem of the handout's script and notebook.
    names: tuple[str, ...] = ()  # The graded functions, classes and variables, of every file.
    manual: tuple[str, ...] = ()  # The questions that have a written answer.
    assignment: str = ""  # The name of its folder, as in submitted/<student>/<assignment>/.
    notebooks: tuple[str, ...] = ()  # The stems of further notebooks that are part of the work.
    reader: "Callable[[Any], Work] | None" = None  # For another tool's format: takes `Contents`.
    graded: Graded = Graded()  # For reading a notebook.
    project: tuple[WantedFile, ...] = ()  # The files to edit, unless that is just the module.
    given: frozenset[str] = frozenset()  # The files that ship whole, by their path in the handout.
    handout: Phrases = frozenset()  # Of its prose, which is no student's answer.
    pictures: frozenset[tuple[str, int]] = frozenset()  # The handout's own, by name and size.

    @classmethod
    def of(cls, assignment: Assignment) -> "Wanted":
        questions = assignment.questions.values()
        located = [assignment.locate(name) for name in assignment.owners]
        project = tuple(
            WantedFile(
                path,
                tuple(name for home, name in located if home == module),
                any(question.student_tests == path for question in questions),
            )
            for module, path in assignment.modules.items()
        )
        manual = tuple(question.name for question in questions if question.manual)
        prose = handout_prose(assignment) if manual else []
        return cls(
            assignment.module,
            tuple(name for _, name in located),
            manual,
            assignment.name,
            graded=Graded.of(assignment),
            project=project,
            given=frozenset(assignment.given),
            handout=phrases(prose),
            pictures=pictures(prose, assignment.folder),
        )

    @property
    def files(self) -> tuple[WantedFile, ...]:
        return self.project or (WantedFile(f"{self.module}.py", self.names),)


class Work(Struct, frozen=True):
    """What a `Wanted.reader` makes of one attempt's files."""

    program: Program | None = None
    used: tuple[File, ...] = ()
    notes: tuple[str, ...] = ()
    answers: dict[str, str] = {}
    unreadable: str = ""  # Why there is no program, if the reader knows better than intake.
    given: tuple[File, ...] = ()  # Staff's own files, handed back as they were.


class Person(Struct, frozen=True, gc=False):
    """A row of a roster."""

    student: str
    name: str = ""
    aliases: tuple[str, ...] = ()  # Their other ids: login, email, the registrar's number.
    group: str = ""
    lms: str = ""  # If `student` is an id of Canvas's or Moodle's own.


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
    begun: bool = False  # The program holds some of this assignment's work.
    damaged: bool = False  # A file that may have held the work can't be read.

    @property
    def student(self) -> str:
        return self.attempt.student
