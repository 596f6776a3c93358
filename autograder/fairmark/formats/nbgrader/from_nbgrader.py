"""An nbgrader `source/<assignment>` folder, and how nbgrader takes a submission through it."""

import fnmatch
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path

from msgspec import structs

from fairmark.errors import FairmarkError
from fairmark.formats.imported import course
from fairmark.formats.imported.course import PREVIEW, as_markdown
from fairmark.formats.imported.folder import beside, handed_back, program_of
from fairmark.formats.imported.session import KERNEL, Ran, Session
from fairmark.formats.nbgrader.source import Master, Options, read_notebook, read_options
from fairmark.gradebook import Scheme, number
from fairmark.intake import File, Wanted, names
from fairmark.intake.contents import Contents, Document
from fairmark.intake.documents import Block, read_blocks
from fairmark.intake.records import Work
from fairmark.records import Outcome, Program, Test, Verdict

Notebooks = dict[str, dict[str, Master]]  # By file name, and then by grade_id.
_STAFF_ONLY = ("submitted", "autograded", "feedback", "gradebook.db")


def load(path: Path) -> course.Course:
    course.require(path, "nbgrader")
    root, assignment = path.resolve().parents[1], path.resolve().name
    if path.resolve().parent.name == "release":
        raise FairmarkError(
            f"{path}: a release has no hidden tests. Give {root / 'source' / assignment}."
        )
    options = read_options(root, assignment)
    settings = course.read_settings(root, options.timeout)
    read = {file.name: read_notebook(file, options) for file in sorted(path.glob("[!.]*.ipynb"))}
    notebooks = {name: masters for name, (_, masters) in read.items()}
    questions, written, tests = [], {}, []
    for name, masters in notebooks.items():
        for id, master in masters.items():
            if master.points is None:
                continue
            label = f"{name.removesuffix('.ipynb')}.{id}" if len(notebooks) > 1 else id
            questions.append(question := course.question(label, master.points, master.manual))
            masters[id] = master = structs.replace(master, question=question.name)
            if master.manual:
                written[question.name] = course.written(question, master.prompt, master.model)
            else:
                tests += _tests(master)
    if not questions:
        raise FairmarkError(
            f"{path}: there is no assignment.toml here, and no notebook with a graded nbgrader "
            "cell, so it is no assignment."
        )
    support = dict(_support(path, options))
    solved = {name: blocks for name, (blocks, _) in read.items()}
    released = {name: _released(blocks, notebooks[name]) for name, blocks in solved.items()}
    fixed = {name: file for name, file in support.items() if name not in options.students_own}
    scheme = Scheme(
        name=assignment,
        title=assignment,
        module="nbgrader",
        questions=tuple(questions),
        written=written,
        tests=tuple(tests),
        basis=course.basis((notebooks, options.pattern), fixed, settings),
        blank_is_zero=True,
        handout="\n".join(b.source for each in released.values() for b in each if b.kind == "code"),
    )
    staff_only = [path.resolve().parent, *(root / name for name in _STAFF_ONLY)]
    stems = tuple(name.removesuffix(".ipynb") for name in notebooks)
    reader = partial(_work, notebooks, released, fixed)
    code = (block.source for blocks in solved.values() for block in blocks if block.kind == "code")
    return course.Course(
        path=path,
        scheme=scheme,
        wanted=Wanted(stems[0], assignment=assignment, notebooks=stems, reader=reader),
        settings=settings,
        support=fixed,
        code="\n".join(code),
        public_code=scheme.handout,
        play=partial(_play, notebooks, {test.id: test for test in tests}, options.pattern),
        reference=program_of(solved, support, fixed)[0],
        secrets=tuple(folder for folder in staff_only if folder.exists()),
    )


def _released(blocks: Sequence[Block], masters: dict[str, Master]) -> list[Block]:
    """The notebook as students got it."""
    sources = {id: master.released for id, master in masters.items()}
    return [structs.replace(b, source=sources.get(_id(b), b.source)) for b in blocks]


