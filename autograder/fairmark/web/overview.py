"""The class at a glance."""

from flask import Response, request

from fairmark.report.files import GRADES, grades_csv
from fairmark.web.anonymity import plain
from fairmark.web.visit import Visit, paged


def overview(v: Visit) -> str:
    room, only = v.room, request.args.get("only", "")
    students = sorted(room.attention.get(only, ())) if only else list(room.marks)
    if v.hidden:
        students.sort(key=room.handles.__getitem__)
    words = room.handles if v.hidden else room.words
    for word in plain(request.args.get("q", "")).split():
        students = [s for s in students if word in words[s] or word == room.marks[s].status]
    if order := {"lowest": 1, "highest": -1}.get(request.args.get("sort", "")):
        students.sort(key=lambda student: order * float(room.marks[student].total or 0))
    groups = {q.name: room.groups(v.book, q) for q in room.scheme.questions}
    return v.render("overview.html", groups=groups, only=only, **paged(students, 25))


def grades(v: Visit) -> Response:
    text = grades_csv(v.room.scheme, list(v.room.marks.values()))
    headers = {"Content-Disposition": f"attachment; filename={GRADES}"}
    return Response(text, mimetype="text/csv", headers=headers)
