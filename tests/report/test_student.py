"""What a student reads. After a deliberate change, run with GOLDEN=1 and read the difference."""

import json
import os
import sys
from datetime import UTC, datetime
from fractions import Fraction
from io import BytesIO, TextIOWrapper
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from fairmark.gradebook import Handin, Policy, open_gradebook
from fairmark.records import Answer, Figure, Hint, Outcome, Problem, Result, Run, Verdict
from fairmark.report import echo, feedback_text, gradescope_results, student_view
from fairmark.report.marked import feedback_of
from fairmark.report.pages import feedback_page
from sample_records import SCHEME, WITH_ESSAY, a_test, hand_in, result

TITLES = ("finds a midpoint", "finds the variance", "handles negatives", "handles negatives")
TESTS = tuple(map(lambda t, title: replace(t, title=title), SCHEME.tests, (*TITLES, "is exact")))
SECRET = {"detail": "SECRET", "traceback": "SECRET", "printed": "SECRET", "behaviour": "SECRET"}
WRONG_HELPER = Result(
    {
        "mean": Answer(
            (
                Run(
                    (
                        Outcome(
                            "m1",
                            Verdict.WRONG,
                            detail="mean([1, 2]) returned 1, expected 1.5",
                            printed="total 3\n",
                        ),
                        Outcome("m2", Verdict.WRONG, **SECRET),
                        Outcome("m3", Verdict.WRONG, **SECRET),
                    )
                ),
            ),
            hints=(Hint("rounds_down", "// rounds down. Divide with /."),),
        ),
        "variance": Answer(
            (
                result(failing={"v1", "v2"}).answers["variance"].runs[0],
                replace(result().answers["variance"].runs[0], once_fixed=("mean",)),
            )
        ),
    },
    (Problem("stats.py, line 2", "pandas is not allowed here.", "import pandas", "pandas"),),
)
ACCIDENTS = Result(
    {
        "mean": Answer(
            (
                Run(
                    (
                        Outcome("m1", Verdict.PASSED, figures=(Figure(b"png", "A line."),)),
                        Outcome("m2", Verdict.TIMED_OUT, "It used more than 2 s.", **SECRET),
                        Outcome("m3", Verdict.PASSED),
                    )
                ),
            )
        ),
        "variance": Answer(
            (
                Run(
                    (
                        Outcome(
                            "v1",
                            Verdict.RAISED,
                            detail="variance([1, 3]) raised NameError: name 'n' is not defined",
                            traceback="stats.py, line 9, in variance\n    return total / n",
                        ),
                        Outcome("v2", Verdict.RAISED, **SECRET),
                    )
                ),
            ),
            notes=("Its parameter is called values in the handout.",),
        ),
    }
)


@pytest.fixture
def views(tmp_path):
    scheme = replace(WITH_ESSAY, tests=TESTS)
    with open_gradebook(tmp_path, create=True) as book:
        book.record_scheme(scheme)
        book.record_setting("policy", Policy("2027-03-12 23:59", "Europe/Paris", penalty="10%"))
        hand_in(book, "wrong_helper", WRONG_HELPER)
        late = datetime(2027, 3, 13, 8, tzinfo=UTC)
        hand_in(book, "accidents", ACCIDENTS, time=late, attempt=2, attempts=("a", "b"), name="A")
        book.override("accidents", "variance", Fraction(2), who="SECRET", why="SECRET")
        book.override("accidents", "essay", Fraction(2), who="SECRET", why="SECRET")
        hand_in(book, "error", Result(error="SECRET"))
        book.record_handin(Handin("unreadable", origin="x", unreadable="hw.pdf is a PDF."))
        return {marks.student: feedback_of(book, marks) for marks in book.marks()}


def renderings(view):
    return feedback_text(view), feedback_page(view), str(gradescope_results(view))


