"""otter's manually graded questions. Only the master notebook names them: the zip does not."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, structs

from fairmark.errors import FairmarkError
from fairmark.formats.imported.course import as_markdown, question
from fairmark.intake.documents import Block, read_blocks

_BOUNDARY = re.compile(r"(?i)#\s+(begin|end)\s+(question|prompt|solution|tests)")
_FENCED = re.compile(r"(?ms)^ *```otter *\n(.*?)^ *``` *$")
_MARKER = re.compile(r"<!--\s*(BEGIN|END) QUESTION\s*-->")
_ADDED = re.compile(  # By `otter assign`, to what the master has.
    r"\n_Points:_ [\d.]+\s*$|_Type your answer here, replacing this text\._|^grader\.check\(.*\)$"
)


class Exported(Struct, frozen=True):
    """A question that otter marks out in a student's notebook, for its PDF."""

    name: str
    manual: bool = False
    points: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    given: tuple[str, ...] = ()  # The cells that students get.
    model: str = ""

    @property
    def prompt(self) -> str:
        return "\n\n".join(self.given)


def read_master(autograder: Path, tested: Container[str]) -> tuple[Path | None, list[Exported]]:
    """From the notebook that is named like the zip, or else where `otter assign` found it."""
    stem = autograder.name.rpartition("-autograder_")[0]
    places = autograder.with_suffix(".ipynb"), autograder.parent / f"../../{stem}.ipynb"
    if not (master := next(filter(Path.is_file, places), None)):
        return None, []
    questions, part = list[dict[str, list[Block]]](), ""
    for block in _unfenced(read_blocks(str(master), master.read_bytes())):
        if block.kind == "raw" and (boundary := _BOUNDARY.match(block.source)):
            side, name = boundary[1].lower(), boundary[2].lower()
            if (side, name) == ("begin", "question"):
                questions.append(defaultdict(list, config=[block]))
            part = name if side == "begin" else "" if name == "question" else "question"
        elif part and questions:
            questions[-1][part].append(block)
    exported = []
    for parts in questions:
        given = tuple(block.source.strip() for block in parts["question"] + parts["prompt"])
        model = "\n\n".join(map(as_markdown, parts["solution"]))
        try:
            config = msgspec.yaml.decode(parts["config"][0].source)
            if config.get("manual") or config.get("export"):
                name = question(str(config.get("name")), 0).name
                name += " by hand" * (name in tested)
                config |= {"name": name, "given": given, "model": model}
                exported.append(msgspec.convert(config, Exported))
        except (msgspec.MsgspecError, AttributeError) as error:
            place = f"{master}, cell {parts['config'][0].number}"
            raise FairmarkError(f"{place}: the question's settings are wrong: {error}") from None
    return master, exported


def _unfenced(blocks: Sequence[Block]) -> Iterator[Block]:
    """Where an editor has no raw cells, they are written as fenced blocks."""
    for block in blocks:
        pieces = _FENCED.split(block.source) if block.kind == "markdown" else [block.source]
        for index, text in enumerate(pieces):
            if text.strip():
                yield structs.replace(block, kind="raw" if index % 2 else block.kind, source=text)


def regions(blocks: Sequence[Block]) -> list[list[Block]]:
    """The cells of each exported question in a student's notebook."""
    found, inside = list[list[Block]](), False
    for block in blocks:
        pieces = _MARKER.split(block.source) if block.kind == "markdown" else [block.source]
        for marker, text in zip(["", *pieces[1::2]], pieces[::2], strict=True):
            if marker and (inside := marker == "BEGIN"):
                found.append([])
            if inside and (text := _ADDED.sub("", text).strip()):
                found[-1].append(structs.replace(block, source=text))
    return found


def answer(asked: Exported, questions: Sequence[Exported], found: list[list[Block]]) -> str:
    """What the student added to a question. If some markers are lost, its text tells which."""
    if len(found) == len(questions):
        found = [found[questions.index(asked)]]
    else:
        found = [cells for cells in found if cells and cells[0].source in asked.given[:1]]
    if len(found) != 1:
        return "*The markers around this question are missing. Look for it in the notebook.*"
    return "\n\n".join(as_markdown(cell) for cell in found[0] if cell.source not in asked.given)
