"""What only staff may see: the class as a whole, and every test of every student in full."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from fairmark.gradebook import InputFile, Marks, Override, Scheme, Status, number
from fairmark.records import Answer, Outcome, Result, Test, best_run
from fairmark.report.student import moment
from fairmark.report.tally import Tally

LONGEST = 2000  # Characters of one text on the page. The gradebook has the rest.


class Finding(Struct, frozen=True):
    """Something that several students may have in common."""

    kind: str  # "attention", "test", "mistake", "answer" or "package"
    question: str
    title: str
    detail: str = ""


class StaffView(Tally):
    """Takes the class one student at a time, so that its results are never all in memory."""

    def __init__(self, scheme: Scheme, files: list[InputFile], overrides: list[Override]) -> None:
        super().__init__(scheme)
        self.files = files
        self.marks: list[Marks] = []
        self.findings: dict[Finding, list[int]] = defaultdict(list)  # To places in `marks`.
        self.texts: dict[str, int] = {}  # Each once: most failures are shared by many.
        self.details: list[list[int]] = []  # By student: a heading, its text, a heading, ...
        self._examples: dict[tuple[str, ...], Finding] = {}
        self._overrides: dict[str, list[Override]] = defaultdict(list)
        for override in overrides:
            self._overrides[override.student].append(override)

    def add(self, marks: Marks, tests: Sequence[Test], result: Result) -> None:
        for finding in {*attention(marks), *self._findings(tests, result)}:
            self.findings[finding].append(len(self.marks))
        self.marks.append(marks)
        self.count(marks)
        parts = (*facts(marks, self._overrides[marks.student]), *_failures(tests, result))
        texts = self.texts
        self.details.append([texts.setdefault(text, len(texts)) for p in parts for text in p])

    def _findings(self, tests: Sequence[Test], result: Result) -> Iterator[Finding]:
        yield from (Finding("package", "", p.package) for p in result.problems if p.package)
        titles = {test.id: test.title for test in tests}
        for question, answer in result.answers.items():
            if not (failed := failed_tests(answer, tests)):
                continue
            for id in (outcome.test for outcome in failed):  # Its cases count as one test.
                yield Finding("test", question, titles[id], id.partition("[")[0])
            yield from (Finding("mistake", question, h.mistake, h.text) for h in answer.hints)
            if not answer.hints:
                first = failed[0]
                example = Finding("answer", question, first.verdict.value, evidence(first))
                yield self._examples.setdefault(behaviour(failed), example)

    def ranked(self, kind: str) -> list[tuple[Finding, list[int]]]:
        found = [item for item in self.findings.items() if item[0].kind == kind]
        return sorted(found, key=lambda item: (-len(item[1]), item[0].title, item[0].detail))


def failed_tests(answer: Answer, tests: Sequence[Test]) -> list[Outcome]:
    """Those of the run that counts."""
    run = best_run(answer, tests) if len(answer.runs) > 1 else answer.runs[0]
    return [outcome for outcome in run.outcomes if not outcome.passed]


def behaviour(failed: Iterable[Outcome]) -> tuple[str, ...]:
    """Equal for runs that failed the same tests with the same values."""
    return tuple(f"{o.test} {o.verdict} {o.earned} {o.behaviour}" for o in failed)


def attention(marks: Marks) -> Iterator[Finding]:
    recheck = marks.flags
    conditions = {
        "not graded, through our failure": marks.status is Status.ERROR,
        "with marks from before the last change": marks.stale and marks.total is not None,
        "with a submission that can't be read": marks.handin.unreadable,
        "with no submission": not marks.handin.origin,
        "not on the roster": marks.handin.unmatched,
        "with a mark by hand that needs another look": recheck,
        "with no time of hand-in, awaiting an override of late_penalty (or --penalty 0)": (
            marks.lateness.undecided
        ),
        "late": marks.lateness.late,
    }
    return (Finding("attention", "", text) for text, holds in conditions.items() if holds)


def facts(marks: Marks, overrides: Iterable[Override]) -> Iterator[tuple[str, str]]:
    handin, late = marks.handin, marks.lateness
    attempts = [
        f"{place}. {origin}" + (" (counts)" if place == handin.attempt else "")
        for place, origin in enumerate(handin.attempts, 1)
    ]
    penalty = f"{late.days} × 24 h begun; {number(marks.raw)} less {number(marks.penalty)}"
    found = {
        "Cause": [marks.cause],
        "Submission": [*(attempts if len(attempts) > 1 else [handin.origin]), *handin.notes],
        "Group": handin.members,
        "Handed in": [moment(late.time)],
        "Due": [moment(late.due)],
        "Late": [penalty if late.days else "The LMS says so." if late.late else ""],
        "Overrides": [
            f"{moment(o.at)}, {o.who}: {o.question} {number(o.points) or 'withdrawn'}. {o.why}"
            for o in overrides
        ],
    }
    return ((name, text) for name, lines in found.items() if (text := "\n".join(lines).strip()))


def _failures(tests: Sequence[Test], result: Result) -> Iterator[tuple[str, str]]:
    for problem in result.problems:
        yield f"Skipped: {problem.place}", f"{problem.message}\n{problem.code}".strip()
    hidden = {test.id: "" if test.public else ", hidden" for test in tests}
    for question, answer in result.answers.items():
        advice = [*(f"{hint.mistake}: {hint.text}" for hint in answer.hints), *answer.notes]
        if advice:
            yield question, "\n".join(advice)
        for run in answer.runs:
            label = question
            if run.once_fixed:
                label += f", with a correct {' and '.join(run.once_fixed)}"
                yield label, f"{sum(o.passed for o in run.outcomes)} of {len(run.outcomes)} pass"
            for o in run.outcomes:
                if not o.passed:
                    yield f"✗ {label}: {o.test} ({o.verdict}{hidden[o.test]})", evidence(o)


def evidence(outcome: Outcome, longest: int = LONGEST) -> str:
    printed = outcome.printed and f"Printed:\n{outcome.printed}"
    reason = "" if outcome.reason in outcome.detail else outcome.reason
    parts = (outcome.detail, reason, outcome.traceback, printed)
    return "\n".join(p[:longest].rstrip() + "…" * (len(p) > longest) for p in parts if p)
