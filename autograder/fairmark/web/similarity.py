"""Pairs of submissions that share code which few others have, whatever its names and comments."""

import ast
import builtins
import heapq
import keyword
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

from msgspec import Struct

from fairmark.assignment.outline import DEFINITIONS, IMPORTS, bound_names
from fairmark.gradebook import Gradebook, Scheme, open_gradebook
from fairmark.records import Program
from fairmark.syntax import syntax_tree

RUN = 12  # Tokens in a fingerprint.
LEAST = 30  # Fingerprints that a pair must share.
COMMON = 50  # A fingerprint that more programs have, or more than half of them, says nothing.
WEAKEST, KEPT = 0.2, 500  # The lowest score, and the most pairs, that are listed.
LONGEST, BLOCK = 200_000, 256  # Characters of a program that are read; programs scored at once.
_KEPT_WORDS = {*keyword.kwlist, *dir(builtins)}
_TOKEN = re.compile(
    r"""(#.*|(?s:\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z))|^[ \t]*(?:import|from) .*)"""
    r"""|("(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)|([^\W\d]\w*)|\.?\w+|\S""",
    re.MULTILINE,
)


class Pair(Struct, frozen=True):
    score: float  # From 0 to 1.
    first: str
    second: str


class Findings(Struct, frozen=True):
    pairs: list[Pair] = []  # The most alike first.
    telling: frozenset[int] = frozenset()  # The fingerprints that several have, and that count.
    effort: float = 0  # The steps taken, as a share of those to compare every pair in full.


def source(program: Program) -> str:
    """All of the student's code as one text."""
    parts = [f"# %% cell {c.number}\n" * bool(c.number) + c.source for c in program.cells]
    parts += [f"# %% module {place}\n{t}" for place, t in enumerate(program.siblings.values(), 1)]
    return "\n\n".join(part.strip("\n") for part in parts).replace("\r", "")


def fingerprints(code: str) -> Iterator[tuple[int, int, int]]:
    """Each run of tokens, with where it starts and ends. The code need not parse."""
    found = [match for match in _TOKEN.finditer(code[:LONGEST]) if not match[1]]
    tokens = ["'" if m[2] else "v" if m[3] and m[3] not in _KEPT_WORDS else m[0] for m in found]
    for start in range(len(tokens) - RUN + 1):
        end = start + RUN
        yield hash(tuple(tokens[start:end])), found[start].start(), found[end - 1].end()


def shared_lines(code: str, other: str, findings: Findings) -> tuple[int, ...]:
    shared = {mark for mark, _, _ in fingerprints(other)} & findings.telling
    lines, line, done = set[int](), 1, 0
    for mark, start, end in fingerprints(code):
        line, done = line + code.count("\n", done, start), start
        if mark in shared:
            lines.update(range(line, line + code.count("\n", start, end) + 1))
    return tuple(sorted(lines))


def _handout(scheme: Scheme) -> str:
    """The parts of the reference that students were given."""
    lines, parts = scheme.reference.split("\n"), []
    for node in syntax_tree(scheme.reference).body:
        text = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        around, holes = re.subn(r"(?s)# *BEGIN SOLUTION.*?# *END SOLUTION", "", text)
        if holes or isinstance(node, IMPORTS) or {*bound_names(node)} & {*scheme.provided}:
            parts.append(around)
        elif isinstance(node, DEFINITIONS):
            heads = (inner for inner in ast.walk(node) if isinstance(inner, DEFINITIONS))
            for head in sorted(heads, key=lambda inner: inner.lineno):
                parts += lines[head.lineno - 1 : head.body[0].lineno - 1]
                parts += ["raise NotImplementedError"] * (not isinstance(head, ast.ClassDef))
    return "\n".join(parts)


def find_similar(book: Gradebook) -> Findings:
    from sklearn.feature_extraction.text import TfidfVectorizer

    owners: dict[str, dict[str, str]] = defaultdict(dict)
    for student, handin in book.handins().items():
        if handin.program:  # The members of a group hand in one file, and count once.
            owners[handin.program].setdefault(handin.origin, student)
    most = max(2, sum(map(len, owners.values())) // 2)
    students = [list(each.values()) for each in owners.values()]
    given = {mark for mark, _, _ in fingerprints(_handout(book.scheme))}

    def own(key: str) -> set[int]:
        return {mark for mark, _, _ in fingerprints(source(book.program(key)))} - given

    weigher = TfidfVectorizer(analyzer=own, max_df=max(2, min(len(owners) // 2, COMMON)))
    try:
        weights = weigher.fit_transform(owners)
    except ValueError:  # Nobody has any code of their own.
        return Findings()
    has = weights.sign()
    several = has.T @ [len(each) for each in students] > 1
    telling = frozenset(mark for mark, column in weigher.vocabulary_.items() if several[column])
    pairs: list[Pair] = []
    matches = 0
    for start in range(0, len(students), BLOCK):
        # A sparse product takes one step for each fingerprint that a pair shares, and no other.
        rows = slice(start, start + BLOCK)
        counts = has[rows] @ has.T
        matches += int(counts.sum())
        strong = (weights[rows] @ weights.T).multiply(counts >= LEAST).tocoo()
        for row, column, score in zip(strong.row + start, strong.col, strong.data, strict=True):
            first, *copies = students[row]
            if row == column and len(copies) < most:
                pairs += [Pair(1.0, first, copy) for copy in copies]
            elif row < column and score >= WEAKEST:
                pairs.append(Pair(min(float(score), 1.0), first, students[column][0]))
        pairs = heapq.nlargest(KEPT, pairs, key=lambda pair: pair.score)
    return Findings(pairs, telling, matches / (has.nnz * len(students)))


class Search:
    """Runs `find_similar` beside the pages, when it is first asked for and after each `grade`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._edition: tuple[int, ...] = ()
        self._future: Future[Findings] = Future()
        self._future.set_result(Findings())

    def findings(self, edition: tuple[int, ...]) -> Findings | None:
        """None while the search goes on."""
        if edition != self._edition and self._future.done():
            self._edition, self._future = edition, Future()
            threading.Thread(target=self._run, daemon=True).start()
        return self._future.result() if edition == self._edition and self._future.done() else None

    def _run(self) -> None:
        try:
            with open_gradebook(self._folder) as book:
                self._future.set_result(find_similar(book))
        except Exception as error:
            self._future.set_exception(error)
