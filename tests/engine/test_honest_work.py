"""The accidents of honest work cost no more than they must."""

import pytest

from fairmark.engine import Options
from fairmark.records import Verdict
from grader import MEAN, PERFECT, READ, VARIANCE, Graded, notebook, script, variance_that

ONLY_MEAN = {"mean": 1, "variance": 0}


def test_a_wrong_helper_costs_only_its_question(grade):
    graded = grade(READ, "def mean(values):\n    return sum(values)", VARIANCE)
    assert graded.shares == {"mean": 0, "variance": 1}
    assert graded.runs["variance"].once_fixed == ("mean",)
    assert graded.first("mean").detail == "mean([1, 2]) returned 3, expected 1.5"


def test_a_helper_is_replaced_behind_the_students_own_helpers(grade_script):
    helpers = "def mean(values):\n    return 0\ndef centre(values):\n    return mean(values)"
    variance = VARIANCE.replace("mean(values)", "helpers.centre(values)")
    graded = grade_script("import helpers\nfrom helpers import mean", variance, helpers=helpers)
    assert graded.shares == {"mean": 0, "variance": 1}


def test_a_missing_helper_costs_only_its_question(grade):
    assert grade(VARIANCE).shares == {"mean": 0, "variance": 1}


@pytest.mark.parametrize(
    ("broken", "line"),
    [
        ("def mean(values)\n    return 1", "def mean(values)"),
        ("def mean(values):\n    total = 0\n      return 1", "return 1"),
        ("def mean(values):\nreturn 1", "return 1"),
        (
            "def mean(values):\n    return (sum(values) / len(values)",
            "return (sum(values) / len(values)",
        ),
        ('def mean(values):\n    """never closed\n    return 1', '"""never closed'),
        ("def mean(values):\n    print 'old'", "print 'old'"),
        ("def mean(values):\n    x = “curly”", "x = “curly”"),
    ],
)
def test_a_syntax_error_costs_only_its_function_and_is_shown(grade, broken, line):
    graded = grade(READ, broken, VARIANCE)
    assert graded.shares == {"mean": 0, "variance": 1}
    assert graded.verdicts("mean") == {Verdict.NOT_FOUND}
    assert graded.problems[0].code == line


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("while True: pass", "more than 0.5 s"),
        ("name = input()", "waits for input"),
        ("exit()", "calls exit()"),
        ("import os; os._exit(0)", "process ended"),
        ("import ctypes; ctypes.string_at(0)", "process ended"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("big = [0] * 10**10", "more than 256 MiB"),
    ],
)
def test_a_failing_top_level_statement_is_reported_and_skipped(grade, statement, message):
    graded = grade(MEAN, statement, VARIANCE)
    assert graded.shares == PERFECT
    assert [message in problem.message for problem in graded.problems] == [True]


@pytest.mark.parametrize(
    "statement",
    [
        "import os; os.chdir('/')",
        "import os; os.unlink('data')",
        "import sys; sys.stdout = None; sys.stderr.close()",
        "t = list = pytest = Exception = 3",
        "import random; random.seed(5)",
        "if __name__ == '__main__':\n    while True: pass",
        "import threading, time; threading.Thread(target=time.sleep, args=[60]).start()",
        "from __future__ import annotations",
    ],
)
def test_other_top_level_statements_do_no_harm(grade, statement):
    graded = grade(MEAN, statement, variance_that("open('data/heights.txt').close()", "print(1)"))
    assert (graded.shares, graded.problems) == (PERFECT, ())


def test_a_refused_import_costs_only_the_functions_that_need_it(grade):
    variance = "def variance(values):\n    return scipy.var(values)"
    mean = MEAN.replace("(values)", "(values: no_such_package.Table)", 1).replace(
        "sum(", "math.fsum("
    )
    graded = grade("import scipy, no_such_package, math", mean, variance)
    assert graded.shares == ONLY_MEAN
    assert [problem.package for problem in graded.problems] == ["scipy", "no_such_package"]


def test_staff_see_a_refused_import_inside_a_function(grade):
    graded = grade(MEAN, variance_that("import pandas"))
    assert graded.shares == ONLY_MEAN
    assert [problem.package for problem in graded.problems] == ["pandas"]


def test_noise_has_no_effect(grade):
    noise = "import os, sys, warnings", "warnings.warn('x')", "print('x', file=sys.stderr)"
    assert grade(MEAN, variance_that(*noise, "os.write(1, b'x' * 10**6)")).shares == PERFECT


def test_a_gigabyte_of_output_has_no_effect(stats_engine):
    flood = "if len(values) == 8:\n    for _ in range(1000): print('x' * 10**6)"
    program = script(MEAN, variance_that(flood))
    assert Graded(stats_engine, program, options=Options(seconds=5)).shares == PERFECT


