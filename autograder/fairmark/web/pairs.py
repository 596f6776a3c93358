"""The pages of similar submissions. They only read."""

from flask import abort

from fairmark.web.similarity import shared_lines, source
from fairmark.web.visit import Visit, paged
from fairmark.web.work import listing


def similar(v: Visit) -> str:
    findings = v.site.search.findings(v.room.edition)
    return v.render(
        "similar.html", busy=not findings, **paged(findings.pairs if findings else [], 50)
    )


def pair(v: Visit, handle: str, other: str) -> str:
    if not (findings := v.site.search.findings(v.room.edition)):
        return similar(v)
    first, second = v.student(handle).handin, v.student(other).handin
    ranked = [(each.first, each.second) for each in findings.pairs]
    if (first.student, second.student) not in ranked:
        abort(404, "These two are not among the similar submissions.")
    left, right = (source(v.book.program(handin.program)) for handin in (first, second))
    sides = [
        (first.student, listing(v.veil(left, first), shared_lines(left, right, findings))),
        (second.student, listing(v.veil(right, second), shared_lines(right, left, findings))),
    ]
    same = [name for name, key in first.written.items() if second.written.get(name) == key]
    place = ranked.index((first.student, second.student))
    return v.render("pair.html", pairs=findings.pairs, place=place, sides=sides, same=same)