def _tests(master: Master) -> list[Test]:
    """A cell earns its points as a whole. Its visible part runs alone only to give feedback."""
    name, hidden = master.question, master.source != master.released
    whole = course.test(name, name, "hidden test 1" if hidden else "the test cell", not hidden, 1)
    preview = course.test(name + PREVIEW, name, "the tests that you were given", True, 0)
    return [preview, whole] if hidden and re.search(r"(?m)^\s*[^\s#]", master.released) else [whole]


def _support(path: Path, options: Options) -> Iterator[tuple[str, File]]:
    def kept(name: str) -> bool:
        return not any(fnmatch.fnmatch(name, glob) for glob in (*options.ignore, "*.ipynb"))

    for folder, inner, files in os.walk(path, followlinks=True):
        inner[:] = filter(kept, inner)
        for file in (Path(folder, name) for name in filter(kept, files)):
            if file.is_file():
                name = file.relative_to(path).as_posix()
                yield name, File(name, str(file), file.stat().st_size, str(file))


def _id(block: Block) -> str:
    return str(course.entry(block, "nbgrader").get("grade_id", ""))


def _work(
    notebooks: Notebooks,
    released: dict[str, list[Block]],
    support: dict[str, File],
    contents: Contents,
) -> Work:
    found = _matched(notebooks, [d for d in contents.documents if d.blocks and d.blocks[0].number])
    if not found:
        cause = f"None of the assignment's notebooks is there: {', '.join(notebooks)}."
        return Work(unreadable=cause if contents.documents and not contents.faults else "")
    others = beside(next(iter(found.values())).file, contents.plain)
    blocks = {name: found[name].blocks for name in notebooks if name in found}
    program, used, notes = program_of(blocks, others, support)
    answers = {}
    for name, masters in notebooks.items():
        if name not in found:
            notes.append(f"{name} was not handed in.")
            continue
        if found[name].file.base != name:
            notes.append(f"{found[name].file.name} was graded as {name}.")
        cells = {_id(block): block for block in blocks[name]}
        given = {block.source.strip() for block in released[name]} | {""}
        for id, master in masters.items():
            if master.manual:
                answers[master.question] = _answer(master, masters, blocks[name], given, name)
            elif id not in cells:
                notes += [f"The test cell {id} was missing from {name}, and was put back."] * bool(
                    master.question
                )
            elif master.locked and master.kind == "code":
                notes += _undone(master, cells[id], name)
    used = [*(document.file for document in found.values()), *used]
    return Work(program, tuple(used), tuple(notes), answers, given=handed_back(others, support))


def _matched(notebooks: Notebooks, documents: Sequence[Document]) -> dict[str, Document]:
    """Each notebook by its name, or if it was renamed by the cells that it holds."""
    candidates = []
    for name, masters in notebooks.items():
        for document in documents:
            ids = set(filter(None, map(_id, document.blocks)))
            shared = len(ids & masters.keys())
            stem = names.original(names.stem(document.file.base)).casefold()
            named = document.file.base == name or stem == names.stem(name).casefold()
            elsewhere = document.file.base in notebooks and not named
            if (named and (shared or not ids)) or (2 * shared > len(masters) and not elsewhere):
                depth = document.file.name.count("/")
                merit = document.file.base == name, named, shared, -depth
                candidates.append((merit, name, document))
    found: dict[str, Document] = {}
    for _, name, document in sorted(candidates, key=lambda each: each[0], reverse=True):
        if document not in found.values():
            found.setdefault(name, document)
    return found


def _undone(master: Master, block: Block, notebook: str) -> Iterator[str]:
    original = {line.strip() for line in master.released.split("\n")}
    lines = (line.strip() for line in block.source.split("\n"))
    if added := [line for line in lines if line[:1] not in "#" and line not in original]:
        yield (
            f"Cell {block.number} of {notebook} is locked, and was restored before grading, so "
            f"your line `{added[0][:100]}` did not run. Put your own code in another cell."
        )


