"""The class at a glance."""

from flask import Response, request

from fairmark.report.files import GRADES, grades_csv
from fairmark.web.context import Context, paged
from fairmark.web.hidden_names import plain


def overview(ctx: Context) -> str:
    cache, only = ctx.cache, request.args.get("only", "")
    students = sorted(cache.attention.get(only, ())) if only else list(cache.marks)
    if ctx.hidden:
        students.sort(key=cache.handles.__getitem__)
    words = cache.handles if ctx.hidden else cache.words
    for word in plain(request.args.get("q", "")).split():
        students = [s for s in students if word in words[s] or word == cache.marks[s].status]
    if order := {"lowest": 1, "highest": -1}.get(request.args.get("sort", "")):
        students.sort(key=lambda student: order * float(cache.marks[student].total or 0))
    groups = {q.name: cache.groups(ctx.book, q) for q in cache.scheme.questions}
    return ctx.render("overview.html", groups=groups, only=only, **paged(students, 25))


def grades(ctx: Context) -> Response:
    text = grades_csv(ctx.cache.scheme, list(ctx.cache.marks.values()))
    headers = {"Content-Disposition": f"attachment; filename={GRADES}"}
    return Response(text, mimetype="text/csv", headers=headers)