def assert_golden(name, text):
    path = Path(__file__).parent / "golden" / name
    if os.environ.get("GOLDEN"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("student", ["wrong_helper", "accidents", "error", "unreadable"])
def test_a_student_reads_what_the_golden_report_says(views, student):
    view = views[student]
    results = json.dumps(gradescope_results(view), indent=2, ensure_ascii=False)
    assert_golden(f"{student}.txt", feedback_text(view) + "\n")
    assert_golden(f"{student}.json", results + "\n")
    assert_golden(f"{student}.html", feedback_page(view).partition("</head>\n")[2] + "\n")


def test_a_view_holds_nothing_that_is_for_staff(views):
    assert b"SECRET" not in msgspec.json.encode(views, enc_hook=str)


@pytest.mark.parametrize("verdict", sorted({*Verdict} - {Verdict.UNCONFIRMED, Verdict.BROKE_RULE}))
def test_a_hidden_test_shows_only_its_title_verdict_reason_measure_and_hints(verdict):
    hidden = a_test("test[SECRET]", "mean", public=False, title="a title")
    outcome = Outcome(hidden.id, verdict, "a reason", figures=(Figure(b"", "SECRET"),), **SECRET)
    outcome = replace(outcome, measured=0.8125, audit="SECRET")
    answer = Answer((Run((outcome,)),), (Hint("SECRET", "a hint"),))
    view = student_view("T", SCHEME.questions, [hidden], Result({"mean": answer}))
    assert "SECRET" not in repr(view)
    for text in renderings(view):
        assert "measured 0.8125" in text
        if verdict is not Verdict.PASSED:
            assert all(part in text for part in ("a title", verdict, "a reason", "a hint"))


def test_the_entries_of_results_json_add_up_to_its_score_and_an_error_has_none(views):
    results = gradescope_results(views["accidents"])
    assert sum(test["score"] for test in results["tests"]) == results["score"] == 5.1
    failed = gradescope_results(views["error"])
    assert not any("score" in entry for entry in (failed, *failed["tests"]))


def test_a_terminal_that_lacks_our_signs_still_gets_the_report(monkeypatch):
    stream = TextIOWrapper(BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    echo("✗ λ \x1b[2J")
    assert stream.buffer.getvalue().strip() == rb"x \u03bb \x1b[2J"


def view_of(*outcomes, questions=SCHEME.questions[:1], problems=()):
    """Of `mean`, whose tests are m1, which is public, and two hidden ones with one title."""
    answers = {"mean": Answer((Run(outcomes),))}
    return student_view("T", questions, TESTS, Result(answers, problems))


def test_a_title_is_never_both_a_tick_and_a_cross():
    verdicts = {"m1": Verdict.PASSED, "m2": Verdict.PASSED, "m3": Verdict.WRONG}
    for text in renderings(view_of(*(Outcome(*each) for each in verdicts.items()))):
        assert text.count("handles negatives") == 1
        assert "handles negatives (1 of 2 cases)" in text


def test_work_that_defines_none_of_the_names_hears_that_first():
    problems = tuple(Problem(f"cell {n}", "NameError: df") for n in range(13))
    missing = (Outcome(id, Verdict.NOT_FOUND) for id in ("m1", "m2", "m3"))
    for text in renderings(view_of(*missing, problems=problems)):
        assert 0 <= text.find("none of the names that are graded: mean.") < text.index("NameError")
    some = Outcome("m1", Verdict.NOT_FOUND), Outcome("m2", Verdict.WRONG)
    assert not view_of(*some, problems=problems).notes


@pytest.mark.parametrize("test", ["m1", "m2"])
def test_an_unconfirmed_pass_says_only_that_it_awaits_staff(test):
    view = view_of(Outcome(test, Verdict.UNCONFIRMED, "SECRET", audit="SECRET", **SECRET))
    assert ("SECRET" in repr(view), view.total, view.status) == (False, 0, "awaiting")
    assert all("awaits staff" in text and "✗" not in text for text in renderings(view))


def test_a_broken_rule_is_told_once_with_its_line():
    said = "It uses sorted, which is forbidden.", "stats.py, line 3\n    return sorted(x)[0]"
    view = view_of(*(Outcome(id, Verdict.BROKE_RULE, *said) for id in ("m1", "m2", "m3")))
    for text in renderings(view):
        assert [text.count(part) for part in ("✗", "is forbidden", "sorted(x)[0]")] == [1, 1, 1]


def test_a_measure_that_earns_something_is_not_called_a_wrong_answer():
    view = view_of(Outcome("m2", Verdict.WRONG, credit=Fraction(1, 2), measured=0.7))
    assert "handles negatives (measured 0.7): earns part of its points" in feedback_text(view)


def test_extra_credit_counts_in_the_total_and_not_in_what_is_possible():
    mean, variance = SCHEME.questions
    view = student_view("T", (mean, replace(variance, extra=True)), TESTS, result())
    assert (view.total, view.possible) == (7, 3)
    assert all("extra credit" in text for text in renderings(view))
