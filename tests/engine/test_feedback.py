"""Feedback names the mistake, and a submission that breaks collection costs only what it touches."""

import pytest

from fairmark.records import Verdict
from grader import MEAN, Graded, engine_for, script, variance_that, write

REFERENCE = """
def greet(name): print("hello", name)
def summed(values): return sum(values)
def slope(x): return 2 * x
def table(): return {"a": 1}
def sorted(values): return [*values][::-1]
"""
PUBLIC = """
import unittest, pytest
from fairmark import assert_close
from hw import greet, summed, slope, table, sorted

TABLE = table()

@pytest.mark.question("greet")
def test_greet(capsys):
    greet("Ann")
    assert capsys.readouterr().out == "hello Ann\\n"

@pytest.mark.question("summed")
class TestTotal(unittest.TestCase):
    def test_each(self):
        for values, wanted in [([1], 1), ([3, 1], 4), ([], 0)]:
            with self.subTest():
                self.assertEqual(summed(values), wanted)

@pytest.mark.question("slope")
def test_slope():
    assert_close([slope(x / 10) for x in range(50)], [x / 5 for x in range(50)])

@pytest.mark.question("table")
def test_table():
    assert TABLE == {"a": 1}

@pytest.mark.question("sorted")
def test_sorted():
    assert sorted([2, 1]) == [1, 2]
"""
NAMES = ["greet", "summed", "slope", "table", "sorted"]


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    settings = 'module = "hw"\npackages = []\n[limits]\nseconds = 0.5\n'
    settings += "".join(f"[questions.{name}]\npoints = 1\n" for name in NAMES)
    files = {"assignment.toml": settings, "hw.py": REFERENCE, "test_public.py": PUBLIC}
    with engine_for(write(tmp_path_factory.mktemp("feedback"), files)) as engine:
        yield lambda old, new: Graded(engine, script(REFERENCE.replace(old, new)))


def test_printing_is_not_blamed_where_the_reference_prints_too(grade):
    outcome = grade('"hello"', '"hi"').first("greet")
    assert (outcome.verdict, outcome.reason) == (Verdict.WRONG, "")
    assert "'hi Ann\\n'" in outcome.detail and "greet('Ann')" in outcome.detail


def test_a_failure_in_a_subtest_names_its_call_with_the_argument_as_it_was_passed(grade):
    wrong = "return values.sort() or sum(values[:1])"
    detail = grade("return sum(values)", wrong).first("summed").detail
    assert "summed([3, 1]) changed its argument to [1, 3] and returned 1\n1 != 4" in detail


def test_many_calls_do_not_crowd_out_the_mismatch(grade):
    detail = grade("2 * x", "2 * x + (x == 2)").first("slope").detail
    assert detail.count("slope(") == 1 and detail.endswith("[20] is 5.0, expected 4.0")


def test_a_hidden_test_names_a_built_in_exception_and_no_other(grade_script):
    def reasons(line):
        return [
            o.reason for o in grade_script(MEAN, variance_that(line)).runs["variance"].outcomes[:2]
        ]

    assert reasons("1 / 0") == ["", "it raised ZeroDivisionError"]  # The public one has the detail.
    assert reasons("raise type('Oops', (Exception,), {})") == ["", ""]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("1 / 0", Verdict.RAISED),
        ("__import__('os')._exit(0)", Verdict.CRASHED),
        ("all(iter(lambda: 1, 0))", Verdict.TIMED_OUT),
        ("__import__('sys').modules['pytest'].skip(allow_module_level=True)", Verdict.RAISED),
    ],
)
def test_breaking_collection_costs_only_the_questions_that_it_touches(grade, body, verdict):
    graded = grade('{"a": 1}', body)
    assert graded.lost() == {"table"}
    assert graded.first("table").verdict is verdict


def test_a_missing_function_is_not_answered_by_the_builtin_of_its_name(grade):
    graded = grade("def sorted", "def other")
    assert (graded.lost(), graded.verdicts("sorted")) == ({"sorted"}, {Verdict.NOT_FOUND})


def test_a_crash_names_its_call_and_its_signal(grade_script):
    graded = grade_script(MEAN, variance_that("__import__('ctypes').string_at(0)"))
    for outcome in graded.runs["variance"].outcomes:
        assert "segmentation fault" in outcome.reason and outcome.detail.startswith("variance([")
