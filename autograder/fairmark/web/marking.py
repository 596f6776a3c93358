"""Marking one question: its written answers, or its groups of wrong ones."""

from fractions import Fraction
from typing import Any

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import structs

from fairmark.assignment import Question
from fairmark.gradebook import Item, Marks, digest, read_points
from fairmark.report.staff import evidence, failed_tests
from fairmark.web import submission
from fairmark.web.class_cache import waits
from fairmark.web.context import Context, paged

KEYS = "123456789qwrtyiop"  # Of a rubric's items, in order.


def answers(ctx: Context, name: str) -> str:
    question = ctx.cache.scheme.question(name)
    groups = ctx.cache.groups(ctx.book, question)
    listed = paged(groups, 20)
    rows = []
    for group in listed["rows"]:
        marks = ctx.cache.marks[group[0]]
        example = {"opening": submission.answer(ctx, marks.handin, name).text}
        rows.append((ctx.cache.piles(name, group), example | _failures(ctx, question, marks)))
    listed["rows"] = rows
    return ctx.render("answers.html", question=question, groups=groups, waits=waits, **listed)


def onward(ctx: Context, name: str) -> ResponseReturnValue:
    after = ctx.cache.students.get(request.args.get("after", ""), "")
    if student := ctx.cache.next_to_mark(
        ctx.book, ctx.cache.scheme.question(name), after, ctx.seat
    ):
        return redirect(ctx.link("mark", student, name=name))
    return redirect(url_for(".answers", name=name))


def mark(ctx: Context, handle: str, name: str) -> str:
    return _show(ctx, ctx.cache.scheme.question(name), ctx.student(handle), None)


def _show(ctx: Context, question: Question, marks: Marks, members: list[str] | None) -> str:
    cache, name, student = ctx.cache, question.name, marks.student
    groups = cache.groups(ctx.book, question)
    place = next((place for place, group in enumerate(groups) if student in group), None)
    piles = [[student]] if place is None else cache.piles(name, groups[place])
    own = next(index for index, each in enumerate(piles) if student in each)
    chosen = set(members or ([student] if "alone" in request.args else piles[own]))
    members = [each for each in piles[own] if each in chosen]
    before, after = piles[:own][-1:], piles[own + 1 :]
    if place is not None:
        before = before or cache.piles(name, groups[place - 1])[-1:]
        after = after or [groups[(place + 1) % len(groups)]]
    cache.hold(ctx.seat, name, student)

    handin = marks.handin
    code = submission.code(ctx, handin)
    # A written answer is usually about a plot that another question draws.
    result = submission.result(ctx, handin, None if question.manual else name)[1]
    return ctx.render(
        "mark.html",
        question=question,
        marks=marks,
        members=members,
        seen=cache.stamp(question, members),
        place=place,
        groups=groups,
        before=before[0][0] if before else student,
        after=after[0][0] if after else student,
        rubric=[(item, digest(item)) for item in _rubric(ctx, name)],
        keys=KEYS,
        answer=submission.answer(ctx, handin, name),
        others=submission.answer(ctx, handin, "").exhibits if question.manual else [],
        figures=submission.figures(result),
        code=code,
        own=submission.definitions(code, question),
        reference=submission.definitions(cache.scheme.reference, question),
        listing=submission.listing,
        **_failures(ctx, question, marks),
    )


def _rubric(ctx: Context, name: str) -> list[Item]:
    return [item for item in ctx.cache.items.values() if item.question == name and not item.removed]


def _failures(ctx: Context, question: Question, marks: Marks) -> dict[str, Any]:
    tests, result = submission.result(ctx, marks.handin, question.name)
    if not (answer := result.answers.get(question.name)):
        return {"failed": [], "hints": (), "tests": 0}
    titles = {test.id: test.title for test in tests}
    failed = [(titles[o.test], o.verdict, evidence(o)) for o in failed_tests(answer, tests)]
    return {"failed": failed, "hints": answer.hints, "tests": len(tests)}


def act(ctx: Context, handle: str, name: str) -> str:
    """The form names its students, so that a pile can't grow between two keys."""
    action, _, key = request.form["do"].partition(" ")
    with ctx.writing():
        question = ctx.cache.scheme.question(name)
        everyone = [ctx.student(each) for each in request.form["members"].split() or [handle]]
        members = [marks.student for marks in everyone]
        rubric = {str(item.key): item for item in _rubric(ctx, name)}
        if key and key not in rubric:
            abort(409, "Not saved. That item was removed after you opened this page.")
        if action in ("change", "remove"):
            _edit(ctx, rubric[key], remove=action == "remove")
        else:
            made = (marks.questions[name].marking for marks in everyone)
            last = max(filter(None, made), key=lambda marking: marking.at, default=None)
            ctx.expect(ctx.cache.stamp(question, members), last.who if last else "")
            _mark(ctx, question, everyone, action, rubric.get(key))
    return _show(ctx, question, ctx.student(handle), members)


def _typed() -> tuple[str, Fraction]:
    return request.form["text"].strip(), read_points(request.form["points"].strip() or "0")


def _edit(ctx: Context, item: Item, remove: bool) -> None:
    ctx.expect(digest(item), item.who)
    text, points = (item.text, item.points) if remove else _typed()
    changed = structs.replace(item, text=text, points=points, removed=remove)
    ctx.book.rubrics.change(changed, who=ctx.who)


def _mark(
    ctx: Context, question: Question, everyone: list[Marks], action: str, item: Item | None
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
        given.add(ctx.book.rubrics.add(name, *_typed(), who=ctx.who))
    elif action == "full":
        given = {i for i in given if not i.points} | {i for i in _rubric(ctx, name) if i.source}
    elif action == "zero":
        given, zero = {i for i in given if not i.points}, True
    elif action == "clear":
        given, zero, comment = set(), False, ""
    elif action != "save":
        abort(400, "There is no such action.")
    scored = zero or any(i.points for i in given)
    keys = [i.key for i in given]
    ctx.book.rubrics.mark(everyone, name, keys, who=ctx.who, comment=comment, scored=scored)
