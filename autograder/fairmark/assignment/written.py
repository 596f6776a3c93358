"""The prompt, model answer and rubric of a manual question: `written/<question>.md`, or a cell."""

import re
import textwrap
from fractions import Fraction
from pathlib import Path

from msgspec import Struct

from fairmark.assignment.markdown import headings, list_items
from fairmark.assignment.model import Assignment, Question
from fairmark.errors import FairmarkError, suggestion
from fairmark.text import read_text

MARKER = re.compile(r"\s*# WRITTEN +(\S+) *$", re.MULTILINE)
_NEAR_MARKER = re.compile(r"(?m)^\W*#\W*(WRIT+EN\b|(?i:writ+en\W+\S*[\d_]\S* *$|model answer\W*$))")
SECTIONS = ("Prompt", "Model answer", "Rubric")
_ITEM = re.compile(
    r"\s*(?:[-*+]|\d+[.)])\s+[*_]*(\d{0,7}\.?\d{1,7}|\d{1,7},\d\d?)\s*(?:points?|pts?|marks?)"
    r"[*_]*\s*[:–—-]"
    r"(?:\*\*|__)?\s+(\S.*)",
    re.IGNORECASE | re.DOTALL,
)


class RubricItem(Struct, frozen=True):
    points: Fraction
    text: str


class Written(Struct, frozen=True):
    """All three parts are Markdown. Only the prompt may reach students."""

    prompt: str
    model_answer: str
    rubric: tuple[RubricItem, ...]
    cell: int = 0  # Its number in the author's notebook, if it is there.


def load_written(assignment: Assignment) -> dict[str, Written]:
    """Every manual question's file, by question and in their order."""
    folder = assignment.folder / "written"
    manual = {name: q for name, q in assignment.questions.items() if q.manual}
    for path in sorted(folder.glob("[!.]*.md")):
        if path.stem not in manual:
            raise FairmarkError(
                f'{path}: "{path.stem}" is not a question with manual = true. '
                + suggestion(path.stem, manual)
            )
    found = _in_notebook(assignment, manual)
    return {n: found.get(n) or read_written(folder / f"{n}.md", q) for n, q in manual.items()}


def _in_notebook(assignment: Assignment, manual: dict[str, Question]) -> dict[str, Written]:
    found: dict[str, Written] = {}
    for cell in assignment.notebook:
        place = f"{assignment.reference_file}, cell {cell.number}"
        marker = MARKER.match(cell.source) if cell.kind == "markdown" else None
        if not marker:
            if near := _NEAR_MARKER.search(cell.source):
                raise FairmarkError(
                    f'{place}: "{near[0].strip()}" looks like part of a written question, but '
                    'would ship. Make "# WRITTEN question" the first line of a Markdown cell '
                    "that has the prompt, the model answer and the rubric, or reword it."
                )
        elif (name := marker[1]) not in manual:
            raise FairmarkError(
                f'{place}: "{name}" is not a question with manual = true. '
                + suggestion(name, manual)
            )
        elif name in found or (assignment.folder / "written" / f"{name}.md").exists():
            raise FairmarkError(f'{place}: "{name}" has a prompt elsewhere too. Keep one.')
        else:
            found[name] = _written(cell.source, place, manual[name], cell.number)
    return found


def read_written(path: Path, question: Question) -> Written:
    if not path.is_file():
        raise FairmarkError(
            f'{path}: question "{question.name}" is manual, so it needs this file, '
            "with the sections ## Prompt, ## Model answer and ## Rubric."
        )
    return _written(read_text(path), str(path), question)


def _written(text: str, path: str, question: Question, cell: int = 0) -> Written:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # Markdown takes it for a letter.
    (_, prompt), (_, model_answer), (line, rubric) = _sections(text, path)
    items = _rubric(rubric, line, path)
    if (total := sum(item.points for item in items)) != question.points:
        raise FairmarkError(
            f"{path}, line {line}: the rubric adds up to {float(total):g} points, but question "
            f'"{question.name}" is worth {float(question.points):g}. Make them agree.'
        )
    return Written(prompt.strip("\n"), model_answer.strip("\n"), items, cell)


def _sections(text: str, path: str) -> list[tuple[int, str]]:
    """The heading's line number and the text of each of SECTIONS."""
    lines = [*text.split("\n"), ""]
    names = {name.lower(): name for name in SECTIONS}
    found = [(names.get(h.text.strip("*_: ").lower()), h) for h in headings(text)]
    starts = [(name, heading) for name, heading in found if name]
    for name, heading in found:
        # Text under "## Solution" would otherwise ship as part of the prompt.
        first = starts[0][1] if starts else heading
        if not name and heading.start > first.start and heading.level <= first.level:
            raise FairmarkError(
                f'{path}, line {heading.end}: "{heading.text}" is not a section. '
                f"{suggestion(heading.text, SECTIONS)} A heading inside a section needs more #s."
            )
    sections: dict[str, tuple[int, str]] = {}
    for index, (name, heading) in enumerate(starts, 1):
        if name in sections:
            raise FairmarkError(f'{path}, line {heading.end}: a second "{name}". Keep one.')
        end = starts[index][1].start if index < len(starts) else len(lines)
        sections[name] = heading.end, "\n".join(lines[heading.end : end]).rstrip()
    for name in SECTIONS:
        if name not in sections or not sections[name][1]:
            raise FairmarkError(f'{path}: it needs a section "## {name}" with text under it.')
    return [sections[name] for name in SECTIONS]


def _rubric(text: str, offset: int, path: str) -> tuple[RubricItem, ...]:
    lines = text.split("\n")
    items = []
    for span in list_items(text):
        item = (
            lines[span.start] + "\n" + textwrap.dedent("\n".join(lines[span.start + 1 : span.stop]))
        )
        if not (match := _ITEM.fullmatch(item)):
            raise FairmarkError(
                f"{path}, line {offset + span.start + 1}: "
                'write each rubric item as "- 2 points: what earns them".'
            )
        items.append(RubricItem(Fraction(match[1].replace(",", ".")), match[2].strip()))
    return tuple(items)
