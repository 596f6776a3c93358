"""Overrides, flags and the audit: each is reached from the overview, and settled, in a browser."""

from datetime import UTC, datetime
from fractions import Fraction

from msgspec.structs import replace

from fairmark.gradebook import PENALTY, Policy
from fairmark.records import Outcome, Verdict
from markers import click, coded, points, press, with_outcome, write
from sample_records import result

DUE = Policy(due="2027-03-12 23:59+00:00", penalty="1")
LATE = datetime(2027, 3, 14, tzinfo=UTC)


def flags(book):
    return [flag for marks in book.marks() for flag in marks.flags]


def finish_essays(book):
    book.rubrics.mark(book.marks(), "essay", [], who="tutor")


def test_the_override_form_chooses_no_question_and_shows_each_mark_and_the_policy(book, marker):
    book.record_setting("policy", DUE)
    write(book, "ada", failing={"v1"}, time=LATE)
    page = marker("student/{}", "ada")
    press(page, "o", "Tab", "1", "Tab", "Appeal.", "Enter")
    assert not book.overrides()
    form = page.text_content("#override")
    for said in ("variance: now 2 / 4", "late_penalty: now 2 / 9", "Each day begun costs 1"):
        assert said in form

    page.select_option("[name=question]", "variance")
    click(page, "[value=withdraw]")
    assert "no override" in page.inner_text("#notice")
    assert not book.overrides()
    press(page, "Escape")
    page.fill("[name=points]", "3")
    page.fill("[name=reply]", "You are right.")
    click(page, "[value=set]")
    [made] = book.overrides()
    assert (made.question, made.points, made.reply) == ("variance", 3, "You are right.")


def test_a_flagged_override_is_reached_with_its_cause_and_kept(book, marker):
    program = write(book, "ada", failing={"m1", "m2"})
    for index in range(3):  # Larger groups, which need no marking.
        write(book, f"s{index}", failing={"m1"})
    finish_essays(book)
    book.override("ada", "mean", Fraction(2), who="Grace", why="Appeal.")
    book.record_run(program, result())
    page = marker()
    press(page, "m")
    assert "the tests' mark went from 1 to 3" in page.inner_text("#flags")
    press(page, "m")
    assert (flags(book), points(book, "mean")["ada"]) == ([], 2)


def test_flagged_late_penalties_are_reached_and_kept_or_withdrawn(book, marker):
    book.record_setting("policy", DUE)
    for student in "ab":
        write(book, student, time=LATE)
        book.override(student, PENALTY, Fraction(1), who="Grace", why="Ill.")
    book.record_setting("policy", replace(DUE, extensions=dict.fromkeys("ab", "3d")))
    finish_essays(book)
    page = marker()
    press(page, "m")
    assert "from 2 days late to not late" in page.inner_text("#flags")
    press(page, "m", "Enter")
    click(page, "text=Withdraw it")
    press(page, "Enter")
    assert (flags(book), sorted(marks.penalty for marks in book.marks())) == ([], [0, 1])
    assert page.inner_text("h1") == "Overview"


def test_a_mark_for_a_question_that_is_gone_is_reached_and_withdrawn(book, marker):
    write(book, "ada", "One.")
    finish_essays(book)
    book.record_scheme(replace(book.scheme, questions=book.scheme.questions[:2], written={}))
    page = marker()
    press(page, "m")
    assert "no longer has this question" in page.inner_text("#flags")
    click(page, "text=Withdraw it")
    assert flags(book) == []


def test_staff_see_both_outcomes_of_an_unconfirmed_pass_and_decide_with_one_key(book, marker):
    doubted = with_outcome(Outcome("m2", Verdict.UNCONFIRMED, audit="mean([4]) returned 0"))
    coded(book, "honest", "def mean(x): return sum(x) / len(x)", doubted)
    coded(book, "forger", "import pytest; pytest.approx = None", doubted)
    finish_essays(book)
    page, student = marker(), marker("preview/{}", "forger")
    assert "2 students with a pass that the audit did not confirm" in page.inner_text("#attention")
    assert "awaits staff" in student.inner_text("#mean")
    assert "Staff have yet to confirm some tests." in student.inner_text("main")
    press(page, "m")
    for _ in range(2):
        assert page.inner_text("#audit dl").split("\n") == [
            *("Under pytest", "passed", "In the audit", "mean([4]) returned 0")
        ]
        press(page, "0" if "pytest.approx" in page.inner_text("#work") else "f", "Enter")
    assert (flags(book), points(book, "mean")) == ([], {"forger": 2, "honest": 3})
    student.reload()
    assert "did not accept it" in student.inner_text("#mean")
    assert "awaits staff" not in student.content()
    assert "returned 0" not in student.content()
    assert "all 3 tests pass" in marker("preview/{}", "honest").inner_text("#mean")
