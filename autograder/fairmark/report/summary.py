"""What `grade` shows in the terminal while it works, and when it has finished."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from fairmark.gradebook import Move, number
from fairmark.report.inert import one_line
from fairmark.report.staff import StaffView

Item = TypeVar("Item")
NAMED = 5  # Students named on one line.


def with_progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    if not (total and sys.stderr.isatty()):
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, "Grading", total, console=Console(stderr=True), transient=True)


def summary_text(
    view: StaffView, folder: Path, ran: int, moves: Sequence[Move], notices: Sequence[str] = ()
) -> str:
    lines = *_lines(view, folder, ran, moves), *(f"! {notice}" for notice in notices)
    return "\n".join(map(one_line, lines))


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _lines(view: StaffView, folder: Path, ran: int, moves: Sequence[Move]) -> Iterator[str]:
    if moves:  # First, so that a long list doesn't scroll the summary away.
        yield f"Marks moved for {_count(len(moves), 'student')}:"
        for move in moves:
            before, after = (number(total, 2) or "no mark" for total in (move.before, move.after))
            yield f"  {move.student}: {before} → {after} ({'; '.join(move.why)})"
        yield ""

    statuses = ", ".join(f"{count:,} {status}" for status, count in view.statuses.items())
    yield f"{view.scheme.title}: {_count(len(view.marks), 'student')} ({statuses})"
    yield f"  Ran {_count(ran, 'submission')}." if ran else "  No student code needed to run."
    if averages := view.averages():
        figures = ", ".join(f"{name} {value}" for name, value in averages.items())
        yield f"  Out of {number(view.scheme.possible)}: {figures}."
    for label, kind in (("Hardest test", "test"), ("Commonest mistake", "mistake")):
        for found, who in view.ranked(kind)[:1]:
            yield f"  {label}: {found.question}, {found.title} ({_count(len(who), 'student')})."
    if packages := view.ranked("package")[:NAMED]:
        refused = (f"{found.title} ({_count(len(who), 'student')})" for found, who in packages)
        yield f"  Refused packages: {', '.join(refused)}."

    if warnings := [f"! {warning}" for warning in _warnings(view)]:
        yield from ("", *warnings)
    yield ""
    yield f"Marks:    {folder / 'grades.csv'}"
    yield f"Overview: {folder / 'index.html'} (staff only)"
    yield f"Feedback: {folder / '<student>' / 'feedback.html'}"


def _warnings(view: StaffView) -> Iterator[str]:
    for found, who in view.ranked("attention"):
        names = ", ".join(view.marks[place].student for place in who[:NAMED])
        yield f"{_count(len(who), 'student')} {found.title}: {names}{', …' * (len(who) > NAMED)}"
    causes = Counter(marks.cause.splitlines()[-1] for marks in view.marks if marks.stale)
    yield from (f"Cause, for {count:,}: {cause}" for cause, count in causes.most_common(NAMED))
    if strays := [file.origin for file in view.files if not file.student]:
        yield f"{_count(len(strays), 'file')} of no student, such as {strays[0]}"
    yield from view.scheme.confinement.gaps
    yield from view.scheme.caveats
