"""The condition that breaking one function costs only its own question."""

import ast
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from fairmark.assignment import Assignment, Question
from fairmark.assignment.outline import DEFINITIONS
from fairmark.assignment.programs import reference_program
from fairmark.assignment.settings import SETTINGS_FILE
from fairmark.authoring.holes import HOLE, Function
from fairmark.authoring.trials import bare, described, failures, grade_all, named, tested
from fairmark.engine import Engine
from fairmark.engine.pieces import Pieces
from fairmark.records import Cell, Program, Verdict
from fairmark.syntax import syntax_tree


def broken(assignment: Assignment, names: Collection[str]) -> Program:
    """The reference, in which these functions, and the methods of these classes, only raise."""
    tree = syntax_tree(assignment.source)
    for node in tree.body:
        if isinstance(node, DEFINITIONS) and node.name in names:
            for function in [part for part in ast.walk(node) if isinstance(part, Function)]:
                function.body = syntax_tree(HOLE).body
    return replace(reference_program(assignment), cells=(Cell(ast.unparse(tree)),))


def questions_apart(engine: Engine) -> Iterator[str]:
    assignment = engine.assignment
    questions = [assignment.questions[name] for name in tested(engine)]
    pieces = Pieces(reference_program(assignment), ())
    reach = {question.name: pieces.reached_from(question.functions) for question in questions}
    jobs = [(_only(assignment, q, reach[q.name]), bare(q.name)) for q in questions]
    leaning: set[str] = set()
    for question, result in zip(questions, grade_all(engine, jobs), strict=True):
        missing: dict[str, list[str]] = {}
        for outcome in failures(engine, result).values():
            if outcome.verdict is Verdict.NOT_FOUND:
                missing.setdefault(outcome.reason.split()[0], []).append(outcome.test)
                leaning.add(outcome.test)
            else:  # It depends on something that its code doesn't name, so try everything.
                reach[question.name].update(assignment.functions)
        for name, tests in missing.items():
            yield (
                f'"{question.name}" depends on the student\'s own {name}, which is used, directly '
                f"or through a fixture, by {named(tests)}.\nWrite the value out, take it from the "
                "`reference` fixture (hidden tests only), or use a `provided` name."
            )
    yield from _one_at_a_time(engine, reach, leaning)


def _only(assignment: Assignment, question: Question, reached: set[str]) -> Program:
    """One question answered rightly, on private copies of what it needs, and nothing else.

    A retry can't help such a student, so here a test that leans on another function shows.
    """
    private = broken(assignment, set(assignment.functions) - reached).cells[0].source
    names = (*question.functions, *assignment.provided)
    source = "".join(f"from _reference import {name}\n" for name in names)
    siblings = {**assignment.siblings, "_reference": private}
    return Program(assignment.reference_file.name, (Cell(source),), siblings)


def _one_at_a_time(engine: Engine, reach: dict[str, set[str]], leaning: set[str]) -> Iterator[str]:
    assignment = engine.assignment
    whole, jobs = broken(assignment, ()), {}
    for name in assignment.functions:
        exposed = [question for question in reach if name in reach[question]]
        # A class without methods has nothing to break.
        if exposed and (program := broken(assignment, [name])) != whole:
            jobs[name] = program, bare(*exposed, retry=True)
    for name, result in zip(jobs, grade_all(engine, [*jobs.values()]), strict=True):
        owner = assignment.owners[name]
        for other in (question for question in reach if name in reach[question]):
            failed = failures(engine, result, other)
            lost = {test: outcome for test, outcome in failed.items() if test not in leaning}
            costs = f'{assignment.folder / SETTINGS_FILE}: a broken {name} also costs "{other}"'
            if other == owner:
                if not failed:
                    yield f'A broken {name} costs nothing.\nAdd a test of "{owner}" that calls it.'
            elif lost and owner in assignment.questions[other].uses:
                yield (
                    f"{costs}, in spite of its `uses`. It fails {described(lost)}\n"
                    f'Call {name} by name from inside a function, and test it under "{owner}".'
                )
            elif lost:
                yield (
                    f'{costs}, which fails {named(lost)}.\nAdd "{owner}" to `uses` under '
                    f"[questions.{other}] or, if that would give the answer away, solve it "
                    f"without {name}."
                )
