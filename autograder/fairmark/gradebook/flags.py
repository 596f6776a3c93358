"""What has changed since a mark by hand was given, in words."""

from collections.abc import Callable, Iterator
from datetime import datetime

from fairmark.gradebook.marks import PENALTY
from fairmark.gradebook.records import Grounds
from fairmark.points import number


def changes(
    question: str, then: Grounds, now: Grounds, same_code: Callable[[str, str], bool]
) -> Iterator[str]:
    if then == now:
        return
    if not same_code(then.code, now.code):
        yield "the code changed"
    if then.text != now.text:
        yield "the written answer changed"
    if then.figures != now.figures:
        yield "the answer's pictures changed"
    if then.documents != now.documents:
        more = len(now.documents) - len(then.documents)
        yield "an attachment " + ("was added" if more > 0 else "is gone" if more else "changed")
    if then.graded != now.graded:
        yield f"it grades {_listed(now.graded)} in place of {_listed(then.graded)}"
    automatic, points = "the tests' mark", "the question's points"
    if question == PENALTY:
        automatic, points = "the policy's penalty", "the possible points"
    for what, before, after in (
        (points, then.points, now.points),
        (automatic, then.automatic, now.automatic),
    ):
        if before != after:
            yield f"{what} went from {number(before, 2) or 'none'} to {number(after, 2) or 'none'}"
    if then.days_late != now.days_late:
        yield f"the work went from {_late(then.days_late)} to {_late(now.days_late)}"
    for what, old, new in (("deadline", then.due, now.due), ("hand-in", then.time, now.time)):
        if _instant(old) != _instant(new):
            yield f"the time of the {what} went from {_moment(old)} to {_moment(new)}"
    if then.rule != now.rule:
        yield f"the grace, penalty and cap went from {_listed(then.rule)} to {_listed(now.rule)}"


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names) or "nothing"


def _late(days: int | None) -> str:
    if days is None:
        return "late by an unknown time"
    return f"{days} day{'s' * (days != 1)} late" if days else "not late"


def _instant(time: datetime | None) -> float | datetime | None:
    """Python takes a time in an hour that repeats as unequal to any in another zone."""
    return time.timestamp() if time and time.tzinfo else time


def _moment(time: datetime | None) -> str:
    return time.isoformat(" ", "minutes") if time else "none"
