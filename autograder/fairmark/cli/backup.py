"""`fairmark backup`."""

import argparse
from pathlib import Path

from fairmark.term.backup import back_up
from fairmark.term.course import load_course


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("course", type=Path, metavar="COURSE", help="the course.toml")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder")


def run(arguments: argparse.Namespace) -> int:
    back_up(load_course(arguments.course), arguments.out)
    print(f"Copied the course's work, marks and links to {arguments.out}.")
    return 0
