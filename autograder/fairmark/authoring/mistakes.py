"""The condition that every known mistake loses points and draws its own hint."""

import re
from collections.abc import Iterator

from fairmark.assignment.model import MISTAKES_FILE
from fairmark.authoring.findings import Condition, Finding
from fairmark.authoring.trials import (
    SEED,
    UNSHARE,
    bare,
    failures,
    failures_of,
    grade_all,
    named,
    unloaded,
)
from fairmark.engine import Engine, KnownMistake
from fairmark.engine.baseline import hints_for
from fairmark.records import Outcome, Program, Result, Run, Verdict

_BY_CHANCE = re.compile(r"\b(random|time|datetime|secrets|uuid)\b")


def known_mistakes(engine: Engine) -> Iterator[Finding | str]:
    programs = {mistake.name: mistake.program for mistake in engine.mistakes.all}
    known = engine.known_mistakes()
    chosen = _to_run_again(known, programs)
    jobs = [(programs[own.name], bare(own.question, reverse=True)) for own in chosen]
    again = dict(zip(map(id, chosen), grade_all(engine, jobs), strict=True))
    weighty = {test.id for test in engine.tests if test.weight}
    costly = {own.name for own in known if not weighty.isdisjoint(own.failures)}
    for own in known:
        place = f"{engine.assignment.folder / MISTAKES_FILE}: {own.name}"
        result = again.get(id(own))
        if result and (found := _on_another_run(engine, place, own, programs[own.name], result)):
            yield found
        elif own.name not in costly:
            yield f'{place} loses no points.\nAdd a test of "{own.question}" that it fails.'
        elif mute := [test for test, behaviour in own.failures.items() if not behaviour]:
            yield f"{place} can't draw its hint: no answer of its comes back in {named(mute)}."
        elif own.vague:
            yield (
                f"{place} can't draw its hint: it only ever raises, as any crash would.\n"
                f'Add a test of "{own.question}" on which it returns.'
            )
        elif own.failures:
            yield from _confusions(place, own, [k for k in known if k.question == own.question])


def _to_run_again(known: list[KnownMistake], programs: dict[str, Program]) -> list[KnownMistake]:
    """Enough to see each failing test fail twice, and any that look unsteady or unsound."""
    chosen, seen = [], set[str]()
    for own in sorted(known, key=lambda own: -len(own.failures)):
        is_odd = own.vague or not own.failures or not all(own.failures.values())
        code = programs[own.name].siblings["_mistakes"]
        if is_odd or _BY_CHANCE.search(code) or not seen.issuperset(own.failures):
            chosen.append(own)
            seen.update(own.failures)
    return chosen


def _on_another_run(
    engine: Engine, place: str, own: KnownMistake, program: Program, reverse: Result
) -> Finding | str:
    """What is wrong, given how it did in reverse order."""
    # In a notebook, a wrong answer may well break the cells below it.
    if reverse.problems and not (engine.assignment.variables and all(own.failures.values())):
        return f"{place} {unloaded(reverse)}\nIt may import only what a submission may."
    backwards = {test: o.behaviour for test, o in failures(engine, reverse).items()}
    if backwards == own.failures:
        return ""
    repeated = {t: o.behaviour for t, o in failures_of(engine, program, bare(own.question)).items()}
    flaky = own.failures.keys() ^ repeated.keys()
    if changed := flaky or own.failures.keys() ^ backwards.keys():
        when, fix = ("on a repeat run", SEED) if flaky else ("in reverse order", UNSHARE)
        text = f"{place} gets another verdict {when} from {named(sorted(changed))}.\n{fix}"
        return Finding(Condition.STEADY, text)
    if repeated != own.failures:
        return f"{place} does not draw its hint, because its values change from run to run.\n{SEED}"
    return ""


def _confusions(
    place: str, own: KnownMistake, rivals: list[KnownMistake]
) -> Iterator[Finding | str]:
    outcomes = (Outcome(test, Verdict.WRONG, behaviour=b) for test, b in own.failures.items())
    run = Run(tuple(outcomes))
    for other in (
        other for other in rivals if other.hint != own.hint and hints_for([run], [other])
    ):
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
