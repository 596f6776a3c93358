"""A student's pages."""

from flask import Blueprint, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from fairmark.errors import FairmarkError
from fairmark.gradebook import Marks
from fairmark.report.marked import feedback_of
from fairmark.term import appeals, handouts
from fairmark.term.links import STAFF, STUDENT
from fairmark.term.standing import Standing
from fairmark.term.uploads import feedback_on
from fairmark.web.course import attempts
from fairmark.web.course.visit import NOT_FOUND, Visit, with_visit

pages = Blueprint("student", __name__)
BEING_GRADED = "Your work is still being graded. Your marks will be here when that is done."


def own_standing(v: Visit, name: str) -> Standing:
    """Every page about an assignment starts here."""
    student = v.require(STUDENT)
    return v.standing(v.homework(name), student)


def own_standings(v: Visit) -> list[Standing]:
    student = v.require(STUDENT)
    opened = (one for one in v.course.assignments.values() if one.has_opened(v.now))
    return [v.standing(homework, student) for homework in opened]


def _published_marks(v: Visit, standing: Standing) -> Marks | None:
    """The only way from a student's page to a mark."""
    if not (standing.sees_marks(v.now) and standing.entered):
        return None
    marks = v.book(standing.homework).marks_of(standing.student)
    return None if marks.total is None else marks


def _required_marks(v: Visit, standing: Standing) -> Marks:
    why = BEING_GRADED if standing.sees_marks(v.now) else "Your marks are not published yet."
    return _published_marks(v, standing) or abort(404, why)


@pages.get("/")
@with_visit
def home(v: Visit) -> ResponseReturnValue:
    if v.holder and v.holder.role == STAFF:
        return redirect(url_for("staff.home"), 303)
    everything = own_standings(v)
    late = sum(one.lateness.days or 0 for one in everything if not one.excused)
    # What is due next comes first, and then the past, newest first.
    past = [one for one in everything if one.is_due(v.now) or not one.may_hand_in(v.now)]
    everything = [one for one in everything if one not in past] + past[::-1]
    rows = [(one, attempts.what_counts(v, one), _published_marks(v, one)) for one in everything]
    return v.render("home.html", rows=rows, slip_days=max(0, v.course.slip_days - late))


@pages.get("/assignments/<name>")
@with_visit
def assignment(v: Visit, name: str) -> str:
    standing = own_standing(v, name)
    if standing.may_hand_in(v.now):
        v.site.warm_up(standing.homework)
    return v.render(
        "assignment.html",
        standing=standing,
        counts=attempts.what_counts(v, standing),
        closed=attempts.closed(v, standing),
        marks=_published_marks(v, standing),
        being_graded=BEING_GRADED,
        has_handout=handouts.has_handout(standing.homework),
    )


@pages.get("/assignments/<name>/handout")
@with_visit
def handout(v: Visit, name: str) -> Response:
    homework = own_standing(v, name).homework
    if not handouts.has_handout(homework):
        abort(404, NOT_FOUND)
    return attempts.attachment(*handouts.handout(v.db, homework))


@pages.post("/assignments/<name>/attempts")
@with_visit
def hand_in(v: Visit, name: str) -> ResponseReturnValue:
    standing = own_standing(v, name)
    standing, upload = attempts.hand_in(v, standing, "add" in request.form)
    return redirect(url_for(".attempt", name=name, number=standing.number(upload)), 303)


@pages.get("/assignments/<name>/attempts/<int:number>")
@with_visit
def attempt(v: Visit, name: str, number: int) -> str:
    standing = own_standing(v, name)
    upload = attempts.attempt(standing, number)
    return v.render(
        "attempt.html",
        standing=standing,
        upload=upload,
        verdict=attempts.verdict(v, standing, upload),
        counts=attempts.what_counts(v, standing),
        receipt=attempts.receipt(v, standing, upload),
        feedback=feedback_on(v.db, upload),
        wait=attempts.patience(v),
    )


@pages.get("/assignments/<name>/attempts/<int:number>/files/<int:index>")
@with_visit
def file(v: Visit, name: str, number: int, index: int) -> Response:
    return attempts.download(v, attempts.attempt(own_standing(v, name), number), index)


@pages.get("/assignments/<name>/marks")
@with_visit
def marks(v: Visit, name: str) -> str:
    standing = own_standing(v, name)
    view = feedback_of(v.book(standing.homework), _required_marks(v, standing))
    asked = appeals.appeals(v.db, name, standing.student)
    return v.render(
        "marks.html", standing=standing, view=view, appeals=asked, longest=appeals.LONGEST
    )


@pages.post("/assignments/<name>/requests")
@with_visit
def ask(v: Visit, name: str) -> ResponseReturnValue:
    own = _required_marks(v, own_standing(v, name))
    question, text = request.form["question"], appeals.checked(request.form["text"], "your reason")
    if question not in own.questions:
        raise FairmarkError("Choose one of the assignment's questions.")
    points = own.questions[question].points
    appeals.ask(v.db, appeals.Appeal(name, own.student, question, text, v.now, points))
    return redirect(url_for(".marks", name=name, _anchor="requests"), 303)