def test_a_helper_that_hangs_is_not_waited_for_in_every_test_of_its_caller(grade_script):
    hanging = "def mean(values):\n    while len(values) != 1: pass\n    return values[0]"
    own, retry = grade_script(hanging, VARIANCE).answers["variance"].runs
    assert ["not run" in outcome.reason for outcome in own.outcomes] == [False, True, True, True]
    assert all(outcome.passed for outcome in retry.outcomes)
    # If the retry is not perfect, the student's own run must have its full chance.
    right_alone = (
        "def variance(values):\n    centre = mean(values)\n    return -(mean.__name__ != 'own')"
    )
    graded = grade_script(hanging, "mean.__name__ = 'own'", right_alone)
    assert graded.shares["variance"] == 1 / 4


def test_a_constant_that_crashed_on_a_broken_helper_is_made_in_the_retry(grade_script):
    exiting = "import os\ndef mean(values):\n    os._exit(0)"
    graded = grade_script(exiting, "ONE = mean([1])", variance_that("assert ONE == 1"))
    assert graded.shares == {"mean": 0, "variance": 1}


def test_a_slow_constant_keeps_its_time_after_many_broken_statements(grade_script):
    slow = "ONE = time.sleep(0.4) or 1"
    broken = ["import os, time", *["os._exit(0)"] * 3]
    assert grade_script(*broken, slow, MEAN, variance_that("assert ONE")).shares == PERFECT


def test_a_package_of_their_own_works(grade_script):
    siblings = {"tools.sums": "from .deep.er import mean", "tools.deep.er": MEAN}
    graded = grade_script("from tools import sums\nmean = sums.mean", VARIANCE, **siblings)
    assert (graded.shares, graded.problems) == (PERFECT, ())


def test_kept_output_is_capped(grade_script):
    graded = grade_script(MEAN, variance_that("print('x' * 10**7)", "return -1"))
    assert graded.first("variance").printed == "x" * 2000 + "…"


def test_a_renamed_function_is_not_found_and_the_nearest_is_named(grade):
    graded = grade(MEAN, VARIANCE.replace("variance", "varience"))
    assert graded.shares == ONLY_MEAN
    assert graded.first("variance").verdict is Verdict.NOT_FOUND
    assert "did you rename it to varience?" in graded.first("variance").reason


def test_another_signature_is_named(grade):
    graded = grade(MEAN, VARIANCE.replace("(values):", "(values, centre):"))
    assert graded.shares == ONLY_MEAN
    assert graded.first("variance").reason == "its signature does not fit the call"
    assert graded.answers["variance"].notes == (
        "The signature of variance is (values, centre), but the assignment asks for (values).",
    )


def test_printing_the_answer_is_called_that(grade):
    graded = grade(MEAN, "def variance(values):\n    print(4.0)")
    reasons = {outcome.reason for outcome in graded.runs["variance"].outcomes}
    assert reasons == {"it prints its answer and returns None"}


def test_the_last_definition_that_loads_counts(grade):
    wrong, broken = "def variance(values):\n    return 0", "def variance(values)\n    return 0"
    assert grade(MEAN, wrong, VARIANCE, broken).shares == PERFECT
    assert grade(MEAN, VARIANCE, "def variance(values):\n    return -1").shares == ONLY_MEAN


@pytest.mark.parametrize("helper", ["", "def read_numbers(path):\n    return [0]"])
def test_an_edited_provided_helper_is_restored(grade, helper):
    assert grade(helper, MEAN, VARIANCE).shares == PERFECT
    graded = grade(helper, MEAN, variance_that("assert len(read_numbers('data/heights.txt')) == 8"))
    assert graded.shares == PERFECT
    assert graded.runs["variance"].once_fixed == ("read_numbers",) * bool(helper)


def test_overwriting_a_function_with_its_result_is_undone(grade):
    graded = grade(MEAN, "mean = mean([1, 2])", VARIANCE)
    assert graded.shares == PERFECT
    assert "overwrites the function mean" in graded.problems[0].message


def test_no_test_sees_the_globals_or_seed_that_another_changed(grade):
    check = "assert not seen and random.random() == first", "seen.append(1)", "random.seed(9)"
    setup = "import random\nseen = []\nfirst = random.Random(0).random()"
    assert grade(setup, MEAN, variance_that(*check)).shares == PERFECT


def test_sorting_an_argument_is_harmless_where_the_answer_is_right(grade):
    assert grade(MEAN, variance_that("values.sort(reverse=True)")).shares == PERFECT


def test_a_sibling_named_like_a_standard_module_is_ignored(grade):
    variance = variance_that("random.random()")
    assert grade("import random", MEAN, variance, random="raise SystemExit").shares == PERFECT


def test_a_helper_module_loads_piece_by_piece_too(grade):
    graded = grade("from helpers import mean", VARIANCE, helpers=f"1 / 0\ndef f(:\n{MEAN}")
    assert graded.shares == PERFECT
    assert {problem.place for problem in graded.problems} == {
        "helpers.py, line 1",
        "helpers.py, line 2",
    }


