"""Telling the handout's own text from what a student added to it.

Staff mend typos after the release, so a line is the handout's if most of its phrases are.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from fairmark.assignment import Assignment
from fairmark.assignment.rules import terms
from fairmark.assignment.written import load_written
from fairmark.text import read_text

Phrases = frozenset[tuple[str, ...]]


def handout_prose(assignment: Assignment) -> list[str]:
    folder = assignment.folder
    files = (folder / name for name in ("README.md", "experiment.py"))
    texts = [read_text(path) for path in files if path.is_file()]
    texts += [assignment.title, *assignment.questions, *map(terms, assignment.questions.values())]
    written = (
        load_written(assignment) if assignment.notebook or (folder / "written").is_dir() else {}
    )
    texts += [one.prompt for one in written.values()]  # A handout has them in its README.
    models = {one.cell for one in written.values()}
    texts += [cell.source for cell in assignment.notebook if cell.number not in models]
    return texts


def pictures(texts: Iterable[str], folder: Path) -> frozenset[tuple[str, int]]:
    """The name and size of each picture that these show."""
    found = (re.findall(r"[\w./-]{1,200}\.(?:png|jpe?g|gif|svg)\b", text, re.I) for text in texts)
    paths = (folder / name for names in found for name in names)
    return frozenset((path.name, path.stat().st_size) for path in paths if path.is_file())


def phrases(texts: Iterable[str]) -> Phrases:
    return frozenset(one for text in texts for line in text.split("\n") for one in _triples(line))


def added_text(text: str, handout: Phrases) -> str:
    """The lines that are not the handout's, or "" if those have no words."""
    lines = [(line, _triples(line)) for line in text.split("\n")]
    kept = [(line, own) for line, own in lines if len(own & handout) <= len(own) / 2]
    return "\n".join(line for line, _ in kept).strip("\n") if any(own for _, own in kept) else ""


def _triples(line: str) -> set[tuple[str, ...]]:
    words = ["^", *re.findall(r"[^\W_]+", line.casefold()), "$"]
    return set(zip(words, words[1:], words[2:], strict=False))
