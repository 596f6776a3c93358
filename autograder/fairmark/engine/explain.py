"""From how a test ended to its verdict, and to words that name the mistake."""

import tempfile
from collections.abc import Sequence
from pathlib import PurePath
from types import FunctionType
from typing import Any, NamedTuple

import pytest

from fairmark.engine.pieces import Pieces
from fairmark.engine.step import Call, Step
from fairmark.records import Verdict
from fairmark.sandbox.meter import Cause, Stop
from fairmark.sandbox.raised import Raised
from fairmark.testing.compare import Mismatch, brief, first_difference

_VERDICTS = {
    Cause.TIME: Verdict.TIMED_OUT,
    Cause.MEMORY: Verdict.OUT_OF_MEMORY,
    Cause.CRASH: Verdict.CRASHED,
    Cause.VALUE: Verdict.WRONG,
    Cause.MISSING: Verdict.NOT_FOUND,
}


class Comparison(NamedTuple):
    """The operands of the `assert` that failed."""

    operator: str
    left: Any
    right: Any


class Explanation(NamedTuple):
    verdict: Verdict
    reason: str  # Fixed words, safe to show for a hidden test.
    detail: str
    traceback: str = ""


def explain(
    error: BaseException, steps: Sequence[Step], comparison: Comparison | None, pieces: Pieces
) -> Explanation:
    """`steps` are the test's fixtures of wider scope, and then the test."""
    calls = [call for step in steps for call in step.calls]
    if isinstance(error, Stop):
        unfinished = calls and calls[-1].error is not None
        detail = f"{show(calls[-1])} did not finish" if unfinished else ""
        return Explanation(_VERDICTS[error.cause], error.reason, detail)
    if report := next(filter(None, (step.report_of(error) for step in steps)), None):
        if report.name == "NotImplementedError":
            return Explanation(Verdict.RAISED, "it is not written yet", "")
        culprit = next((show(call) for call in calls[::-1] if call.error is error), "your code")
        detail = f"{culprit} raised {report.name[:100]}: {report.text[:500]}".removesuffix(": ")
        return Explanation(Verdict.RAISED, _why_raised(report), detail, _traceback(report, pieces))
    reason = ""
    if calls and calls[-1].result is None and not calls[-1].error and not steps[-1].liberties:
        printed = any(step.printed.strip() for step in steps)
        reason = "it prints its answer and returns None" if printed else "it returns None"
    return Explanation(Verdict.WRONG, reason, _wrong(error, calls, comparison)[:1500])


def _why_raised(report: Raised) -> str:
    if report.name == "TypeError" and not report.frames:
        return "its signature does not fit the call"
    return ""


def _traceback(report: Raised, pieces: Pieces) -> str:
    lines = []
    for frame in dict.fromkeys(report.frames):
        lines.append(f"{frame.filename}, line {frame.line}, in {frame.function}")
        lines.append(f"    {pieces.line(frame.filename, frame.line)}")
    return "\n".join(lines)


def show(call: Call) -> str:
    if call.args is None:
        return call.name
    shown = [*map(_argument, call.args), *(f"{k}={_argument(v)}" for k, v in call.kwargs.items())]
    return f"{call.name}({', '.join(shown)})"


def _argument(value: Any) -> str:
    if type(value) is FunctionType:
        return value.__name__.replace("<lambda>", "<a function>")
    if isinstance(value, str | PurePath) and str(value).startswith(tempfile.gettempdir()):
        return repr(f"…/{PurePath(value).name}")
    text = " ".join(brief(value).split()) if not isinstance(value, str) else brief(value)
    if isinstance(value, dict) and len(text) > 50:
        return "{…}"
    return text if len(text) <= 100 else f"{text[:40]}…{text[-1]}"


def _wrong(error: BaseException, calls: Sequence[Call], comparison: Comparison | None) -> str:
    answered = [call for call in calls if not call.error]
    if isinstance(error, Mismatch):
        message = str(error)
    elif isinstance(error, AssertionError | pytest.fail.Exception):
        lines = [line for line in str(error).strip().splitlines() if not line.startswith(" + ")]
        message = "\n".join(lines[:8])
    else:
        message = f"the test could not use that: {type(error).__name__}: {error}"
    if not answered:
        return message
    if comparison and comparison.operator in ("==", "is") and message.startswith("assert "):
        for found, wanted in (comparison[1:], comparison[:0:-1]):
            if source := _source_of(found, answered):
                return f"{_returned(source)}, {_against(found, wanted)}"
    if isinstance(error, Mismatch) and (source := _source_of(error.actual, answered)):
        same = f"the result is {brief(source.result)},"
        rest = f",{message.removeprefix(same)}" if message.startswith(same) else f"\n{message}"
        return _returned(source) + rest
    if message.startswith("DID NOT RAISE"):
        wanted = message.split()[-1].strip("'>").rpartition(".")[2]
        return f"{_returned(answered[-1])}, expected it to raise {wanted}"
    # The test worked on the results, so any of the latest calls may be to blame.
    if isinstance(error, Mismatch):
        message = message.replace("the result", "the value that the test took from that", 1)
    return "\n".join([*["…"] * (len(answered) > 4), *map(_returned, answered[-4:]), message])


def _source_of(value: object, calls: Sequence[Call]) -> Call | None:
    return next((call for call in calls[::-1] if call.result is value), None)


def _returned(call: Call) -> str:
    return f"{show(call)} {'is' if call.args is None else 'returned'} {brief(call.result)}"


def _against(found: Any, wanted: Any) -> str:
    approximate = type(wanted).__name__.startswith("Approx")
    wanted = wanted.expected if approximate else wanted
    text = f"expected {brief(wanted)}"
    shortened = "..." in brief(found) + text
    if shortened and (difference := first_difference(found, wanted, 1e-6 * approximate)):
        return f"{text}\n{difference}"
    return text
