"""Marks a student's own tests by the known mistakes that they catch.

Their tests run in one worker and the code under test in another, so that they meet nothing of it
but its behaviour. We pass each call across.
"""

import ast
import contextlib
import functools
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from fairmark.assignment import Assignment, Question
from fairmark.assignment.model import module_name
from fairmark.assignment.programs import mistaken_program, reference_program
from fairmark.engine.baseline import LOADING, Declared, Options
from fairmark.engine.judge import Judge
from fairmark.engine.loading import Loader, Stage
from fairmark.engine.submission import Submission
from fairmark.records import Answer, Hint, Outcome, Program, Run, Test, Verdict
from fairmark.sandbox.meter import Stop
from fairmark.sandbox.supervisor import Worker

_BOTH_ENDS = "fairmark.engine.audit.student_tests"
_MOST_TESTS = 1000
_CONFIRMATIONS = 2  # A test that fails by chance must not pass for one that catches a mistake.


def tests_of(assignment: Assignment, declared: Sequence[Declared], digest: str) -> Iterator[Test]:
    for question in assignment.questions.values():
        if file := question.student_tests:
            title = "your tests pass on correct code"
            yield Test(f"{file}::{question.name}", question.name, title, True, Decimal(0), "")
            for number, mistake in enumerate(_caught(question, declared), 1):
                id, title = f"{file}::{question.name}::{mistake.name}", f"catches mistake {number}"
                yield Test(id, question.name, title, False, Decimal(1), digest)


def _caught(question: Question, declared: Sequence[Declared]) -> list[Declared]:
    return [mistake for mistake in declared if mistake.target in question.catches]


def answers_of(
    judge: Judge, submission: Submission, names: Collection[str], options: Options
) -> dict[str, Answer]:
    questions = [
        q for q in judge.suite.assignment.questions.values() if q.student_tests and q.name in names
    ]
    return {q.name: _Marker(judge, submission, q, options).answer() for q in questions}


