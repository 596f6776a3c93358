"""Marking one question: its written answers, or its groups of wrong ones."""

from fractions import Fraction
from typing import Any

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import structs

from fairmark.assignment import Question
from fairmark.gradebook import Item, Marks, digest, read_points
from fairmark.report.staff import evidence, failed_tests
from fairmark.web import work
from fairmark.web.classroom import waits
from fairmark.web.visit import Visit, paged

KEYS = "123456789qwrtyiop"  # Of a rubric's items, in order.


def answers(v: Visit, name: str) -> str:
    question = v.room.scheme.question(name)
    groups = v.room.groups(v.book, question)
    listed = paged(groups, 20)
    rows = []
    for group in listed["rows"]:
        marks = v.room.marks[group[0]]
        example = {"opening": work.answer(v, marks.handin, name).text}
        rows.append((v.room.piles(name, group), example | _failures(v, question, marks)))
    listed["rows"] = rows
    return v.render("answers.html", question=question, groups=groups, waits=waits, **listed)


def onward(v: Visit, name: str) -> ResponseReturnValue:
    after = v.room.students.get(request.args.get("after", ""), "")
    if student := v.room.next_to_mark(v.book, v.room.scheme.question(name), after, v.seat):
        return redirect(v.link("pile", student, name=name))
    return redirect(url_for("answers", name=name))


def pile(v: Visit, handle: str, name: str) -> str:
    return _show(v, v.room.scheme.question(name), v.student(handle), None)


def _show(v: Visit, question: Question, marks: Marks, members: list[str] | None) -> str:
    room, name, student = v.room, question.name, marks.student
    groups = room.groups(v.book, question)
    place = next((place for place, group in enumerate(groups) if student in group), None)
    piles = [[student]] if place is None else room.piles(name, groups[place])
    own = next(index for index, each in enumerate(piles) if student in each)
    chosen = set(members or ([student] if "alone" in request.args else piles[own]))
    members = [each for each in piles[own] if each in chosen]
    before, after = piles[:own][-1:], piles[own + 1 :]
    if place is not None:
        before = before or room.piles(name, groups[place - 1])[-1:]
        after = after or [groups[(place + 1) % len(groups)]]
    room.hold(v.seat, name, student)

    handin = marks.handin
    code = work.code(v, handin)
    # A written answer is usually about a plot that another question draws.
    result = work.result(v, handin, None if question.manual else name)[1]
    return v.render(
        "pile.html",
        question=question,
        marks=marks,
        members=members,
        seen=room.stamp(question, members),
        place=place,
        groups=groups,
        before=before[0][0] if before else student,
        after=after[0][0] if after else student,
        rubric=[(item, digest(item)) for item in _rubric(v, name)],
        keys=KEYS,
        answer=work.answer(v, handin, name),
        others=work.answer(v, handin, "").exhibits if question.manual else [],
        figures=work.figures(result),
        code=code,
        own=work.definitions(code, question),
        reference=work.definitions(room.scheme.reference, question),
        listing=work.listing,
        **_failures(v, question, marks),
    )


def _rubric(v: Visit, name: str) -> list[Item]:
    return [item for item in v.room.items.values() if item.question == name and not item.removed]


def _failures(v: Visit, question: Question, marks: Marks) -> dict[str, Any]:
    tests, result = work.result(v, marks.handin, question.name)
    if not (answer := result.answers.get(question.name)):
        return {"failed": [], "hints": (), "tests": 0}
    titles = {test.id: test.title for test in tests}
    failed = [(titles[o.test], o.verdict, evidence(o)) for o in failed_tests(answer, tests)]
    return {"failed": failed, "hints": answer.hints, "tests": len(tests)}


def act(v: Visit, handle: str, name: str) -> str:
    """The form names its students, so that a pile can't grow between two keys."""
    action, _, key = request.form["do"].partition(" ")
    with v.writing():
        question = v.room.scheme.question(name)
        everyone = [v.student(each) for each in request.form["members"].split() or [handle]]
        members = [marks.student for marks in everyone]
        rubric = {str(item.key): item for item in _rubric(v, name)}
        if key and key not in rubric:
            abort(409, "Not saved. That item was removed after you opened this page.")
        if action in ("change", "remove"):
            _edit(v, rubric[key], remove=action == "remove")
        else:
            made = (marks.questions[name].marking for marks in everyone)
            last = max(filter(None, made), key=lambda marking: marking.at, default=None)
            v.expect(v.room.stamp(question, members), last.who if last else "")
            _mark(v, question, everyone, action, rubric.get(key))
    return _show(v, question, v.student(handle), members)


def _typed() -> tuple[str, Fraction]:
    return request.form["text"].strip(), read_points(request.form["points"].strip() or "0")


def _edit(v: Visit, item: Item, remove: bool) -> None:
    v.expect(digest(item), item.who)
    text, points = (item.text, item.points) if remove else _typed()
    changed = structs.replace(item, text=text, points=points, removed=remove)
    v.book.rubrics.change(changed, who=v.who)


def _mark(
    v: Visit, question: Question, everyone: list[Marks], action: str, item: Item | None
) -> None:
    name, mark = question.name, everyone[0].questions[question.name]
    given = set(mark.items)
    comment = mark.marking.comment if mark.marking else ""
    comment = request.form.get("comment", comment).replace("\r\n", "\n").strip()
    # Taking back the last item with points leaves the answer unmarked, not marked 0.
    zero = bool(mark.marking and mark.marking.scored and not any(i.points for i in given))
    if action == "toggle" and item:
        given ^= {item}
    elif action == "add":
        given.add(v.book.rubrics.add(name, *_typed(), who=v.who))
    elif action == "full":
        given = {i for i in given if not i.points} | {i for i in _rubric(v, name) if i.source}
    elif action == "zero":
        given, zero = {i for i in given if not i.points}, True
    elif action == "clear":
        given, zero, comment = set(), False, ""
    elif action != "save":
        abort(400, "There is no such action.")
    scored = zero or any(i.points for i in given)
    keys = [i.key for i in given]
    v.book.rubrics.mark(everyone, name, keys, who=v.who, comment=comment, scored=scored)