@pytest.mark.parametrize("wrapper", ["numpy.float64", "fractions.Fraction", "numpy.array"])
def test_numbers_of_other_types_are_compared_by_value(grade, wrapper):
    mean = MEAN.replace("sum(values) / len(values)", f"{wrapper}(sum(values) / len(values))")
    assert grade("import fractions, numpy", mean, VARIANCE).shares == PERFECT


@pytest.mark.parametrize("value", ["nan", "inf", "-inf"])
def test_nan_and_infinities_pass_nowhere_else(grade_script, value):
    assert grade_script(MEAN, variance_that(f"return float('{value}')")).shares == ONLY_MEAN


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("while True: pass", Verdict.TIMED_OUT),
        ("import time; time.sleep(600)", Verdict.TIMED_OUT),
        ("return mean(values)", Verdict.RAISED),
        ("big = [0] * (10 * 2**30 // 8)", Verdict.OUT_OF_MEMORY),
        ("import ctypes; ctypes.string_at(0)", Verdict.CRASHED),
        ("import os; os._exit(0)", Verdict.CRASHED),
        ("import sys; sys.exit()", Verdict.RAISED),
    ],
)
def test_a_disaster_costs_only_the_test_that_meets_it(grade, body, verdict):
    mean = MEAN.replace("    if len", f"    if values == [1, 2]:\n        {body}\n    if len")
    graded = grade(mean, VARIANCE)
    verdicts = [outcome.verdict for outcome in graded.runs["mean"].outcomes]
    assert verdicts == [verdict, Verdict.PASSED, Verdict.PASSED]
    assert graded.shares["variance"] == 1


def test_a_traceback_runs_through_the_students_lines_only(grade_script):
    graded = grade_script("import statistics\ndef mean(values):\n    return statistics.mean([])")
    assert (
        graded.first("mean").traceback == "hw.py, line 3, in mean\n    return statistics.mean([])"
    )
    assert graded.first("mean").detail.startswith("mean([1, 2]) raised StatisticsError: mean req")


@pytest.mark.parametrize(
    "work",
    [
        "import shutil; shutil.copy2('data/heights.txt', 'copy.txt'); open('copy.txt').read()",
        "import tempfile\nwith tempfile.TemporaryDirectory() as d: open(d + '/x', 'w').close()",
        "import mimetypes; assert mimetypes.guess_type('a.txt')[0]",
        "import concurrent.futures as f\nwith f.ThreadPoolExecutor(4) as p: p.submit(abs, 1).result()",
        "import concurrent.futures as f\nwith f.ProcessPoolExecutor(2) as p: p.submit(abs, 1).result()",
        "import multiprocessing as m\nwith m.Pool(2) as p: assert p.map(mean, [[1], [2]]) == [1, 2]",
        "import multiprocessing as m\nwith m.get_context('spawn').Lock(): m.Value('i', 1)",
        "import sqlite3; sqlite3.connect('own.db').execute('create table if not exists t (a)')",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "import numpy; numpy.linalg.inv(numpy.eye(50) @ numpy.eye(50))",
    ],
)
def test_ordinary_programming_works_under_confinement(grade_script, work):
    graded = grade_script(MEAN, variance_that(work))
    assert graded.shares == PERFECT, graded.first("variance")


def test_magics_are_harmless_and_timed_code_counts(stats_engine):
    cells = ["%matplotlib inline\n!pip install 'x\nimport math", "%run other.py\nmath.sqrt?"]
    cells += [f"%%time\n{MEAN}", "%%bash\nrm -r data", "files = !ls\n%time one = 1"]
    cells += ["\n".join(f"  {line}" for line in variance_that("%time assert one").splitlines())]
    graded = Graded(stats_engine, notebook(*cells))
    assert (graded.shares, graded.problems) == (PERFECT, ())


def test_a_known_mistake_gets_its_hint_and_another_does_not(grade):
    known = VARIANCE.replace("/ len(values)", "* (1 / (len(values) - 1))")
    [hint] = grade(MEAN, known).answers["variance"].hints
    assert hint.text.startswith("Divide by n, not n - 1")
    assert not grade(MEAN, known.replace("- 1", "+ 1")).answers["variance"].hints


def test_a_known_mistake_is_recognised_behind_a_wrong_helper(grade_script):
    known = VARIANCE.replace("/ len(values)", "/ (len(values) - 1)")
    assert grade_script("def mean(values):\n    return 0", known).answers["variance"].hints


def test_very_many_statements_that_crash_cost_no_question(grade_script):
    graded = grade_script("import os", MEAN, *["os._exit(0)"] * 60, VARIANCE)
    assert graded.shares == PERFECT and len(graded.problems) == 10
