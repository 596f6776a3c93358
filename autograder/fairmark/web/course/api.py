"""What `fairmark submit` speaks to. It shows its link's token with each request."""

from typing import Any

from flask import Blueprint, request

from fairmark.report import feedback_text, inert
from fairmark.term.uploads import MB, feedback_on, too_large
from fairmark.web.course import attempts
from fairmark.web.course.students import own_standing, own_standings
from fairmark.web.course.visit import Visit, with_visit

pages = Blueprint("api", __name__, url_prefix="/api")


@pages.get("/assignments")
@with_visit
def assignments(v: Visit) -> dict[str, Any]:
    listed = []
    for standing in own_standings(v):
        name = standing.homework.name
        title, module = v.title(standing.homework), v.site.sources[name].wanted.module
        is_open = standing.may_hand_in(v.now)
        listed.append({"name": name, "title": title, "module": module, "open": is_open})
    limits = v.course.limits
    return {
        "assignments": listed,
        "most_bytes": limits.upload_mb * MB,
        "too_large": too_large(limits),
    }


@pages.post("/assignments/<name>")
@with_visit
def hand_in(v: Visit, name: str) -> dict[str, Any]:
    standing, upload = attempts.hand_in(v, own_standing(v, name), "add" in request.args)
    facts = attempts.receipt(v, standing, upload)
    facts |= {"Files": ", ".join(file.name for file in upload.files), "Digest": upload.digest}
    lines = [f"{v.title(standing.homework)} ({name})", attempts.verdict(v, standing, upload).text]
    if upload.fault or upload != standing.counting:
        lines += filter(None, [upload.fault, attempts.what_counts(v, standing).text])
    lines += [f"  {label}: {text}" for label, text in facts.items()]
    return {
        "attempt": standing.number(upload),
        "time": upload.time.isoformat(),
        "digest": upload.digest,
        "gradable": not upload.fault,
        "text": inert("\n".join(lines)),
    }


@pages.get("/assignments/<name>/attempts/<int:number>")
@with_visit
def feedback(v: Visit, name: str, number: int) -> dict[str, Any]:
    found = feedback_on(v.db, attempts.attempt(own_standing(v, name), number))
    text = found and f"The public tests, on {inert(found.read)}:\n\n{feedback_text(found.view)}"
    return {"feedback": text, "wait": attempts.patience(v)}
