"""Grades one program: its own code first, then each failed question on correct foundations."""

import contextlib
import functools
import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from fairmark.assignment import Question
from fairmark.engine import outcomes, signatures
from fairmark.engine.baseline import BARE, COLLECTING, LOADING, Baseline, Options
from fairmark.engine.loading import Loader, Stage, Steps
from fairmark.engine.preloading import imports_of, preloads
from fairmark.engine.retries import Retries, StandIns
from fairmark.engine.run.messages import Files
from fairmark.engine.running import Case, Runner, function_of
from fairmark.engine.submission import Submission
from fairmark.engine.suite import Suite
from fairmark.records import Answer, Outcome, Program, Result, Run, Test, Verdict
from fairmark.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from fairmark.engine.audit.auditor import Auditor

_PUT_OFF = "it was not run, since a function that it calls does not finish"


class Judge:
    baseline: Baseline

    def __init__(self, suite: Suite, launcher: Launcher, auditor: "Auditor | None") -> None:
        self.suite, self.launcher, self.auditor = suite, launcher, auditor
        self._questions = suite.assignment.questions
        self._retries = Retries(suite, self._earns)
        self._refused: list[str] = []

    def grade(self, program: Program, options: Options) -> Result:
        submission, self._refused = Submission(program, self.suite), []
        wanted = set(self._questions if options.questions is None else options.questions)
        names = wanted.union(*(self._questions[name].uses for name in wanted if options.retry))
        with self.loaded(submission, options) as loader:
            own = self._run(submission, loader, names, options)
        failed = {name for name, run in own.items() if not _is_perfect(run)}
        broken = {
            name: self._broken_rule(submission, name, run)
            for name, run in own.items()
            if options.rules
        }
        again = [n for n in own if options.retry and n in failed & wanted and not broken.get(n)]
        retries = self._retried(submission, again, failed, loader.steps, options)
        for name in again:
            put_off = any(outcome.reason == _PUT_OFF for outcome in own[name].outcomes)
            if put_off and not (name in retries and _is_perfect(retries[name])):
                with self.loaded(submission, options, loader.steps) as second:
                    own |= self._run(
                        submission, second, [name], structs.replace(options, retry=False)
                    )
        answers = {
            name: Answer(
                (broken.get(name) or run, *([retries[name]] if name in retries else [])),
                notes=self._notes(self._questions[name], submission),
            )
            for name, run in own.items()
        }
        if any(self._questions[name].student_tests for name in wanted):
            from fairmark.engine.student_tests import answers_of

            answers |= answers_of(self, submission, wanted, options)
        self._refused += [
            failure.refused for failure in (loader.first.failures if loader.first else ())
        ]
        refused = tuple(dict.fromkeys(text[:300] for text in self._refused if text))[:10]
        confined = bool(self.launcher.profile.seccomp)
        problems = submission.problems(loader.first, loader.steps.fatal)
        return Result(answers, problems, refused=refused if confined else ())

    def loaded(
        self,
        submission: Submission,
        options: Options,
        steps: Steps | None = None,
        stand_ins: StandIns | None = None,
        role: str = "work",
        only: str = "",
    ) -> contextlib.closing[Loader]:
        variables = (q.seconds or 0 for q in self._questions.values() if q.variables)
        seconds = options.seconds or max([self.seconds(LOADING), *variables])
        plan = functools.partial(submission.plan, only=only)
        if stand_ins:
            pinned = stand_ins.borrowed + stand_ins.restored + stand_ins.shared
            plan = functools.partial(plan, correct=self._retries.sources(stand_ins), pinned=pinned)
        steps = steps or Steps(seconds, submission.is_needed)
        preload = functools.partial(self.preload, submission)
        loader = Loader(self.launcher, plan, steps, preload, role)
        loader.secret = bool(stand_ins and stand_ins.borrowed)
        return contextlib.closing(loader)

    def preload(self, submission: Submission, extra: bool) -> tuple[str, ...]:
        profile = self.launcher.profile
        packages = {*submission.packages, *(profile.extra_importable if extra else ())}
        chosen = preloads(imports_of(submission.pieces) | self.suite.found.imports, packages)
        tops = {name.partition(".")[0] for name in chosen}
        late = [name for name in self.baseline.imported if name.partition(".")[0] in tops]
        return (*chosen, *late)

    def seconds(self, step: str, question: Question | None = None) -> float:
        limit = (question and question.seconds) or self.suite.assignment.limits.seconds
        # Without a fork, each process that the work starts must load Python first.
        return (limit or self.baseline.expected[step].seconds) + 5 * (os.name == "nt")

    def case(self, test: Test, options: Options) -> Case:
        expected = self.baseline.expected[test.id]
        question = self._questions[test.question]
        seconds = options.seconds or self.seconds(test.id, question)
        variables = tuple(map(self.suite.assignment.locate, question.variables))
        hurried = min(seconds, max(0.1, seconds / 50, 5 * expected.took))
        return Case(
            (test.id, expected.case), test.question, seconds, expected.shared, hurried, variables
        )

    def runner(self, loader: Loader, public: bool) -> Runner:
        steps = Steps(self.baseline.expected[COLLECTING].seconds, self.suite.steps.__contains__)
        if public:
            return Runner(loader, Stage.PUBLIC, self.suite.public, steps)
        return Runner(loader, Stage.HIDDEN, self._hidden_files(), steps)

    def _hidden_files(self) -> Files:
        files, baseline = self.suite.hidden, self.baseline
        tests = [file for file in files.tests if file not in self.suite.found.public]
        contents = baseline.helpers | files.contents
        return structs.replace(files, tests=tests, contents=contents, elsewhere=baseline.elsewhere)

    def _run(
        self, submission: Submission, loader: Loader, names: Collection[str], options: Options
    ) -> dict[str, Run]:
        """Public tests, then the audit, then hidden tests: each may hold more than the last."""
        asked = (
            t
            for t in self.baseline.tests
            if t.question in names and not self._questions[t.question].student_tests
        )
        tests = [test for test in asked if test.public or not options.public_only]
        ordered = sorted(tests[:: -1 if options.reverse else 1], key=lambda test: not test.public)
        audits = options.audit and not options.public_only and self.auditor
        found = self._outcomes(submission, loader, [t for t in ordered if t.public], options)
        if not options.first_failure or all(outcome.passed for outcome in found.values()):
            if audits:
                from fairmark.engine.confirming import Audit

                audit = Audit(audits, loader, self.baseline)
                cases = [
                    self.case(t, options)
                    for t in ordered
                    if not t.unaudited and (not t.public or found[t.id].earned)
                ]
                audit.begin(cases)
            found |= self._outcomes(
                submission, loader, [t for t in ordered if not t.public], options
            )
        else:
            audits = None
        if audits:
            found |= audit.confirmed([case for case in cases if case.address[0] in found], found)
        runs = {
            n: tuple(found[t.id] for t in tests if t.question == n and t.id in found)
            for n in self._questions
        }
        return {name: Run(run) for name, run in runs.items() if run}

    def _outcomes(
        self, submission: Submission, loader: Loader, tests: Sequence[Test], options: Options
    ) -> dict[str, Outcome]:
        """Of public tests, or of hidden ones."""
        if not tests:
            return {}

        def put_off(
            case: Case,
        ) -> bool:
            """Don't wait again and again for a helper that hangs: a perfect retry would win."""
            question = self._questions[case.question]
            waits = options.retry and case.question in loader.hanging
            return waits and bool(self._retries.leans_on(submission, question, loader.hanging))

        runner, cases = self.runner(loader, tests[0].public), [self.case(t, options) for t in tests]
        runner.functions = {function_of(test.id) for test in self.baseline.tests}
        runner.drawn = set() if options.explain else set(self._questions)
        unaudited = {
            t.id for t in tests if t.unaudited and options.audit and not options.public_only
        }
        used = sorted(self.suite.mentioned(tests[0].public)) if unaudited else ()
        ran = runner.run(
            cases, first_failure=options.first_failure, put_off=put_off, forgeable=used
        )
        self._refused += [each.report.refused for each in ran.values() if not each.passed]
        found = {}
        for case in cases:
            if (test := case.address[0]) in ran:
                scale, spoken = (
                    self.baseline.expected[test].scale,
                    tests[0].public and not loader.secret,
                )
                found[test] = outcomes.outcome(
                    case, ran[test], submission, self.suite, scale, spoken
                )
                found[test] = outcomes.silenced(found[test]) if loader.secret else found[test]
                if runner.forged and test in unaudited and found[test].earned:
                    found[test] = outcomes.unconfirmed(found[test], "; ".join(runner.forged))
            elif not options.first_failure:
                found[test] = Outcome(test, Verdict.TIMED_OUT, _PUT_OFF)
        return found

    def _retried(
        self,
        submission: Submission,
        names: Sequence[str],
        failed: set[str],
        steps: Steps,
        options: Options,
    ) -> dict[str, Run]:
        """Run whole questions again, if their code leans on something broken."""
        groups: dict[StandIns, list[str]] = {}
        for name in names:
            if stand_ins := self._retries.stand_ins(submission, self._questions[name], failed):
                groups.setdefault(stand_ins, []).append(name)
        retries = {}
        for stand_ins, group in groups.items():
            fixed = tuple(name for _, name in stand_ins.borrowed + stand_ins.restored)
            # A statement that hung on what is now fixed gets another chance.
            again = steps.without(submission.steps_needing(fixed, steps.fatal))
            with self.loaded(submission, options, again, stand_ins) as loader:
                runs = self._run(submission, loader, group, structs.replace(options, retry=False))
            for name, run in runs.items():
                own = self._retries.reached(submission, self._questions[name])
                retries[name] = Run(run.outcomes, tuple(n for n in fixed if n in own) or fixed)
        return self._with_root_causes(retries)

    def _with_root_causes(self, retries: Mapping[str, Run]) -> dict[str, Run]:
        """Name what to fix. An answer that was right on its own retry is not to blame."""
        assignment = self.suite.assignment
        owners = {assignment.locate(name)[1]: owner for name, owner in assignment.owners.items()}

        @functools.cache
        def causes(question: str) -> tuple[str, ...]:
            found: list[str] = []
            for name in retries[question].once_fixed:
                innocent = (owner := owners.get(name, "")) in retries and _is_perfect(
                    retries[owner]
                )
                found += causes(owner) if innocent else [name]
            return tuple(dict.fromkeys(found))

        return {name: Run(run.outcomes, causes(name)) for name, run in retries.items()}

    def _earns(self, program: Program, question: Question) -> bool:
        options = structs.replace(BARE, first_failure=True)
        submission = Submission(program, self.suite)
        with self.loaded(submission, options) as loader:
            return _is_perfect(
                self._run(submission, loader, [question.name], options)[question.name]
            )

    def _broken_rule(self, submission: Submission, name: str, run: Run) -> Run | None:
        question, pieces = self._questions[name], submission.pieces
        if not (question.forbid or question.require):
            return None
        from fairmark.assignment.rules import broken_rules

        end = pieces.checks.get(name) if question.variables else None
        modules = submission.modules | {self.suite.assignment.module: pieces.main[:end]}
        trees = {module: [(p.node, p.filename) for p in own] for module, own in modules.items()}
        if not (found := broken_rules(question, self.suite.assignment, trees)):
            return None
        reason = " ".join(rule.sentence for rule in found)
        lines = "\n".join(
            f"{r.place}, line {r.line}\n    {pieces.line(r.place, r.line)}" for r in found
        )
        return Run(tuple(Outcome(o.test, Verdict.BROKE_RULE, reason, lines) for o in run.outcomes))

    def _notes(self, question: Question, submission: Submission) -> tuple[str, ...]:
        names = [self.suite.assignment.locate(name)[1] for name in question.functions]
        pairs = (
            (submission.pieces.definition(n), self.suite.reference.definition(n)) for n in names
        )
        return tuple(note for pair in pairs for note in signatures.differences(*pair))


def _is_perfect(run: Run) -> bool:
    return all(outcome.passed for outcome in run.outcomes)
