"""The author's own code as submissions: the reference, and the reference with one mistake."""

import ast
from pathlib import Path

from fairmark.assignment import Assignment
from fairmark.assignment.model import parse
from fairmark.records import Cell, Program
from fairmark.testing import hints
from fairmark.text import read_text

MISTAKES_FILE = "mistakes.py"


def reference_program(assignment: Assignment) -> Program:
    return Program(assignment.reference_file.name, (Cell(assignment.source),), assignment.siblings)


def mistaken_program(assignment: Assignment, name: str, replaces: str) -> Program:
    """The reference, with `name` from mistakes.py in place of the function `replaces`."""
    path = assignment.folder / MISTAKES_FILE
    tree = parse(read_text(path), path)
    # A mistake may call the function that it replaces, so it imports an untouched copy.
    renamed = {assignment.module: "_reference", "fairmark": "_hints"}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in renamed:
            node.module = renamed[node.module]
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name in renamed:
                    alias.name, alias.asname = renamed[alias.name], alias.asname or alias.name
    siblings = {
        **assignment.siblings,
        "_reference": assignment.source,
        "_hints": read_text(Path(hints.__file__)),
        "_mistakes": ast.unparse(tree),
    }
    source = f"{assignment.source}\nfrom _mistakes import {name} as {replaces}\n"
    return Program(assignment.reference_file.name, (Cell(source),), siblings)
