from datetime import UTC, datetime
from fractions import Fraction

import pytest
from msgspec.structs import replace

from fairmark import FairmarkError
from fairmark.gradebook import PENALTY, Handin, Policy, number
from fairmark.records import Answer, Result
from sample_records import SCHEME, WITH_ESSAY, a_test, hand_in, question, result


def points(book, student):
    return {name: mark.points for name, mark in book.marks_of(student).questions.items()}


def test_a_tenth_of_a_point_over_ten_tests_is_exact_and_a_question_may_be_worth_nothing(book):
    scheme = replace(
        SCHEME,
        questions=(question("a", "0.1"), question("b", "0.2"), question("free", 0)),
        tests=(*(a_test(f"a{i}", "a") for i in range(10)), a_test("b", "b"), a_test("f", "free")),
    )
    book.record_scheme(scheme)
    hand_in(book, "all", result(scheme))
    hand_in(book, "most", result(scheme, failing={"a1", "a2", "a3", "f"}))
    assert [marks.total for marks in book.marks()] == [Fraction("0.3"), Fraction("0.27")]


@pytest.mark.parametrize(
    ("value", "text"),
    [("0", "0"), ("100", "100"), ("0.125", "0.125"), ("2/3", "0.67"), ("1/300000", "0")],
)
def test_points_are_written_as_plain_decimals(value, text):
    assert number(Fraction(value), 2) == text


def test_the_better_whole_run_counts_and_never_the_best_of_each_test(book):
    runs = [result(failing=f).answers["mean"].runs[0] for f in ({"m1", "m2"}, {"m3"})]
    hand_in(book, "ada", Result(result().answers | {"mean": Answer(tuple(runs))}))
    assert points(book, "ada")["mean"] == 2


def test_each_status_has_the_right_total(book):
    book.record_scheme(WITH_ESSAY)
    hand_in(book, "awaiting", result())
    hand_in(book, "failed", Result(error="the worker would not start"))
    hand_in(book, "killed")
    book.record_handin(Handin("missing"))
    book.record_handin(Handin("unreadable", origin="x.pdf", unreadable="x.pdf is a PDF."))
    assert [(m.status, m.total, m.cause[:14]) for m in book.marks()] == [
        ("awaiting", 7, ""),
        ("error", None, "the worker wou"),
        ("error", None, "Not graded yet"),
        ("missing", 0, ""),
        ("unreadable", 0, "x.pdf is a PDF"),
    ]


def test_staff_can_finish_by_hand_what_the_grader_always_fails_on(book):
    hand_in(book, "ada", Result(error="oops"))
    for name in ("mean", "variance"):
        book.override("ada", name, Fraction(2), who="tutor", why="Read the code.")
    marks = book.marks_of("ada")
    assert (marks.status, marks.total, marks.stale) == ("graded", 4, ())
    assert marks.pending == ("mean", "variance")


def test_a_written_answer_beside_unreadable_code_still_awaits_its_mark(book):
    book.record_scheme(WITH_ESSAY)
    written = {"essay": book.store("Because.")}
    book.record_handin(Handin("ada", origin="ada", unreadable="No code.", written=written))
    assert book.marks_of("ada").status == "awaiting"
    assert book.text(written["essay"]) == "Because."


def test_an_override_marks_a_manual_question_and_is_flagged_once_the_answer_changes(book):
    book.record_scheme(WITH_ESSAY)
    hand_in(book, "ada", result(), written={"essay": book.store("first")})
    book.override("ada", "essay", Fraction(3, 2), who="tutor", why="Half an argument.")
    assert (book.marks_of("ada").status, book.marks_of("ada").total) == ("graded", 8.5)
    hand_in(book, "ada", result(), code="new code", written={"essay": book.store("first")})
    assert not book.marks_of("ada").questions["essay"].recheck
    hand_in(book, "ada", result(), written={"essay": book.store("second")})
    mark = book.marks_of("ada").questions["essay"]
    assert (mark.points, mark.recheck) == (1.5, True)


def test_an_override_stays_apart_from_the_automatic_mark_and_can_be_withdrawn(book):
    hand_in(book, "ada", result(failing={"m1"}))
    book.override("ada", "mean", Fraction(0), who="tutor", why="Copied.")
    mark = book.marks_of("ada").questions["mean"]
    assert (mark.points, mark.automatic, mark.override.who) == (0, 2, "tutor")
    book.override("ada", "mean", None, who="lecturer", why="Appeal upheld.")
    assert points(book, "ada")["mean"] == 2
    assert [override.why for override in book.overrides("ada")] == ["Copied.", "Appeal upheld."]


