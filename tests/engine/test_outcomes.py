"""What a test leaves behind, for the tests that follow it and for the feedback."""

import pytest

from grader import Graded, engine_for, script, write

LAB = """
import matplotlib.pyplot as plt

def table(): return {n: list(range(200)) for n in range(200)}
def size(table): return len(table)
def plot(values):
    plt.plot(values)
    plt.title("Values")
    plt.savefig("plot.png")
    plt.show()
"""
TESTS = """
import unittest
import lab, pytest

@pytest.fixture(scope="module")
def table(): return lab.table()

@pytest.mark.question("size")
class TestSize:
    def test_shared(self, table): assert lab.size(table) == 200
    def test_own(self): assert lab.size({}) == 0
    def test_shared_again(self, table): assert len(table) == 200

@pytest.mark.question("size")
class Cases(unittest.TestCase):
    def test_subtests(self):
        for text in ("a", "ab"):
            with self.subTest(text=text):
                self.assertEqual(lab.size(set(text)), len(text), msg=f"the size of {text}")

@pytest.mark.question("plot")
def test_plot(): lab.plot([3, 4])
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    settings = 'module = "lab"\nquestions.size.points = 1\nquestions.plot.points = 1'
    files = {"assignment.toml": settings, "lab.py": LAB, "test_public.py": TESTS}
    with engine_for(write(tmp_path_factory.mktemp("lab"), files)) as engine:
        yield lambda q, *code: Graded(engine, script(LAB, *code), questions=[q]).runs[q].outcomes


def test_a_figure_is_kept_and_described(outcomes):
    [figure] = outcomes("plot")[0].figures
    assert figure.png.startswith(b"\x89PNG")
    assert figure.description == "title: Values; a line of 2 points"


def test_a_change_to_a_shared_fixture_reaches_no_other_test(outcomes):
    found = outcomes("size", "def size(table): table.clear(); return 0")
    assert [outcome.passed for outcome in found] == [False, True, True, False]


def test_a_fixture_that_crashes_costs_only_the_tests_that_use_it_and_says_how(outcomes):
    found = outcomes("size", "import ctypes", "def table(): ctypes.string_at(0)")
    assert [outcome.passed for outcome in found] == [False, True, False, True]
    assert "segmentation fault" in found[0].reason


def test_a_failed_subtest_gives_its_own_message(outcomes):
    assert "the size of ab" in outcomes("size", "def size(table): return 1")[3].detail


def test_two_wrong_answers_differ_although_a_fixture_returned_a_huge_table(outcomes):
    wrong = (outcomes("size", f"def size(table): return {n}")[0] for n in (1, 2))
    assert len({outcome.behaviour for outcome in wrong}) == 2
