"""A student's code, answers and outputs, as HTML that does nothing."""

import re
from functools import lru_cache
from typing import Any

import nh3
from flask import Response, abort
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from fairmark.assignment import Question
from fairmark.gradebook import Handin
from fairmark.records import Figure, Result, Test
from fairmark.report.prose import prose
from fairmark.web.context import Context
from fairmark.web.similarity import source

LONGEST = 60_000  # Characters of code that are highlighted. A longer file is shown plain.
NO_SCRIPT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_TAGS = nh3.ALLOWED_TAGS - {"a", "img", "area", "map"}
_QUOTING = {  # The fields, in and under a result, that can quote a student.
    *("runs", "notes", "outcomes", "detail", "traceback", "printed", "figures", "description"),
    *("place", "message", "code"),
}


class Shown(Struct, frozen=True):
    """An answer, with those of its exhibits that it doesn't place itself."""

    text: Markup
    exhibits: list[Markup]


def code(ctx: Context, handin: Handin) -> str:
    return ctx.unnamed(source(ctx.book.program(handin.program)), handin) if handin.program else ""


def result(ctx: Context, handin: Handin, question: str | None = None) -> tuple[list[Test], Result]:
    tests, found = ctx.book.result(handin.program, question)
    if not (ctx.hidden and handin.program):
        return tests, found
    filename = ctx.book.program(handin.program).filename

    def veiled(record: Any) -> Any:
        if isinstance(record, tuple):
            return tuple(map(veiled, record))
        if isinstance(record, str):
            return ctx.unnamed(record.replace(filename, "submission"), handin)
        fields = _QUOTING & {*record.__struct_fields__}
        return replace(record, **{name: veiled(getattr(record, name)) for name in fields})

    answers = {name: veiled(answer) for name, answer in found.answers.items()}
    return tests, Result(answers, veiled(found.problems))


def answer(ctx: Context, handin: Handin, question: str) -> Shown:
    """With no question: all the exhibits that belong to no answer."""
    text = ctx.book.text(handin.written[question]) if question in handin.written else ""
    pictures, exhibits = {}, []
    for key in dict.fromkeys(handin.exhibits.get(question, ())):
        exhibit, address = ctx.book.exhibit(key), ctx.link("picture", handin.student, exhibit=key)
        if exhibit.kind == "text/html":
            html = Markup(
                nh3.clean(
                    ctx.unnamed(exhibit.data.decode(), handin),
                    tags=_TAGS,
                    attributes={"*": set()},
                )
            )
        elif exhibit.kind == "text/plain":
            uncoloured = re.sub(r"\x1b\[[\d;]*m", "", exhibit.data.decode())
            html = Markup("<pre>{}</pre>").format(ctx.unnamed(uncoloured, handin))
        else:
            html = Markup('<img src="{}" alt="A picture from the submission">').format(address)
            # Jupyter calls every pasted picture image.png, so a name can stand for several.
            pictures[exhibit.name] = "" if exhibit.name in pictures else address
        exhibits.append((address, html))
    rendered = prose(
        ctx.unnamed(text, handin), {name: url for name, url in pictures.items() if name}
    )
    return Shown(rendered, [html for address, html in exhibits if address not in rendered])


def picture(ctx: Context, handle: str, exhibit: str) -> Response:
    keys = ctx.student(handle).handin.exhibits.values()
    if (
        not any(exhibit in own for own in keys)
        or "image/" not in (found := ctx.book.exhibit(exhibit)).kind
    ):
        abort(404, "That picture is not in the submission.")
    # An SVG that is opened in a tab of its own is a page, and would run its scripts.
    return Response(found.data, mimetype=found.kind, headers={"Content-Security-Policy": NO_SCRIPT})


def figures(result: Result) -> list[Figure]:
    """What the code drew under the tests, each once."""
    outcomes = (o for each in result.answers.values() for run in each.runs for o in run.outcomes)
    return list(dict.fromkeys(figure for outcome in outcomes for figure in outcome.figures))[:6]


def definitions(code: str, question: Question) -> str:
    """The last definition of each of the question's functions. The code need not parse."""
    found = []
    for name in question.functions:
        start = rf"^(?:async +)?(?:def|class) +{re.escape(name)}\b"
        found += re.findall(rf"(?m){start}.*(?:\n+(?:[ \t)]|#(?! %%)).*)*", code)[-1:]
    return "\n\n".join(found)


@lru_cache(maxsize=64)
def listing(code: str, marked: tuple[int, ...] = ()) -> Markup:
    if len(code) > LONGEST:
        return Markup("<pre>{}</pre>").format(code)
    formatter = HtmlFormatter(linenos="inline", hl_lines=marked, linespans="line", cssclass="code")
    return Markup(highlight(code, PythonLexer(stripnl=False), formatter))
