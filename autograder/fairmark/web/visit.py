"""What every page starts from."""

import getpass
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import unquote

from flask import abort, request, url_for
from flask.typing import ResponseReturnValue
from jinja2 import Environment
from msgspec import Struct

from fairmark.gradebook import Gradebook, Handin, Marks, open_gradebook
from fairmark.report import inert, one_line
from fairmark.web.anonymity import unnamed
from fairmark.web.classroom import Classroom
from fairmark.web.publishing import Publisher
from fairmark.web.similarity import Search

Row = TypeVar("Row")
View = Callable[..., ResponseReturnValue]


class Site(Struct, frozen=True):
    """What lasts from one request to the next."""

    room: Classroom
    publisher: Publisher
    search: Search
    templates: Environment


class Visit:
    def __init__(self, site: Site, book: Gradebook) -> None:
        self.site, self.room, self.book = site, site.room, book
        self.hidden = request.cookies.get("fairmark-hidden") == "1"
        self.seat = request.cookies.get("fairmark-seat", "")
        self.who = unquote(request.cookies.get("fairmark-marker", "")).strip()[:80]
        self.who = self.who or getpass.getuser()

    def student(self, handle: str) -> Marks:
        if handle not in self.room.students:
            abort(404, "That student is not in the gradebook.")
        return self.room.marks[self.room.students[handle]]

    def label(self, student: str) -> str:
        if self.hidden:
            return f"Student {self.room.handles[student][:6]}"
        return one_line(self.room.marks[student].handin.name or student)

    def veil(self, text: str, handin: Handin) -> str:
        """All text that a student's work holds or produced must pass through here."""
        return unnamed(text, handin, self.room.vocabulary) if self.hidden else text

    def link(self, endpoint: str, student: str, **more: Any) -> str:
        return url_for(endpoint, handle=self.room.handles[student], **more)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Inside, the classroom is up to date and stays so: nobody else can write."""
        with self.book.transaction(write=True):
            self.room.refresh(self.book)
            yield
        self.site.publisher.soon()
        self.room.refresh(self.book)

    def expect(self, stamp: str, by: str) -> None:
        """Refuse a change to something that is no longer as the marker saw it."""
        if request.form["seen"] != stamp:
            cause = f"{by} changed this" if by else "This changed"
            abort(409, f"Not saved. {cause} after you opened it. Here it is as it stands now.")

    def render(self, template: str, **values: Any) -> str:
        page = self.site.templates.get_template(template)
        return inert(page.render(v=self, room=self.room, scheme=self.room.scheme, **values))


def page(site: Site, view: View) -> View:
    """Give a view its `Visit`."""

    @wraps(view)
    def visited(**parts: str) -> ResponseReturnValue:
        with site.room.lock, open_gradebook(site.publisher.folder) as book:
            site.room.refresh(book)
            return view(Visit(site, book), **parts)

    return visited


def paged(rows: Sequence[Row], size: int) -> dict[str, Any]:
    """The part of a list that the address asks for, for the template's `pager`."""
    start = min(max(request.args.get("start", 0, int), 0), max(len(rows) - 1, 0))
    return {"rows": rows[start : start + size], "start": start, "size": size, "count": len(rows)}
