"""`fairmark override`."""

import argparse
import getpass
from fractions import Fraction
from pathlib import Path

from fairmark.errors import FairmarkError
from fairmark.gradebook import PENALTY, open_gradebook, read_points
from fairmark.grading.enrolment import identify
from fairmark.report import echo, one_line
from fairmark.report.files import write_reports
from fairmark.report.words import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the results folder")
    add("student", metavar="STUDENT")
    add("question", metavar="QUESTION", help=f"a question's name, or {PENALTY}")
    add("points", type=_points, metavar="POINTS", help="such as 2.5; none withdraws an override")
    add("--why", required=True, help="the reason, which only staff see")
    add("--reply", default="", help="a few words for the student, in their feedback")
    add("--who", help="default: your login name")


def _points(text: str) -> Fraction | None:
    try:
        return None if text.lower() == "none" else read_points(text)
    except FairmarkError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(arguments: argparse.Namespace) -> int:
    with open_gradebook(arguments.folder) as book:
        student = identify(arguments.student, book.handins().values())
        before = book.marks_of(student)
        who = arguments.who or getpass.getuser()
        words = {"who": who, "why": arguments.why, "reply": arguments.reply}
        book.override(student, arguments.question, arguments.points, **words)
        write_reports(book)
        totals = (score(m.total, m.possible) for m in (before, book.marks_of(student)))
    echo(f"{one_line(student)}: {' → '.join(totals)}")
    return 0
