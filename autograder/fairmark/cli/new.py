"""`fairmark new`"""

import argparse
from pathlib import Path

from fairmark.authoring.new import SHAPES, new


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--shape", choices=SHAPES, default="module", help="what students edit (default: module)")


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.folder
    print(f"Wrote a working assignment to {folder}:", *new(folder, arguments.shape), sep="\n  ")
    print(
        "Edit it. Then `fairmark verify` tries its tests, and `fairmark build` makes its handout."
    )
    return 0
