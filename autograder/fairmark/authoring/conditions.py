"""The conditions on whole programs: correct ones, the stub and the known mistakes."""

from collections.abc import Iterator

from msgspec.structs import replace

from fairmark.assignment.model import MISTAKES_FILE
from fairmark.assignment.programs import reference_program
from fairmark.authoring.findings import Condition, Finding
from fairmark.authoring.handout import make_handout
from fairmark.authoring.notebook import make_notebook, notebook_text
from fairmark.authoring.stub import make_stub
from fairmark.authoring.trials import bare, described, failures, grade_all, named, tested
from fairmark.engine import Engine, KnownMistake
from fairmark.engine.baseline import hints_for
from fairmark.intake import read_program
from fairmark.intake.notebook_code import Graded
from fairmark.records import Cell, Program, Result

_SEED = "Seed every random generator inside the test, and let nothing depend on the clock."
_UNSHARE = "Let no test change a global, a file or a fixture that another test reads."


def handout_builds(engine: Engine) -> list[str]:
    make_handout(engine.assignment, make_stub(engine.assignment), engine)
    return []


def correct_solutions(engine: Engine) -> Iterator[str]:
    """The reference as a script needs no trial here: without full marks, no engine starts."""
    assignment = engine.assignment
    text = notebook_text(make_notebook(assignment, filled=True))
    notebook = read_program(f"{assignment.module}.ipynb", text.encode(), Graded.of(assignment))
    name = f"{assignment.reference_file}, as a filled notebook,"
    programs = {name: replace(notebook, siblings=assignment.siblings)}
    fixes = {name: "Cells run in the order of the handout's text. Define each name before its use."}
    paths = sorted(p for p in assignment.folder.glob("alternatives/*.py") if p.stem != "__init__")
    alternatives = {path: read_program(path) for path in paths}
    helpers = {name for program in alternatives.values() for name in program.siblings}
    programs |= {str(path): p for path, p in alternatives.items() if path.stem not in helpers}
    results = grade_all(engine, [(program, bare()) for program in programs.values()])
    for name, result in zip(programs, results, strict=True):
        fix = fixes.get(name, "Correct it or, if it is right, make the tests accept it.")
        if result.problems:
            yield f"{name} {_unloaded(result)}\n{fix}"
        elif failed := failures(engine, result):
            yield f"{name} fails {described(failed)}\n{fix}"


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
    filename = engine.assignment.reference_file.name
    programs = (Program(filename, (Cell(t),)) for t in ("", make_stub(engine.assignment).text))
    nothing, stub = grade_all(engine, [(program, bare()) for program in programs])
    counted = [test.id for test in engine.tests if test.weight or not test.public]
    idle_fails, stub_fails = failures(engine, nothing), failures(engine, stub)
    if stub.problems:
        yield f"The stub {_unloaded(stub)}\nWhat ships must load before any question is answered."
    if idle := [test for test in counted if test not in idle_fails]:
        yield (
            f"Without any call to the submission, everyone passes {named(idle)}.\n"
            "Call the graded function: `reference` and provided names are never the student's."
        )
    if free := [test for test in counted if test in idle_fails and test not in stub_fails]:
        yield (
            f"The untouched stub passes {named(free)}.\n"
            "Check something that only a solution does. The stub runs any scaffolding, and its\n"
            "NotImplementedError satisfies pytest.raises of Exception or RuntimeError."
        )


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
