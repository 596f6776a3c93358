"""Handing in and its receipt, which are the same from a browser and from `fairmark submit`."""

import io

from flask import Response, abort, request, send_file
from msgspec import Struct

from fairmark.errors import FairmarkError
from fairmark.report.words import counted
from fairmark.term import uploads
from fairmark.term.receiving import receive
from fairmark.term.standing import Standing, standings
from fairmark.term.uploads import Upload
from fairmark.web.course.visit import NOT_FOUND, Visit


class Verdict(Struct, frozen=True):
    """What a student most needs to know, in a sentence."""

    tone: str  # full, part, none or open, as the pages colour them.
    text: str


def hand_in(v: Visit, standing: Standing, add: bool) -> tuple[Standing, Upload]:
    homework, student = standing.homework, standing.student
    if not standing.may_hand_in(v.now):
        abort(409, f"{closed(v, standing)} {what_counts(v, standing).text}")
    files: dict[str, bytes] = {}
    for file in request.files.getlist("files"):
        content = file.read()
        if file.filename and files.setdefault(file.filename, content) != content:
            raise FairmarkError(f"Two of the files are called {file.filename[:200]}. Rename one.")
    base = standing.counting if add and isinstance(standing.counting, Upload) else None
    team = standings(v.db, v.book(homework), homework, homework.team(student))
    members = [member for member, own in team.items() if own.may_hand_in(v.now)]
    wanted, code = v.site.sources[homework.name].wanted, v.site.handed_out[homework.name]
    upload = receive(v.db, standing, members, files, base, v.now, wanted, v.course.limits, code)
    v.site.received(upload)
    return v.standing(homework, student), upload


def closed(v: Visit, standing: Standing) -> str:
    if standing.sees_marks(v.now) or not standing.closes:
        return "Marks are published, so hand-in has closed."
    return f"Hand-in closed at {v.when(standing.closes)}."


def attempt(standing: Standing, number: int) -> Upload:
    """Attempts are numbered for each student, so no address names somebody else's."""
    if not 1 <= number <= len(standing.uploads):
        abort(404, NOT_FOUND)
    return standing.uploads[number - 1]


def download(v: Visit, upload: Upload, index: int) -> Response:
    """Never shown in the page, whatever it holds."""
    if index >= len(upload.files):
        abort(404, NOT_FOUND)
    file = upload.files[index]
    return attachment(file.name.rpartition("/")[2], uploads.contents(v.db, [file])[file.name])


def attachment(name: str, content: bytes) -> Response:
    response = send_file(io.BytesIO(content), "application/octet-stream", True, name)
    response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
    response.headers["Cache-Control"] = "no-store"
    return response


def punctuality(standing: Standing) -> str:
    """Of the attempt that counts."""
    late = standing.lateness
    if not late.days:
        return "on time" if late.time else "late" if late.late else ""
    slip = f", using {counted(standing.slip_days, 'slip day')}" if standing.slip_days else ""
    return f"{counted(late.days, 'day')} late{slip}"


def what_counts(v: Visit, standing: Standing) -> Verdict:
    counting = standing.counting
    if standing.excused:
        return Verdict("open", "You are excused from this assignment.")
    if counting is None or (isinstance(counting, Upload) and counting.fault):
        nothing = (
            "Nothing that can be graded is handed in." if counting else "Nothing is handed in."
        )
        return Verdict("none" if counting or standing.is_due(v.now) else "open", nothing)
    if isinstance(counting, Upload):
        text = f"Attempt {standing.number(counting)} counts: {v.when(counting.time)}"
    else:
        text = "The work that staff entered for you counts"
    text = ", ".join(filter(None, (text, punctuality(standing))))
    return Verdict("part" if standing.lateness.late else "full", text + ".")


def verdict(v: Visit, standing: Standing, upload: Upload) -> Verdict:
    """On one attempt."""
    head = f"Attempt {standing.number(upload)} was received"
    if upload.fault:
        return Verdict("none", f"{head}, but it can't be graded.")
    if upload != standing.counting:
        return Verdict("open", f"{head}, and is not the one that counts.")
    return Verdict(what_counts(v, standing).tone, f"{head}, and it counts.")


def receipt(v: Visit, standing: Standing, upload: Upload) -> dict[str, str]:
    days = standing.lateness_at(upload.time).days
    timely = f"{counted(days, 'day')} late" if days else "on time"
    timely = punctuality(standing) if upload == standing.counting else timely
    lines = {
        "Time": f"{v.when(upload.time, seconds=True)}, {timely}",
        "From": v.name(upload.sender),
    }
    if len(upload.members) > 1:
        lines["For"] = ", ".join(map(v.name, upload.members))
    earlier = [str(n) for n, one in enumerate(standing.uploads, 1) if one.id in upload.leans_on]
    if upload.leans_on:
        lines["Also"] = (
            f"What it lacks is taken from attempt {' and '.join(earlier) or 'before it'}."
        )
    for label, found in (("Written answers found", True), ("No written answer to", False)):
        names = [name for name, there in upload.answers.items() if there is found]
        if names and (found or not upload.fault):
            lines[label] = ", ".join(names)
    return lines


def patience(v: Visit) -> float:
    """Seconds to wait before asking for feedback again. A long queue is not asked to look often."""
    return min(0.02 * max(1, v.site.jobs.length(v.site.jobs.feedback)) ** 1.5, 15)