def _answer(
    master: Master, masters: dict[str, Master], blocks: Sequence[Block], given: set[str], name: str
) -> str:
    """What staff are to mark: the cell, its copies, and whatever the student wrote around it."""

    def written(beyond: Sequence[Block]) -> Iterator[Block]:
        near = itertools.takewhile(lambda block: _id(block) not in others, beyond)
        return (block for block in near if block.source.strip() not in given)

    others = {id for id, m in masters.items() if m is not master and (m.question or not m.locked)}
    places = [place for place, block in enumerate(blocks) if _id(block) == master.id]
    if not places:
        return f"*This cell is missing. The answer may be elsewhere in {name}.*"
    found = {block.number: block for place in places for block in written(blocks[place:])}
    if not found:
        above = written(blocks[: places[0]][::-1])
        found = {b.number: b for b in above if "markdown" in b.kind or master.kind == "code"}
    if found:
        return "\n\n".join(as_markdown(found[number]) for number in sorted(found))
    if master.task:
        return f"*A task: see {name}.*"
    # It is empty only where nbgrader gives 0 without asking staff.
    own = (blocks[place].source.strip() for place in places)
    return next(
        (text or "*The cell was emptied.*" for text in own if text != master.released.strip()), ""
    )


def _restored(blocks: Sequence[Block], masters: dict[str, Master]) -> list[Block | Master]:
    """The student's cells, with staff's in place of those that are locked."""
    last = {_id(block): block for block in blocks}  # An earlier copy is an ordinary cell.
    order = {id: place for place, id in enumerate(masters)}
    lost = [id for id, m in masters.items() if m.question and not m.manual and id not in last]
    cells: list[Block | Master] = []
    for block in blocks:
        if (master := masters.get(id := _id(block))) and last[id] is block:
            while lost and order[lost[0]] < order[id]:
                cells.append(masters[lost.pop(0)])
            if master.locked:
                cells.append(master)
                continue
            block = structs.replace(block, kind=master.kind)
        if "skip-execution" not in block.tags:
            cells.append(block)
    return [*cells, *(masters[id] for id in lost)]


def _play(
    notebooks: Notebooks, tests: dict[str, Test], pattern: str, session: Session, program: Program
) -> None:
    for name in (name for name in notebooks if name in program.files):
        session.new_kernel(NBGRADER_EXECUTION="autograde")
        start = f"{name}, " * (len(notebooks) > 1)
        for cell in _restored(read_blocks(name, program.files[name]), notebooks[name]):
            if cell.kind != "code" or not (cell.source.strip() or isinstance(cell, Master)):
                continue
            if isinstance(cell, Block):
                session.cell(f"{start}cell {cell.number}", cell.source)
                continue
            place = f"{start}cell {cell.id}"
            source = cell.released if session.public else cell.source
            test, preview = tests.get(cell.question), tests.get(cell.question + PREVIEW)
            if test and session.public and not test.public:
                test = preview
            if not test:
                session.told_secrets |= source != cell.released
                session.cell(place, source, kind="locked")
                continue
            judge = partial(_judge, test, cell.points or 0, pattern)
            outcome = session.test(test, judge, f"{KERNEL}:cell", place, "", source, "test")
            if preview:
                session.record(preview, structs.replace(outcome, test=preview.id))


def _judge(test: Test, points: float, pattern: str, ran: Ran) -> Outcome | None:
    """The rules of `nbgrader.utils.determine_grade`, which takes seconds to import."""
    if ran.error:
        return None
    if ran.stderr and not (pattern and re.search(pattern, ran.stderr)):
        reason = "it wrote to standard error"
        return Outcome(test.id, Verdict.WRONG, reason, printed=ran.stderr)
    with suppress(ValueError):
        if 0 <= (earned := float(ran.shown or "")) < points:
            credit = Fraction(str(earned)) / Fraction(str(points))
            reason = f"it earned {number(Fraction(str(earned)))} of its {points:g} points"
            return Outcome(test.id, Verdict.WRONG, reason, printed=ran.stdout, credit=credit)
    return Outcome(test.id, Verdict.PASSED)
