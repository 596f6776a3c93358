"""`fairmark review`."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from fairmark.errors import FairmarkError, how_to_install

NEEDED = ("flask", "math_core", "mdit_py_plugins", "nh3", "pygments", "sklearn", "waitress")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the --out of `fairmark grade`")
    add("--port", type=int, default=0, metavar="N", help="default: any that is free")


def run(arguments: argparse.Namespace) -> int:
    if not 0 <= arguments.port <= 65535:
        raise FairmarkError(f"--port must be from 0 to 65535, not {arguments.port}.")
    if not all(map(find_spec, NEEDED)):
        raise FairmarkError(f"The marking app is an extra. {how_to_install('review')}")
    from fairmark.web.server import serve

    serve(arguments.folder, arguments.port)
    return 0
