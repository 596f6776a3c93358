"""Code that is handed out, in pieces that can be dealt out to a notebook's cells."""

import ast
from collections.abc import Iterable

from msgspec import Struct

from fairmark.assignment.outline import DEFINITIONS, IMPORTS, imported_packages


class Piece(Struct, frozen=True):
    """One top-level statement."""

    node: ast.stmt  # The reference's.
    text: str
    question: str = ""  # Set if it is graded.


class Code(Struct, frozen=True):
    pieces: tuple[Piece, ...]  # Of the first file, unless that is a notebook.
    files: dict[str, str] = {}  # The text of each file that students edit, as in `Assignment`.
    cells: dict[int, str] = {}  # By number: the text of each of a notebook's code cells that ships.
    scaffolding: tuple[str, ...] = ()  # The lines around holes and above provided names.
    withheld: tuple[str, ...] = ()  # A notebook's cells and calls that stay behind, but no tests.

    @property
    def text(self) -> str:
        return next(iter(self.files.values()))


def join(pieces: Iterable[Piece]) -> str:
    """Statements one after another, spaced as a formatter would."""
    text, before = "", None
    for piece in pieces:
        node = piece.node
        if before is None:
            gap = 0
        elif isinstance(node, DEFINITIONS) or isinstance(before, DEFINITIONS):
            gap = 3
        elif isinstance(node, IMPORTS) and isinstance(before, IMPORTS):
            gap = 1 if bool(imported_packages(node)) == bool(imported_packages(before)) else 2
        else:
            gap = 1 if node.lineno - 1 == before.end_lineno else 2
        text, before = text + "\n" * gap + piece.text, node
    return text
