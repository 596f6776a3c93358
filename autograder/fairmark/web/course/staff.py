"""Staff's pages about the course. Marking itself is the marking app's."""

from collections import Counter
from typing import Any

from flask import Blueprint, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from fairmark.formats.lms.grades import unfinished_marks
from fairmark.gradebook import read_points
from fairmark.records import Result
from fairmark.report.class_view import ClassView
from fairmark.term import appeals, gradebooks
from fairmark.term.course import Homework
from fairmark.term.links import STAFF
from fairmark.term.marks import term_csv, term_marks
from fairmark.term.standing import Standing, is_published, publish, standings
from fairmark.term.uploads import Upload
from fairmark.web.blueprint import handle
from fairmark.web.course import attempts
from fairmark.web.course.visit import NOT_FOUND, Visit, visit, with_visit

pages = Blueprint("staff", __name__, url_prefix="/staff")
PAGE = 100  # Students.


@pages.before_request
def admit() -> None:
    visit().require(STAFF)


def _state(standing: Standing) -> str:
    if standing.excused:
        return "excused"
    if standing.counting is None:
        return "nothing handed in"
    if isinstance(standing.counting, Upload) and standing.counting.fault:
        return "can't be graded"
    return "late" if standing.lateness.late else "handed in"


def _class(v: Visit, homework: Homework) -> dict[str, Any]:
    book = v.book(homework)
    everyone = standings(v.db, book, homework, v.course.people)
    marks = {each.student: each for each in book.marks()}
    behind = {id for id, standing in everyone.items() if not standing.entered}
    return {
        "homework": homework,
        "standings": everyone,
        "marks": marks,
        "states": Counter(map(_state, everyone.values())),
        "unfinished": len(behind | unfinished_marks([*marks.values()]).keys()),
        "published": is_published(v.db, homework),
        "asked": sum(not one.reply for one in appeals.appeals(v.db, homework.name)),
    }


@pages.get("/")
@with_visit
def home(v: Visit) -> str:
    rows = [_class(v, homework) for homework in v.course.assignments.values()]
    jobs = v.site.jobs
    return v.render(
        "staff.html", rows=rows, queued=max(map(jobs.length, (jobs.feedback, jobs.marks)))
    )


@pages.post("/reload")
@with_visit
def reload(v: Visit) -> ResponseReturnValue:
    v.site.reload()
    return redirect(url_for(".home"), 303)


@pages.get("/term.csv")
@with_visit
def grades(v: Visit) -> Response:
    v.site.spend_slip_days()
    return attempts.attachment("term.csv", term_csv(v.course, term_marks(v.course, v.now)).encode())


@pages.get("/assignments/<name>")
@with_visit
def assignment(v: Visit, name: str) -> str:
    facts = _class(v, homework := v.homework(name))
    figures = ClassView(v.book(homework).scheme, ())
    for marks in facts["marks"].values():
        figures.add(marks, (), Result())
    only, words = request.args.get("only"), request.args.get("q", "").casefold().split()
    rows = [
        (standing, _state(standing))
        for student, standing in facts["standings"].items()
        if only in (None, "", _state(standing))
        and all(word in f"{student} {v.name(student)}".casefold() for word in words)
    ]
    start = max(0, request.args.get("start", 0, int))
    paging = {"rows": rows[start : start + PAGE], "start": start, "size": PAGE, "count": len(rows)}
    return v.render("class.html", **facts, **paging, figures=figures, handle=handle)


@pages.post("/assignments/<name>/publication")
@with_visit
def publication(v: Visit, name: str) -> ResponseReturnValue:
    homework = v.homework(name)
    v.site.spend_slip_days()
    publish(v.db, homework, request.form["do"] == "publish", v.require(STAFF), v.now)
    return redirect(url_for(".assignment", name=name), 303)


def _standing(v: Visit, name: str, key: str) -> Standing:
    student = next((student for student in v.course.people if handle(student) == key), None)
    return v.standing(v.homework(name), student or abort(404, NOT_FOUND))


@pages.get("/assignments/<name>/students/<key>")
@with_visit
def student(v: Visit, name: str, key: str) -> str:
    standing = _standing(v, name, key)
    receipts = [(upload, attempts.receipt(v, standing, upload)) for upload in standing.uploads]
    return v.render(
        "enrolled.html", standing=standing, state=_state(standing), receipts=receipts, key=key
    )


@pages.get("/assignments/<name>/students/<key>/<int:number>/<int:index>")
@with_visit
def file(v: Visit, name: str, key: str, number: int, index: int) -> Response:
    return attempts.download(v, attempts.attempt(_standing(v, name, key), number), index)


@pages.post("/assignments/<name>/students/<key>")
@with_visit
def allow(v: Visit, name: str, key: str) -> ResponseReturnValue:
    """An extension or an excusal, given or taken back."""
    standing, action = _standing(v, name, key), request.form["do"]
    homework, student = standing.homework, standing.student
    if action in ("excuse", "count"):
        gradebooks.excuse(homework, student, v.require(STAFF), action == "excuse")
    else:
        until = request.form["until"].strip() if action == "extend" else ""
        for member in homework.team(student) if "team" in request.form else [student]:
            gradebooks.extend(homework, member, until)
    v.site.changed(homework)
    v.site.spend_slip_days()
    if not v.standing(homework, student).entered:  # Another attempt may be the last on time now.
        v.site.queue_marks(homework, student)
    return redirect(url_for(".student", name=name, key=key), 303)


@pages.get("/requests")
@with_visit
def requests(v: Visit) -> str:
    asked = [one for name in v.course.assignments for one in appeals.appeals(v.db, name)]
    asked.sort(key=lambda one: one.id)
    waiting = [one for one in asked if not one.reply]
    books = {name: v.book(homework) for name, homework in v.course.assignments.items()}
    shown = [(one, books[one.assignment].marks([one.student])) for one in waiting[:PAGE]]
    return v.render(
        "requests.html",
        waiting=[
            (one, marks[0].questions.get(one.question) if marks else None) for one, marks in shown
        ],
        count=len(waiting),
        settled=[one for one in reversed(asked) if one.reply][:PAGE],
        possible={
            (n, q.name): q.points for n, book in books.items() for q in book.scheme.questions
        },
        handle=handle,
        longest=appeals.LONGEST,
    )


@pages.post("/assignments/<name>/requests/<int:id>")
@with_visit
def reply(v: Visit, name: str, id: int) -> ResponseReturnValue:
    homework = v.homework(name)
    appeal = next((one for one in appeals.appeals(v.db, name) if one.id == id), None)
    text, typed = (
        appeals.checked(request.form["text"], "your reply"),
        request.form["points"].strip(),
    )
    answer = appeals.Reply(text, v.require(STAFF), v.now, read_points(typed) if typed else None)
    appeals.settle(v.db, v.book(homework), appeal or abort(404, NOT_FOUND), answer)
    v.site.changed(homework)
    return redirect(url_for(".requests"), 303)
