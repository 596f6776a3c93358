"""`fairmark links`."""

import argparse
from pathlib import Path

from fairmark.errors import FairmarkError
from fairmark.term.course import load_course
from fairmark.term.links import make_links, withdraw


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("course", type=Path, metavar="COURSE", help="the course.toml")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a CSV file, for a mail merge")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--renew", metavar="STUDENT", help="replace one student's link")
    add("--staff", metavar="NAME", help="make or replace the link of a member of staff")
    add("--withdraw", metavar="NAME", help="end the link of a student or a member of staff")


def run(arguments: argparse.Namespace) -> int:
    course, out = load_course(arguments.course), arguments.out
    if arguments.withdraw is not None:
        print(f"The link of {withdraw(course, arguments.withdraw)} no longer works.")
        return 0
    if not out and arguments.renew is None and arguments.staff is None:
        raise FairmarkError(
            "Give --out FILE for the students' links, or --renew or --staff for one."
        )
    links = make_links(course, out, renew=arguments.renew, staff=arguments.staff)
    if not out:
        print(*links.values())
        return 0
    print(f"Wrote {len(links):,} new link{'s' * (len(links) != 1)} to {out}. Keep it private.")
    if len(links) < len(course.people) and not (arguments.renew or arguments.staff):
        print("The other links stand, and can't be shown again. Replace a lost one with --renew.")
    return 0
