"""A student's marks, and what is flagged about them."""

import re
from enum import StrEnum
from fractions import Fraction

from msgspec import Struct

from fairmark.errors import FairmarkError
from fairmark.gradebook.policy import Lateness
from fairmark.gradebook.records import Decision, Grounds, Handin, Item, Marking, Override
from fairmark.points import Status

PENALTY = "late_penalty"  # Overridden under this name, like a question.


class FlagKind(StrEnum):
    OVERRIDE = "override"
    MARKING = "marking"
    AUDIT = "audit"


class Flag(Struct, frozen=True):
    """Something that staff must settle before a student's marks are final."""

    student: str
    question: str
    kind: FlagKind
    changes: tuple[str, ...]  # Clauses that name no person or file.
    tests: tuple[str, ...] = ()  # Those that the audit did not confirm.
    orphaned: bool = False  # Its question is gone, so it counts for nothing and can't be kept.

    def __str__(self) -> str:
        return f"{self.question} ({self.kind}): {'; '.join(self.changes)}"


class Mark(Struct, frozen=True, gc=False):
    """One student's mark for one question, or their late penalty."""

    points: Fraction | None  # None if it awaits marking, or if we failed to grade it.
    automatic: Fraction | None  # What it would be without any marking or override.
    grounds: Grounds = Grounds()  # What a mark by hand would be given for now.
    override: Override | None = None
    marking: Marking | None = None
    items: tuple[Item, ...] = ()  # The marking's, as they are now.
    decisions: tuple[Decision, ...] = ()  # Those in force.
    flags: tuple[Flag, ...] = ()

    @property
    def recheck(self) -> bool:
        return bool(self.flags)


class Marks(Struct, frozen=True):
    """One student's row of the gradebook."""

    handin: Handin
    folder: str  # Of their feedback, inside the results folder.
    questions: dict[str, Mark]
    raw: Fraction | None  # Before the penalty. Like `total`, None only if the status is error.
    late_penalty: Mark
    total: Fraction | None
    possible: Fraction
    status: Status
    cause: str  # For staff: why it is unreadable or an error, or why its mark is not final.
    lateness: Lateness
    pending: tuple[str, ...]  # The questions that await a run.
    stale: tuple[str, ...]  # Those of them with no override. They keep any earlier mark meanwhile.
    flags: tuple[Flag, ...]

    @property
    def student(self) -> str:
        return self.handin.student

    @property
    def penalty(self) -> Fraction:
        return self.late_penalty.points or Fraction()

    def mark(self, name: str) -> Mark:
        """Of a question, or of the late penalty."""
        return self.late_penalty if name == PENALTY else self.questions[name]


def read_points(text: str) -> Fraction:
    """Points as staff type them."""
    plain = text.strip().replace(",", ".").replace("−", "-")
    if not re.fullmatch(r"[-+]?(\d{0,7}\.?\d{1,7}|\d{1,7}/[1-9]\d{0,6})", plain, re.ASCII):
        raise FairmarkError(f"{text[:40]!r} is not a number like 2.5 or 7/3.")
    return Fraction(plain)
