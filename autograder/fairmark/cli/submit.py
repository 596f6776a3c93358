"""`fairmark submit`."""

import argparse
from pathlib import Path

from fairmark.student.submit import hand_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="default: your work in this handout")
    add("--to", metavar="LINK", help="your personal link, which is remembered")
    add("--assignment", metavar="NAME", help="default: the one that this handout belongs to")
    add("--add", action="store_true", help="add these files to the attempt that counts")


def run(arguments: argparse.Namespace) -> int:
    receipt = hand_in(arguments.files, arguments.to, arguments.assignment, arguments.add)
    return 0 if receipt["gradable"] else 1