@pytest.mark.parametrize(
    ("student", "name", "value", "why", "message"),
    [
        ("adaa", "mean", 1, "x", 'Did you mean "ada"'),
        ("ada", "maen", 1, "x", 'Did you mean "mean"'),
        ("ada", "mean", 30, "x", "from 0 to 3"),
        ("ada", "mean", 1, " ", "and why"),
    ],
)
def test_a_mistyped_override_is_refused(book, student, name, value, why, message):
    hand_in(book, "ada", result())
    with pytest.raises(FairmarkError, match=message):
        book.override(student, name, Fraction(value), who="tutor", why=why)
    assert book.overrides() == []


def test_with_a_penalty_work_that_may_be_late_has_no_final_mark_until_staff_decide(book):
    policy = Policy(due="2027-03-01 12:00Z", penalty="10%", extensions={"excused": "2d"})
    book.record_setting("policy", policy)
    for student in ("flagged", "excused", "on time"):
        hand_in(book, student, result(), lms="canvas", late=student != "on time")
    hand_in(book, "moodle", result(), lms="moodle")
    hand_in(book, "email", result())
    book.record_handin(Handin("missing"))

    def awaiting():
        return {m.student: m.total for m in book.marks() if m.status == "awaiting"}

    assert awaiting() == {"flagged": 7, "excused": 7, "moodle": 7, "email": 7}
    assert "set its late_penalty" in book.marks_of("flagged").cause
    book.override("flagged", PENALTY, Fraction(2), who="tutor", why="Three days.")
    assert (list(awaiting()), book.marks_of("flagged").total) == (["email", "excused", "moodle"], 5)
    book.record_setting("policy", replace(policy, penalty="0"))
    assert not awaiting()


def test_a_late_penalty_is_capped_never_goes_below_zero_and_can_be_waived(book):
    book.record_setting("policy", Policy(due="2027-03-01 12:00Z", penalty="10%", cap="50%"))
    hand_in(book, "a", result(), time=datetime(2027, 3, 3, tzinfo=UTC))
    hand_in(book, "b", result(), time=datetime(2027, 4, 1, tzinfo=UTC))
    poor = result(failing={"m1", "m2", "v1", "v2"})
    hand_in(book, "c", poor, time=datetime(2027, 4, 1, tzinfo=UTC))
    found = [[*map(number, (m.raw, m.penalty, m.total))] for m in book.marks()]
    assert found == [["7", "1.4", "5.6"], ["7", "3.5", "3.5"], ["1", "1", "0"]]
    book.override("b", PENALTY, Fraction(0), who="dean", why="Illness.")
    assert book.marks_of("b").total == 7


def test_extra_points_count_in_the_total_but_not_in_what_is_possible_or_in_a_penalty(book):
    mean, variance = SCHEME.questions
    hand_in(book, "ada", result(), time=datetime(2027, 3, 2, tzinfo=UTC))
    book.record_scheme(replace(SCHEME, questions=(replace(mean, extra=True), variance)))
    book.record_setting("policy", Policy(due="2027-03-01 12:00Z", penalty="25%"))
    marks = book.marks_of("ada")
    assert (marks.raw, marks.total, marks.possible, marks.pending) == (7, 6, 4, ())


def test_an_all_or_nothing_question_needs_every_test(book):
    questions = tuple(replace(each, all_or_nothing=True) for each in SCHEME.questions)
    book.record_scheme(replace(SCHEME, questions=questions))
    hand_in(book, "ada", result(failing={"m2"}))
    assert points(book, "ada") == {"mean": 0, "variance": 4}


def test_slip_days_that_are_left_are_spent_before_any_penalty(book):
    policy = Policy(due="2027-03-01 12:00Z", penalty="1", slip_days=3, slip_spent={"bo": 2})
    book.record_setting("policy", policy)
    for student in ("ada", "bo"):
        hand_in(book, student, result(), time=datetime(2027, 3, 3, tzinfo=UTC))
    assert [(m.lateness.slip_days, m.penalty) for m in book.marks()] == [(2, 0), (1, 1)]


def test_a_blank_answer_awaits_its_mark_if_a_document_may_hold_it(book):
    book.record_scheme(WITH_ESSAY)
    book.record_handin(Handin("ada", origin="ada", unreadable="A PDF.", documents={"a.pdf": "1"}))
    assert points(book, "ada") == {"mean": 0, "variance": 0, "essay": None}
