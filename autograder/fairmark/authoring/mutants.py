"""Test strength: grade each small change to the reference, and list those that lose nothing."""

import ast
import time
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from fairmark.assignment import Assignment
from fairmark.assignment.programs import reference_program
from fairmark.authoring.equivalents import EQUIVALENTS_FILE, Mark, read_marks
from fairmark.authoring.findings import Condition, Finding
from fairmark.authoring.mutations import Change, changes
from fairmark.authoring.reference import Reference
from fairmark.authoring.trials import bare, described, failures, failures_of, grade_all, tested
from fairmark.engine import Engine, Options
from fairmark.engine.baseline import DEFAULT_SECONDS
from fairmark.errors import FairmarkError, suggestion
from fairmark.records import Outcome, Program, Verdict

# A mutant gets, for each test, this many times what the reference took over the whole question.
PATIENCE, LEAST_SECONDS = 5, 0.5


class Mutant(NamedTuple):
    place: str
    change: Change
    mark: Mark  # What would excuse it.
    questions: tuple[str, ...]  # Those whose tests should kill it.
    program: Program


def make_mutants(assignment: Assignment, questions: Collection[str]) -> list[Mutant]:
    """Those of a graded name are left to its own question, where a student's slip belongs."""
    reference, mutants = Reference(assignment), []
    stops = [*assignment.owners, *(assignment.provided if assignment.notebook else ())]
    concerned: dict[tuple[str, int], list[str]] = {}
    for question in (assignment.questions[name] for name in questions):
        for statement in () if question.student_tests else reference.statements(question, stops):
            concerned.setdefault(statement, []).append(question.name)
    counts: Counter[object] = Counter()
    scripts = {question.script for question in assignment.questions.values()}
    for file, body in reference.bodies.items():
        for index, node in enumerate(body):
            if (file, index) not in concerned:
                continue
            for change in changes(node, file if file in scripts else ""):
                program = reference.edited({(file, index): ast.unparse(node)})
                mark = Mark(change.function, f"- {change.before}\n+ {change.after}")
                counts[mark.key] += 1
                mark = replace(mark, occurrence=counts[mark.key])
                place = assignment.place(file, change.line)
                mutants.append(Mutant(place, change, mark, tuple(concerned[file, index]), program))
    return mutants


def surviving_mutants(engine: Engine, only: Collection[str]) -> Iterator[Finding | str]:
    assignment = engine.assignment
    path = assignment.folder / EQUIVALENTS_FILE
    excused = {mark.key: mark for mark in read_marks(assignment.folder)}
    everyone = make_mutants(assignment, tested(engine))
    mutants = _chosen(assignment, everyone, only)
    survivors, killed = [], []
    for mutant, killers in zip(mutants, _killers(engine, mutants, excused), strict=True):
        killed += [outcome.verdict for outcome in killers.values()][:1]
        if killers and mutant.mark.key in excused:
            yield (
                f"{path}: this mutant of {mutant.mark.function} is marked equivalent, but fails "
                f"{described(killers)}\n{mutant.mark.diff}\n"
                "Remove the mark or, if the mutant is a fair answer, make the test accept it."
            )
        elif not killers and mutant.mark.key not in excused:
            survivors.append(mutant)
    for key in sorted(excused.keys() - {mutant.mark.key for mutant in everyone}):
        yield (
            f"{path}: {excused[key].function} has no such mutant now.\n{excused[key].diff.strip()}"
            "\nRemove the mark, or copy the new diff into it."
        )
    yield from map(_survivor, survivors)
    if survivors:
        text = (
            f"Add a test that each survivor fails. If no fair test could, say why in {path}, "
            f"like this:\n{survivors[0].mark.toml}"
        )
        yield Finding(Condition.MUTANTS, text, fails=False)
    equivalent = len(mutants) - len(killed) - len(survivors)
    tally = (
        f"Mutants: {len(mutants)}. Killed: {len(killed)} ({killed.count(Verdict.TIMED_OUT)} by "
        f"the time limit). Equivalent: {equivalent}. Surviving: {len(survivors)}."
    )
    yield Finding(Condition.MUTANTS, tally, fails=False)


def _chosen(assignment: Assignment, mutants: list[Mutant], only: Collection[str]) -> list[Mutant]:
    def names(mutant: Mutant) -> set[str]:
        function = mutant.mark.function
        return {*mutant.questions, function, function.partition(".")[0]}

    known = sorted(set(assignment.owners).union(assignment.questions, *map(names, mutants)))
    for name in sorted(set(only) - set(known)):
        raise FairmarkError(
            f'{assignment.folder}: "{name}" is neither a question nor a function with mutants. '
            + suggestion(name, known)
        )
    return [mutant for mutant in mutants if not only or names(mutant) & set(only)]


def _killers(
    engine: Engine, mutants: list[Mutant], excused: Collection[object]
) -> Iterator[dict[str, Outcome]]:
    """For each mutant, a test on which it loses points, if there is one."""
    needed = {question for mutant in mutants for question in mutant.questions}
    taken = {question: _seconds(engine, question) for question in sorted(needed)}
    usual = engine.assignment.limits.seconds or DEFAULT_SECONDS

    def options(mutant: Mutant) -> Options:
        seconds = max(LEAST_SECONDS, *(PATIENCE * taken[name] for name in mutant.questions))
        # An equivalent mutant may be slow, and only a student's limit can prove its mark wrong.
        short = seconds < usual and mutant.mark.key not in excused
        limit = seconds if short else None
        return replace(bare(*mutant.questions), first_failure=True, seconds=limit)

    results = grade_all(engine, [(mutant.program, options(mutant)) for mutant in mutants])
    free = {test.id for test in engine.tests if not test.weight}
    for mutant, result in zip(mutants, results, strict=True):
        if free & failures(engine, result).keys():
            job = mutant.program, replace(options(mutant), first_failure=False)
            [result] = grade_all(engine, [job])
        yield {test: o for test, o in failures(engine, result).items() if test not in free}


def _seconds(engine: Engine, question: str) -> float:
    """By the wall clock, which a slow or busy machine can only make more generous."""
    started = time.monotonic()
    if failed := failures_of(engine, reference_program(engine.assignment), bare(question)):
        raise FairmarkError(f"No kill would count, as even the reference fails {described(failed)}")
    return time.monotonic() - started


def _survivor(mutant: Mutant) -> str:
    mark, change = mutant.mark, mutant.change
    occurrence = f" (occurrence {mark.occurrence})" * (mark.occurrence > 1)
    return (
        f"{mutant.place}, in {mark.function}{occurrence}: "
        f"no test of {' or '.join(mutant.questions)} notices {change.summary}\n{mark.diff}"
    )
