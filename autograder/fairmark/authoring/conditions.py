"""The conditions on whole programs: correct ones, the stub and the known mistakes."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from fairmark.assignment import Assignment
from fairmark.assignment.model import MISTAKES_FILE
from fairmark.assignment.programs import edited_program, reference_program
from fairmark.authoring.findings import Condition, Finding
from fairmark.authoring.handout import make_handout
from fairmark.authoring.notebook import make_notebook, notebook_text
from fairmark.authoring.stub import make_stub
from fairmark.authoring.text import has_notebook
from fairmark.authoring.trials import bare, described, failures, grade_all, named, tested
from fairmark.engine import Engine, KnownMistake
from fairmark.engine.baseline import hints_for
from fairmark.errors import FairmarkError
from fairmark.intake import read_program
from fairmark.intake.notebook_code import Graded
from fairmark.records import Program, Result
from fairmark.text import read_text

_SEED = "Seed every random generator inside the test, and let nothing depend on the clock."
_UNSHARE = "Let no test change a global, a file or a fixture that another test reads."


def handout_builds(engine: Engine) -> list[str]:
    make_handout(engine.assignment, make_stub(engine.assignment), engine)
    return []


def correct_solutions(engine: Engine) -> Iterator[str]:
    """The reference itself needs no trial here: without full marks, no engine starts."""
    assignment = engine.assignment
    programs, fixes = {}, {}
    if has_notebook(assignment) and not assignment.notebook:
        text = notebook_text(make_notebook(assignment, filled=True))
        notebook = read_program(f"{assignment.module}.ipynb", text.encode(), Graded.of(assignment))
        name = f"{assignment.reference_file}, as a filled notebook,"
        programs[name] = replace(notebook, siblings=assignment.siblings)
        fixes[name] = (
            "Cells run in the order of the handout's text. Define each name before its use."
        )
    programs |= _alternatives(assignment)
    results = grade_all(engine, [(program, bare()) for program in programs.values()])
    for name, result in zip(programs, results, strict=True):
        fix = fixes.get(name, "Correct it or, if it is right, make the tests accept it.")
        if result.problems:
            yield f"{name} {_unloaded(result)}\n{fix}"
        elif failed := failures(engine, result):
            yield f"{name} fails {described(failed)}\n{fix}"


def _alternatives(assignment: Assignment) -> dict[str, Program]:
    """A file there stands for the first file, and a folder for those that it holds."""
    graded, reference = Graded.of(assignment), reference_program(assignment)
    paths = sorted(assignment.folder.glob("alternatives/[!._]*"))
    files = [path for path in paths if path.suffix in (".py", ".ipynb")]
    read = {path: read_program(path, graded=graded) for path in files}
    helpers = {name.partition(".")[0] for program in read.values() for name in program.siblings}
    found = {str(path): replace(p, others=reference.others) for path, p in read.items()}
    for folder in filter(Path.is_dir, paths):
        own = {f: read_text(folder / f) for f in assignment.files if (folder / f).is_file()}
        if not own and folder.name not in helpers and any(folder.rglob("*.py")):
            raise FairmarkError(
                f"{folder}: it holds none of {', '.join(assignment.files)}. Give its files the "
                "paths that they have in the assignment."
            )
        found[str(folder)] = edited_program(assignment, {f: [(1, s)] for f, s in own.items()})
    return {path: program for path, program in found.items() if Path(path).stem not in helpers}


def steady_marks(engine: Engine) -> Iterator[str]:
    trials = {"on a repeat run": bare(), "in reverse order": bare(reverse=True)}
    # As on a retry, or in a check cell.
    trials |= {f'when "{name}" is graded alone': bare(name) for name in tested(engine)}
    reference, seen = reference_program(engine.assignment), set[str]()
    results = grade_all(engine, [(reference, options) for options in trials.values()])
    for (when, options), result in zip(trials.items(), results, strict=True):
        if failed := {test: o for test, o in failures(engine, result).items() if test not in seen}:
            seen.update(failed)
            fix = _SEED if options == bare() else f"{_UNSHARE} {_SEED}"
            yield f"The reference passed at first, but {when} it fails {described(failed)}\n{fix}"


def empty_handed(engine: Engine) -> Iterator[str]:
    """With nothing defined, any use of the submission fails a test, whatever the test catches."""
    assignment = engine.assignment
    programs = edited_program(assignment, dict.fromkeys(assignment.files, ())), _stub(assignment)
    nothing, stub = grade_all(engine, [(program, bare()) for program in programs])
    counted = [test.id for test in engine.tests if test.weight or not test.public]
    idle_fails, stub_fails = failures(engine, nothing), failures(engine, stub)
    if stub.problems and not assignment.notebook:  # There, cells build on the answers above.
        yield f"The stub {_unloaded(stub)}\nWhat ships must load before any question is answered."
    if idle := [test for test in counted if test not in idle_fails]:
        yield (
            f"Without any call to the submission, everyone passes {named(idle)}.\n"
            "Use the graded function, variable or script: `reference` and provided names "
            "are never the student's."
        )
    if free := [test for test in counted if test in idle_fails and test not in stub_fails]:
        yield (
            f"The untouched stub passes {named(free)}.\n"
            "Check something that only a solution does. The stub runs any scaffolding, and its\n"
            "NotImplementedError satisfies pytest.raises of Exception or RuntimeError."
        )


def _stub(assignment: Assignment) -> Program:
    stub = make_stub(assignment)
    program = edited_program(assignment, {file: [(1, text)] for file, text in stub.files.items()})
    cells = tuple(
        replace(cell, source=stub.cells.get(cell.number, "")) for cell in assignment.cells
    )
    return replace(program, cells=cells if assignment.notebook else program.cells, siblings={})


def known_mistakes(engine: Engine) -> Iterator[Finding | str]:
    known = {mistake.name: mistake for mistake in engine.known_mistakes()}
    jobs = [
        (mistake.program, bare(mistake.question, reverse=True)) for mistake in engine.mistakes.all
    ]
    for mistake, result in zip(engine.mistakes.all, grade_all(engine, jobs), strict=True):
        own, backwards = known[mistake.name], failures(engine, result)
        if own.failures != {test: outcome.behaviour for test, outcome in backwards.items()}:
            # Hints are drawn in the usual order.
            [result] = grade_all(engine, [(mistake.program, bare(mistake.question))])
        flaky = own.failures.keys() ^ failures(engine, result).keys()
        place = f"{engine.assignment.folder / MISTAKES_FILE}: {mistake.name}"
        if changed := flaky or own.failures.keys() ^ backwards.keys():
            when, fix = ("on a repeat run", _SEED) if flaky else ("in reverse order", _UNSHARE)
            text = f"{place} gets another verdict {when} from {named(sorted(changed))}.\n{fix}"
            yield Finding(Condition.STEADY, text)
        else:
            rivals = [other for other in known.values() if other.question == own.question]
            drawn = [o for o in rivals if hints_for(result.answers[own.question].runs, [o])]
            yield from _faults(engine, place, own, result, drawn)


def _faults(
    engine: Engine, place: str, own: KnownMistake, result: Result, drawn: list[KnownMistake]
) -> Iterator[Finding | str]:
    failed = failures(engine, result)
    if result.problems:
        yield f"{place} {_unloaded(result)}\nIt may import only what a submission may."
    elif not any(test.weight for test in engine.tests if test.id in failed):
        yield f'{place} loses no points.\nAdd a test of "{own.question}" that it fails.'
    elif mute := {test: outcome for test, outcome in failed.items() if not outcome.behaviour}:
        yield f"{place} can't draw its hint: no call to it comes back in {described(mute)}"
    elif own not in drawn:
        yield f"{place} does not draw its hint, because its values change from run to run.\n{_SEED}"
    else:
        for other in (other for other in drawn if other.hint != own.hint):
            if other.failures != own.failures:
                text = (
                    f"{place} also draws the hint of {other.name}, which it matches wherever that "
                    "fails.\nIf that hint would mislead, add a test on which they differ."
                )
                yield Finding(Condition.MISTAKES, text, fails=False)
            elif own.name < other.name:
                yield (
                    f"{place} and {other.name} behave alike on every test, so each draws both "
                    "hints.\nAdd a test on which they differ, or keep only one."
                )


def _unloaded(result: Result) -> str:
    problem = result.problems[0]
    return f"does not load. {problem.place}: {problem.message}\n{problem.code}".strip()
