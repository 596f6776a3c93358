"""All about one student."""

from textwrap import shorten

from flask import Response, redirect, request
from flask.typing import ResponseReturnValue
from msgspec import structs

from fairmark.gradebook import Marks, digest, number, read_points
from fairmark.report.pages import feedback_page
from fairmark.report.staff import evidence, facts
from fairmark.report.student import marked_view, moment
from fairmark.web import work
from fairmark.web.visit import Visit


def student(v: Visit, handle: str) -> str:
    marks = v.student(handle)
    handin = marks.handin
    tests, result = work.result(v, handin)
    known = dict(facts(marks, ()))
    if v.hidden:  # The others hold the names of files.
        known = {name: known[name] for name in ("Handed in", "Due", "Late") if name in known}
    return v.render(
        "student.html",
        marks=marks,
        facts=known,
        tests={test.id: test for test in tests},
        result=result,
        evidence=lambda outcome: evidence(outcome, 50_000),
        answers={name: work.answer(v, handin, name) for name in (*handin.written, "")},
        code=work.listing(work.code(v, handin)) if handin.program else "",
        history=_history(v, marks),
        seen=_stamp(v, marks),
    )


def _stamp(v: Visit, marks: Marks) -> str:
    return digest((marks.handin, marks.questions, v.book.overrides(marks.student)))


def _history(v: Visit, marks: Marks) -> list[tuple[str, str, str]]:
    """When, who and what, newest first."""
    events = []
    for at, handin in v.book.history(marks.student):
        origin = "" if v.hidden else f": {handin.origin}"
        what = f"Recorded attempt {handin.attempt}{origin}" if handin.origin else "No submission"
        events.append((at, "", what))
    for o in v.book.overrides(marks.student):
        what = f"override {number(o.points) or 'withdrawn'}"
        events.append((o.at, o.who, f"{o.question}: {what}. {o.why}"))
    for m in v.book.rubrics.history(marks.student):
        given = [
            *(f"“{shorten(v.room.items[key].text, 50, placeholder='…')}”" for key in m.items),
            m.comment,
        ]
        what = "marking withdrawn" if m.empty else ", ".join(filter(None, given)) or "no credit"
        events.append((m.at, m.who, f"{m.question}: {what}"))
    events.sort(key=lambda event: event[0])
    return [(moment(at), who, what) for at, who, what in reversed(events)]


def override(v: Visit, handle: str) -> ResponseReturnValue:
    form = request.form
    points = None if form["do"] == "withdraw" else read_points(form["points"])
    with v.writing():
        marks = v.student(handle)
        v.expect(_stamp(v, marks), "")
        v.book.override(marks.student, form["question"], points, who=v.who, why=form["why"])
    return redirect(v.link("student", marks.student), 303)


def preview(v: Visit, handle: str) -> Response:
    marks = v.student(handle)
    view = marked_view(v.room.scheme, marks, *work.result(v, marks.handin))
    if v.hidden:
        view = structs.replace(view, student=v.label(marks.student), name="", notes=())
    return Response(feedback_page(view), headers={"Content-Security-Policy": work.NO_SCRIPT})
