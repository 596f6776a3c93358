"""From a link to a cookie, and out again."""

from datetime import timedelta

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from fairmark.student.submit import ENTRANCE
from fairmark.term.links import end_session, start_session
from fairmark.web.course.visit import BAD_LINK, Visit, with_visit

pages = Blueprint("entrance", __name__)
REMEMBERED = timedelta(days=180)


@pages.get(ENTRANCE)
@with_visit
def form(v: Visit) -> str:
    """Its script posts the link's fragment. Without scripts, the link is pasted."""
    return v.render("enter.html", message="")


@pages.post(ENTRANCE)
@with_visit
def enter(v: Visit) -> ResponseReturnValue:
    token = request.form["link"].rpartition("#")[2].strip()
    response = redirect(url_for("student.home"), 303)
    session = start_session(v.db, token) or abort(401, BAD_LINK)
    response.set_cookie(
        v.cookie, session, REMEMBERED, secure=request.is_secure, httponly=True, samesite="Lax"
    )
    return response


@pages.post("/leave")
@with_visit
def leave(v: Visit) -> ResponseReturnValue:
    if v.holder:
        end_session(v.db, request.cookies[v.cookie])
    response = redirect(url_for(".form"), 303)
    response.delete_cookie(v.cookie, secure=request.is_secure)
    return response
