"""An otter master notebook, in either of otter assign's formats, as a native assignment."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fairmark.assignment.model import NotebookCell
from fairmark.assignment.notebook import SKIP_TAG, read_cells
from fairmark.authoring.text import PLACEHOLDER
from fairmark.errors import FairmarkError
from fairmark.formats.converted.draft import Draft, fenced, has_failed
from fairmark.formats.otter.master_cells import (
    Lines,
    case_of,
    read_config,
    shared_points,
    solution_lines,
)
from fairmark.text import read_text

_BOUNDARY = re.compile(r"(?i)\s*#\s+(begin|end)\s+(question|prompt|solution|tests)\b")
_CONFIG = re.compile(r"(?i)\s*#\s+assignment\s+config")
_FENCE = re.compile(r"(?ms)^ *```otter *\n(.*?)\n *``` *$")
_OLD_BLOCK = re.compile(r"(?ms)^ *``` *\n *BEGIN (ASSIGNMENT|QUESTION) *\n(.*?)^ *``` *$")
_OLD_TEST = re.compile(r"""(?i)\s*(##?\s*(hidden\s*)?test|["']+\s*#\s*begin\s*test)""")
_IGNORED = re.compile(r"(?i)\s*##\s*ignore\s*##")
_WRITTEN = re.compile(r"(?i)\s*(<strong>|\*\*)solution:?(</strong>|\*\*):?")
_CHANCE = re.compile(r"random|sample|shuffle|permut|\.rvs\(")
_SETTINGS = {  # What changes marks or the environment, and has no counterpart.
    "requirements": "install these where you grade",
    "environment": "install it where you grade",
    "plugins": "there are no plugins",
    "points_possible": "the total is the sum of the questions' points",
    "score_threshold": "there is no pass mark",
    "show_hidden": "students never see a hidden test's inputs",
}


def otter_draft(path: Path) -> Draft:
    reader = _Reader(path)
    for cell in _in_current_format(read_cells(path)):
        reader.read(cell)
    if reader.question is not None:
        raise FairmarkError(f"{path}: its last question has no # END QUESTION.")
    if not reader.draft.questions:
        raise FairmarkError(
            f"{path}: it has no questions with tests or marks. Give the master notebook, which has "
            "# BEGIN QUESTION cells and the solutions. For nbgrader, give the notebook's folder."
        )
    tables = reader.draft.questions.items()
    if free := [name for name, table in tables if table.manual and not table.points]:
        reader.draft.note(None, f"these manual questions give no points: {', '.join(free)}.")
    return reader.draft


def _in_current_format(cells: list[NotebookCell]) -> Iterator[NotebookCell]:
    """With raw cells for all boundaries. The old format's question is a text, its answer, and
    its tests."""
    is_old = any(cell.kind == "markdown" and _OLD_BLOCK.search(cell.source) for cell in cells)
    state = ""
    for cell in [*cells, NotebookCell("raw", "", len(cells) + 1)]:

        def raw(text: str, cell: NotebookCell = cell) -> NotebookCell:
            return NotebookCell("raw", text, cell.number)

        is_test = is_old and cell.kind == "code" and _OLD_TEST.match(cell.source)
        if _IGNORED.match(cell.source):
            continue
        if state == "answered" and not is_test:
            yield raw("# END QUESTION")
            state = ""
        if cell.kind == "markdown" and (block := _OLD_BLOCK.search(cell.source)):
            yield from [raw("# END QUESTION")] if state else ()
            state = "asked" if block[1] == "QUESTION" else ""
            yield raw(f"# {'BEGIN QUESTION' if state else 'ASSIGNMENT CONFIG'}\n{block[2]}")
            yield replace(cell, source=_OLD_BLOCK.sub("", cell.source))
        elif state:
            yield from (raw(f"# BEGIN {'TESTS' if is_test else 'SOLUTION'}"), cell)
            state = "answered"
        else:
            parts = _FENCE.split(cell.source) if cell.kind == "markdown" else [cell.source]
            yield from (raw(t) if n % 2 else replace(cell, source=t) for n, t in enumerate(parts))


class _Reader:
    def __init__(self, path: Path) -> None:
        self.draft = Draft(path)
        self.question: dict[str, Any] | None = None
        self._parts: list[tuple[str, NotebookCell]] = []  # The open question's cells, by block.
        self._block = ""
        self._seeding: list[str] = []
        self._chancy: set[str] = set()  # The notebook's functions that draw random numbers.

    def read(self, cell: NotebookCell) -> None:
        place = f"{self.draft.path}, cell {cell.number}"
        boundary = _BOUNDARY.match(cell.source) if cell.kind == "raw" else None
        if cell.kind == "raw" and _CONFIG.match(cell.source):
            self._configure(read_config(cell.source, place), place)
        elif boundary and boundary[2].lower() != "question":
            self._block = boundary[2].lower() if boundary[1].lower() == "begin" else ""
        elif boundary and (boundary[1].lower() == "begin") != (self.question is None):
            raise FairmarkError(f"{place}: # BEGIN QUESTION and # END QUESTION must take turns.")
        elif boundary and self.question is None:
            self.question = read_config(cell.source, place)
            if "name" not in self.question:
                raise FairmarkError(f"{place}: this question needs a line such as `name: q1`.")
        elif boundary and self.question is not None:
            self._finish(self.question, cell)
            self.question, self._parts, self._block = None, [], ""
        elif self.question is not None:
            self._parts.append((self._block, cell))
        else:
            self._add(self._block, cell)

    def _configure(self, config: dict[str, Any], place: str) -> None:
        draft = self.draft
        if name := config.get("config_file"):
            config = read_config(read_text(draft.path.parent / name), place) | config
        settings = config | (config["generate"] if isinstance(config.get("generate"), dict) else {})
        for key in ("files", "student_files", "autograder_files"):
            listed = [str(entry) for entry in config.get(key) or ()]
            (draft.private if key == "autograder_files" else draft.given).extend(listed)
        for key, reason in _SETTINGS.items():
            if settings.get(key):
                draft.note(None, f"{key}: {settings[key]} ({reason}).")
        if isinstance(config.get("seed"), dict) and config["seed"].get("variable"):
            draft.note(None, "seed: students' notebooks keep your own value of the seed variable.")
        elif isinstance(seed := settings.get("seed"), int):
            self._seeding = [
                "import numpy, random",
                f"numpy.random.seed({seed}); random.seed({seed})",
            ]
            draft.note(
                None, f"seed: cells that draw random numbers now seed themselves with {seed}."
            )

    def _add(self, block: str, cell: NotebookCell, tag: str = "") -> None:
        if cell.kind == "code":
            lines = self._seeded(solution_lines(cell.source))
            is_skipped = "otter_ignore" in cell.tags or (has_failed(cell) and not lines.hidden)
            code = replace(cell, source="\n".join(lines.text))
            self.draft.code(code, lines.hidden, lines.hints, tag or SKIP_TAG * is_skipped)
        elif cell.kind == "markdown" and (block == "solution" or _WRITTEN.match(cell.source)):
            self.draft.note(
                cell, "this written answer is in no manual question, so it was dropped."
            )
            self.draft.text(replace(cell, source=PLACEHOLDER))
        elif cell.kind == "markdown":
            self.draft.text(cell)

    def _seeded(self, lines: Lines) -> Lines:
        """otter seeds before every cell, which matters only to those that draw."""
        source = "\n".join(lines.text)
        draws = _CHANCE.search(source) or not self._chancy.isdisjoint(re.findall(r"\w+", source))
        is_only_imports = all(re.match(r"(import|from) |\W|$", line) for line in lines.text)
        if not (self._seeding and draws) or is_only_imports or source.startswith("%%"):
            return lines
        self._chancy.update(re.findall(r"(?m)^(?:def|class) +(\w+)", source))
        return lines.below(self._seeding)

    def _finish(self, question: dict[str, Any], end: NotebookCell) -> None:
        draft, name, parts = self.draft, str(question["name"]), self._parts
        place = f"{draft.path}, cell {end.number}"
        tests = [cell for block, cell in parts if block == "tests" and cell.kind == "code"]
        cases = [case_of(cell, draft) for cell in tests if cell.source.strip()]
        rest = [(block, cell) for block, cell in parts if block != "tests"]
        if question.get("manual"):
            points = question.get("points")
            label = f"{name}_written" if cases else name
            rest = self._ask(label, points if isinstance(points, int | float) else 0, rest)
        for block, cell in rest:
            self._add(block, cell)
        if cases:
            shares = shared_points(question.get("points"), [points for _, points in cases], place)
            tested = [case._replace(points=p) for (case, _), p in zip(cases, shares, strict=True)]
            draft.tests(name, tested, bool(question.get("all_or_nothing")))
        elif not question.get("manual"):
            draft.note(end, f"{name} has no tests and is not manual, so it is no question.")

    def _ask(
        self, name: str, points: float, parts: list[tuple[str, NotebookCell]]
    ) -> list[tuple[str, NotebookCell]]:
        """A manual question. Its prompt is all the text, unless a cell of code comes between."""
        start = next((n for n, (block, _) in enumerate(parts) if block == "solution"), len(parts))
        first = max(
            (n + 1 for n in range(start) if parts[n][1].kind == "code" or parts[n][1].attachments),
            default=0,
        )
        for block, cell in parts[:first]:
            self._add(block, cell)
        answers = [cell for block, cell in parts if block == "solution"]
        model = [
            fenced("\n".join(solution_lines(cell.source).secret))
            if cell.kind == "code"
            else cell.source
            for cell in answers
        ]
        prompt = "\n\n".join(cell.source for _, cell in parts[first:start])
        name = self.draft.written(name, points, prompt, "\n\n".join(model))
        for cell in (cell for cell in answers if cell.kind == "code"):
            self._add("solution", cell, f"answer:{name}")
        return [(block, cell) for block, cell in parts[start:] if block != "solution"]
