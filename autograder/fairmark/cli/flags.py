"""`fairmark flags`."""

import argparse
import getpass
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

from fairmark.errors import FairmarkError, suggestion
from fairmark.gradebook import PENALTY, Flag, FlagKind, Gradebook, Marks, open_gradebook
from fairmark.grading.enrolment import identify
from fairmark.report import echo, one_line
from fairmark.report.files import write_reports
from fairmark.report.words import score

_ACTIONS = {
    "keep": "keep flagged marks by hand as they stand",
    "withdraw": "withdraw flagged marks by hand",
    "accept": "count unconfirmed passes as passed",
    "reject": "count unconfirmed passes as failed",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the results folder")
    add("student", nargs="?", metavar="STUDENT", help="only this student's")
    add("--question", metavar="QUESTION", help=f"only those of this question, or of {PENALTY}")
    add("--all", action="store_true", help="settle them for the whole class")
    actions = parser.add_mutually_exclusive_group()
    for name, summary in _ACTIONS.items():
        actions.add_argument(
            f"--{name}", dest="action", action="store_const", const=name, help=summary
        )
    add("--why", default="", help="the reason, which only staff see")
    add("--who", help="default: your login name")


def run(arguments: argparse.Namespace) -> int:
    action, question = arguments.action, arguments.question
    if action and not (arguments.student or arguments.all):
        raise FairmarkError(f"Name the student whose flags to {action}, or add --all.")
    with open_gradebook(arguments.folder) as book:
        with book.transaction(write=bool(action)):
            if question and question not in (known := {*book.earlier_questions(), PENALTY}):
                raise FairmarkError(f"{question!r} is no question. {suggestion(question, known)}")
            named = arguments.student and identify(arguments.student, book.handins().values())
            everyone = book.marks([named] if named else None)
            found = [(m, f) for m in everyone for f in m.flags if question in (None, f.question)]
            if action:
                lines = _settle(book, everyone, [flag for _, flag in found], arguments)
            else:
                lines = [line for marks, flag in found for line in _shown(book, marks, flag)]
        if action:
            write_reports(book)
    echo("\n".join(lines) or "Nothing is flagged.")
    return 0


def _shown(book: Gradebook, marks: Marks, flag: Flag) -> Iterator[str]:
    yield one_line(f"{flag.student}: {flag}")
    if flag.tests:
        runs = book.result(marks.handin.program, flag.question)[1].answers[flag.question].runs
        audits = {o.test: o.audit for run in runs for o in run.outcomes if o.audit}
        for test in flag.tests:
            yield f"  {one_line(test)}"
            yield from (
                indent(one_line(line), "    ") for line in audits.get(test, "").splitlines()
            )
    elif not flag.orphaned:
        mark = marks.mark(flag.question)
        yield f"  It stands at {score(mark.points, mark.grounds.points)}."


def _settle(
    book: Gradebook, everyone: list[Marks], flags: list[Flag], arguments: argparse.Namespace
) -> list[str]:
    action, words = arguments.action, {"who": arguments.who or getpass.getuser()}
    words["why"] = arguments.why
    audit, keep = action in ("accept", "reject"), action in ("keep", "accept")
    if audit and arguments.student and arguments.question:  # This may change an earlier decision.
        book.decide(everyone[0].student, arguments.question, keep, **words)
        students = {everyone[0].student}
    else:
        flags = [flag for flag in flags if (flag.kind is FlagKind.AUDIT) == audit]
        if not flags:
            raise FairmarkError(f"There is no such flag to {action}. `fairmark flags` lists them.")
        for flag in flags:
            try:
                book.settle(flag, keep, **words)
            except FairmarkError as error:
                raise FairmarkError(f"{one_line(flag.student)}: {error} Nothing changed.") from None
        students = {flag.student for flag in flags}
    before = {marks.student: marks for marks in everyone}
    return [
        f"{one_line(now.student)}: "
        + " → ".join(score(marks.total, marks.possible) for marks in (before[now.student], now))
        + "".join(f"\n  Still flagged: {one_line(str(flag))}" for flag in now.flags)
        for now in book.marks(students)
    ]