class _Marker:
    def __init__(
        self, judge: Judge, submission: Submission, question: Question, options: Options
    ) -> None:
        self._judge, self._submission = judge, submission
        self._question, self._options = question, options
        self._assignment = judge.suite.assignment

    def answer(self) -> Answer:
        assignment, file = self._assignment, self._question.student_tests
        id = f"{file}::{self._question.name}"
        mistakes = (
            []
            if self._options.public_only
            else _caught(self._question, self._judge.baseline.declared)
        )
        if not self._submission.has_file(file):
            ids = [id, *(f"{id}::{mistake.name}" for mistake in mistakes)]
            return Answer(
                (
                    Run(
                        tuple(
                            Outcome(i, Verdict.NOT_FOUND, f"{file} was not handed in") for i in ids
                        )
                    ),
                )
            )
        # A handout has no reference, so there they run on the student's own code.
        in_handout = not self._judge.auditor
        correct = self._submission.program if in_handout else reference_program(assignment)
        verdicts = self._run(correct, None)
        sound = [test for test, passed in verdicts.items() if passed]
        found = [Outcome(id, *self._soundness(verdicts, "your own" if in_handout else "correct"))]
        programs = {m: mistaken_program(assignment, m.name, m.target) for m in mistakes if sound}
        catchers = {m: self._catcher(program, sound) for m, program in programs.items()}
        for _ in range(_CONFIRMATIONS if any(catchers.values()) else 0):
            again = self._run(correct, [test for test in sound if test in catchers.values()])
            catchers = {
                m: self._catcher(programs[m], [t]) for m, t in catchers.items() if again.get(t)
            }
        for mistake in mistakes:
            verdict = Verdict.PASSED if catchers.get(mistake) else Verdict.WRONG
            reason = (
                "" if catchers.get(mistake) else "all your tests pass on code with this mistake"
            )
            found.append(Outcome(f"{id}::{mistake.name}", verdict, reason))
        hints = (Hint(m.name, m.hint) for m in mistakes if sound and not catchers.get(m))
        return Answer((Run(tuple(found)),), tuple(hints))

    def _soundness(self, verdicts: dict[str, bool], code: str) -> tuple[Verdict, str]:
        """Their worker has seen the reference's results, so we name only what their file does."""
        if not verdicts:
            return Verdict.WRONG, "no test was found"
        pieces = self._submission.modules[module_name(self._question.student_tests)]
        nodes = (node for piece in pieces for node in ast.walk(piece.node))
        written = [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
        failed = {
            test.partition("[")[0].rpartition("::")[2] for test, ok in verdicts.items() if not ok
        }
        names = ", ".join(dict.fromkeys(name for name in written if name in failed))[:500]
        reason = f"these fail on {code} code, and don't count: {names or 'some of them'}"
        return (Verdict.WRONG, reason) if failed else (Verdict.PASSED, "")

    def _catcher(self, program: Program, tests: list[str]) -> str:
        verdicts = self._run(program, tests, first_failure=True)
        return next((test for test, passed in verdicts.items() if not passed), "")

    def _run(
        self, program: Program, tests: list[str] | None, first_failure: bool = False
    ) -> dict[str, bool]:
        """Both workers are new each time, so that the tests can't count their runs."""
        verdicts: dict[str, bool] = {}
        judge, options = self._judge, self._options
        tested = Submission(program, judge.suite)
        while tests is None or (tests and not (first_failure and not all(verdicts.values()))):
            with (
                judge.loaded(tested, options, role="tested") as code,
                judge.loaded(
                    self._submission, options, only=self._question.student_tests
                ) as theirs,
            ):
                tests = self._session(code, theirs, tests, verdicts, first_failure)
        return verdicts

    def _session(
        self,
        code: Loader,
        theirs: Loader,
        tests: list[str] | None,
        verdicts: dict[str, bool],
        first_failure: bool,
    ) -> list[str]:
        """Run tests until one ends a worker. Return those that are left."""
        question = self._question
        seconds = self._options.seconds or self._judge.seconds(LOADING, question)
        with (
            contextlib.suppress(Stop),
            code.fresh(Stage.HIDDEN) as tested,
            theirs.fresh(Stage.HIDDEN) as worker,
        ):
            call = functools.partial(_relayed, worker, tested, seconds)
            opened = _opened(self._assignment, question)
            exposed = _relayed(tested, worker, seconds, "expose", *opened, returns=Any)
            found = call("collect", question.student_tests, exposed, returns=list[str])
            tests = found[:_MOST_TESTS] if tests is None else list(tests)
            while tests and not (first_failure and not all(verdicts.values())):
                verdicts[test := tests.pop(0)] = False
                verdicts[test] = call("passes", test, tests[:1], returns=bool)
        return tests if tests and verdicts else []


def _opened(assignment: Assignment, question: Question) -> tuple[dict[str, list[str]], list[str]]:
    """The names that a student's tests may use by module, and the modules that are given whole."""
    named: dict[str, list[str]] = {name: [] for name in assignment.modules}
    del named[module_name(question.student_tests)]
    for name in {*assignment.owners, *assignment.provided, *question.catches} - {*assignment.files}:
        module, bare = assignment.locate(name)
        named.setdefault(module, []).append(bare)
    code = (file for file in assignment.given if file.endswith(".py") and "__" not in file)
    return named, [
        module_name(f) for f in code if b"pytest" not in assignment.given[f].read_bytes()
    ]


def _relayed(
    worker: Worker, other: Worker, seconds: float, function: str, *arguments: Any, returns: Any
) -> Any:
    """Call one worker, and pass on what each then asks of the other."""
    meters = {each: each.meter(seconds) for each in (worker, other)}

    def call(one: Worker, another: Worker, function: str, *arguments: Any, returns: Any) -> Any:
        def relay(request: object) -> object:
            return call(another, one, "perform", request, returns=msgspec.Raw)

        path = f"{_BOTH_ENDS}:{function}"
        return one.call(meters[one], path, *arguments, returns=returns, on_question=relay)

    return call(worker, other, function, *arguments, returns=returns)
