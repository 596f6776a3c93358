"""The pages' addresses, and the guards in front of them."""

import secrets
from functools import partial
from pathlib import Path

from flask import Flask, Response, abort, request, send_from_directory, url_for
from werkzeug.exceptions import HTTPException

from fairmark.errors import FairmarkError
from fairmark.gradebook import open_gradebook
from fairmark.report import inert
from fairmark.report.pages import environment
from fairmark.report.student import moment
from fairmark.web import marking, overview, pairs, student, work
from fairmark.web.classroom import Classroom
from fairmark.web.publishing import Publisher
from fairmark.web.similarity import Search
from fairmark.web.visit import Site, View, page

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
PAGES: dict[str, View] = {
    "/": overview.overview,
    "/grades.csv": overview.grades,
    "/answers/<path:name>": marking.answers,
    "/next/<path:name>": marking.onward,
    "/mark/<handle>/<path:name>": marking.pile,
    "/student/<handle>": student.student,
    "/preview/<handle>": student.preview,
    "/picture/<handle>/<key>": work.picture,
    "/similar": pairs.similar,
    "/similar/<handle>/<other>": pairs.pair,
}
ACTIONS: dict[str, View] = {
    "/mark/<handle>/<path:name>": marking.act,
    "/student/<handle>": student.override,
}


def create_app(folder: Path, token: str) -> Flask:
    """Every address begins with the token. In a cookie, it would go to every other local port."""
    site = Site(Classroom(), Publisher(folder), Search(folder), environment("fairmark.web"))
    site.templates.globals.update(url_for=url_for, request=request, moment=moment)
    with open_gradebook(folder) as book:
        site.room.refresh(book)
        for question in site.room.scheme.questions:
            site.room.groups(book, question)

    app = Flask(__name__, static_folder=None)
    app.extensions["fairmark"] = site
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**21)
    app.config.update(MAX_FORM_MEMORY_SIZE=2**21)
    for method, views in (("GET", PAGES), ("POST", ACTIONS)):
        for rule, view in views.items():
            app.add_url_rule(f"/{token}{rule}", view_func=page(site, view), methods=[method])
    script = partial(send_from_directory, "templates", "keys.js", mimetype="text/javascript")
    app.add_url_rule(f"/{token}/keys.js", "script", script)

    @app.before_request
    def guard() -> None:
        origin = request.host_url.rstrip("/")  # This refuses a host that is not trusted.
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `fairmark review` printed.")
        reading = request.method in ("GET", "HEAD")
        if request.headers.get("Origin", origin if reading else "") != origin:
            abort(403, "This request came from another site.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        return response

    @app.errorhandler(FairmarkError)
    @app.errorhandler(HTTPException)
    def refuse(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(inert(error.description or ""), error.code, mimetype="text/plain")
        return Response(inert(str(error)), 400, mimetype="text/plain")

    return app
