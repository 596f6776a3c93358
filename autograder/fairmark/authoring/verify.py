"""`verify`: whether an assignment's tests deserve trust."""

from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fairmark.assignment import Assignment
from fairmark.authoring import conditions
from fairmark.authoring.findings import Condition, Finding, Report
from fairmark.authoring.folder import load_solution
from fairmark.authoring.isolation import questions_apart
from fairmark.authoring.mistakes import known_mistakes
from fairmark.authoring.mutants import surviving_mutants
from fairmark.authoring.trials import named, points_by_test
from fairmark.engine import Engine
from fairmark.errors import FairmarkError
from fairmark.records import Test

# A plain string is a fault under the condition that is being checked.
Check = Callable[[Engine], Iterable[Finding | str]]
CHECKS: dict[Condition, Check] = {
    Condition.HANDOUT: conditions.handout_builds,
    Condition.CORRECT: conditions.correct_solutions,
    Condition.STEADY: conditions.steady_marks,
    Condition.STUB: conditions.empty_handed,
    Condition.MISTAKES: known_mistakes,
    Condition.APART: questions_apart,
}


def verify(
    source: Path | str, *, mutants: bool = False, only: Collection[str] = (), sandbox: bool = True
) -> Report:
    """Check every condition. `only` runs just the mutants of those questions or functions.

    Raises FairmarkError if the assignment can't be read, or its reference can't be graded.
    """
    assignment, checks = load_solution(Path(source)), {} if only else dict(CHECKS)
    if mutants or only:
        checks[Condition.MUTANTS] = partial(surviving_mutants, only=only)
    found: dict[Condition, list[Finding]] = {}
    with ExitStack() as stack:
        engine, unconfined = _start(stack, assignment, sandbox)
        for condition, check in checks.items():
            try:
                new = [Finding(condition, f) if isinstance(f, str) else f for f in check(engine)]
            except FairmarkError as error:
                if only:
                    raise
                # Without a stub or a notebook, a check fails for the reason that the build gave.
                if Finding(Condition.HANDOUT, str(error)) in found.get(Condition.HANDOUT, ()):
                    continue
                new = [Finding(condition, str(error))]
            found[condition] = new
            if condition is Condition.STEADY and new:
                text = "The other conditions were not checked, as they rest on this one."
                new.append(Finding(condition, text, fails=False))
                break
        notes = () if only else (_audited(engine), *(f"! {text}" for text in engine.notices))
    findings = tuple(finding for each in found.values() for finding in each)
    return Report(assignment.folder, tuple(found), findings, unconfined, notes)


def _audited(engine: Engine) -> str:
    """How many of the tested points are confirmed from outside, and why the others are not."""
    worth = points_by_test(engine)
    reasons: dict[str, list[Test]] = {}
    for test in engine.tests:
        if test.unaudited and worth[test.id]:
            reasons.setdefault(test.unaudited, []).append(test)
    total = sum(worth.values())
    parts = {reason: sum(worth[test.id] for test in tests) for reason, tests in reasons.items()}
    lines = [
        f"Audited: {float(total - sum(parts.values())):.4g} of {float(total):g} tested points."
    ]
    lines += [
        f"{float(parts[reason]):.4g} in {named([test.id for test in tests])}: {reason}"
        for reason, tests in reasons.items()
    ]
    return "\nNot audited: ".join(lines)


def _start(stack: ExitStack, assignment: Assignment, sandbox: bool) -> tuple[Engine, str]:
    """An engine, confined if this machine allows, and otherwise the reason why it is not."""
    reason = "you asked for that."
    if sandbox:
        engine = Engine(assignment)
        try:
            return stack.enter_context(engine), ""
        except FairmarkError as error:
            if engine.confinement.mechanisms:
                raise  # The sandbox works, so grading would meet this fault too.
            reason = f"{str(error).partition('. ')[0].rstrip('.')}."
    return stack.enter_context(Engine(assignment, sandbox=False)), reason
