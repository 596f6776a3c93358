"""All about one student."""

from textwrap import shorten

from flask import Response, redirect, request
from flask.typing import ResponseReturnValue
from msgspec import structs

from fairmark.gradebook import Marks, digest, number, read_points
from fairmark.report.pages import feedback_page
from fairmark.report.staff import evidence, facts
from fairmark.report.student import marked_view, moment
from fairmark.web import submission
from fairmark.web.context import Context


def student(ctx: Context, handle: str) -> str:
    marks = ctx.student(handle)
    handin = marks.handin
    tests, result = submission.result(ctx, handin)
    known = dict(facts(marks, ()))
    if ctx.hidden:  # The others hold the names of files.
        known = {name: known[name] for name in ("Handed in", "Due", "Late") if name in known}
    return ctx.render(
        "student.html",
        marks=marks,
        facts=known,
        tests={test.id: test for test in tests},
        result=result,
        evidence=lambda outcome: evidence(outcome, 50_000),
        answers={name: submission.answer(ctx, handin, name) for name in (*handin.written, "")},
        code=submission.listing(submission.code(ctx, handin)) if handin.program else "",
        history=_history(ctx, marks),
        seen=_stamp(ctx, marks),
    )


def _stamp(ctx: Context, marks: Marks) -> str:
    return digest((marks.handin, marks.questions, ctx.book.overrides(marks.student)))


def _history(ctx: Context, marks: Marks) -> list[tuple[str, str, str]]:
    """When, who and what, newest first."""
    events = []
    for at, handin in ctx.book.history(marks.student):
        origin = "" if ctx.hidden else f": {handin.origin}"
        what = f"Recorded attempt {handin.attempt}{origin}" if handin.origin else "No submission"
        events.append((at, "", what))
    for o in ctx.book.overrides(marks.student):
        what = f"override {number(o.points) or 'withdrawn'}"
        events.append((o.at, o.who, f"{o.question}: {what}. {o.why}"))
    for m in ctx.book.rubrics.history(marks.student):
        given = [
            *(f"“{shorten(ctx.cache.items[key].text, 50, placeholder='…')}”" for key in m.items),
            m.comment,
        ]
        what = "marking withdrawn" if m.empty else ", ".join(filter(None, given)) or "no credit"
        events.append((m.at, m.who, f"{m.question}: {what}"))
    events.sort(key=lambda event: event[0])
    return [(moment(at), who, what) for at, who, what in reversed(events)]


def override(ctx: Context, handle: str) -> ResponseReturnValue:
    form = request.form
    points = None if form["do"] == "withdraw" else read_points(form["points"])
    with ctx.writing():
        marks = ctx.student(handle)
        ctx.expect(_stamp(ctx, marks), "")
        ctx.book.override(marks.student, form["question"], points, who=ctx.who, why=form["why"])
    return redirect(ctx.link("student", marks.student), 303)


def preview(ctx: Context, handle: str) -> Response:
    marks = ctx.student(handle)
    view = marked_view(ctx.cache.scheme, marks, *submission.result(ctx, marks.handin))
    if ctx.hidden:
        view = structs.replace(view, student=ctx.label(marks.student), name="", notes=())
    return Response(feedback_page(view), headers={"Content-Security-Policy": submission.NO_SCRIPT})
