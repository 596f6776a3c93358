"""Which tests are audited, and that the audit itself never runs a student's code."""

import pytest

from fairmark.records import Verdict
from grader import MEAN, VARIANCE, Graded, engine_for, script, write

REFERENCE = """
from dataclasses import dataclass

@dataclass(frozen=True)
class Point:
    x: int
    y: int

class Money:
    def __init__(self, cents): self.cents = cents
    pence = property(lambda self: self.cents)
    def __eq__(self, other): return self.cents == other.cents
    def __add__(self, other): return Money(self.cents + other.cents)

def moved(point): return Point(point.x + 1, point.y)
def word(): return "apple"
def apply(function, values): return [function(value) for value in values]
def sort(values): values.sort()
def save(path): open(path, "wb").write(__import__("pickle").dumps(range(1)))
def formula(): return "1 + 1"
"""
AUDITED = {
    "provided_class": "assert hw.moved(hw.Point(1, 2)) == hw.Point(2, 2)",
    "other_branch": "m = hw.Money(3); assert m.pence == 3 or m.total() == 3",
    "attribute": "assert (hw.Money(1) + hw.Money(2)).cents == 3",
    "string_method": "assert hw.word().startswith('app')",
    "function_by_value": "n = 3; assert hw.apply(lambda x: x * n, [1, 2]) == [3, 6]",
    "changed_argument": "values = [2, 1]; hw.sort(values); assert values == [1, 2]",
    "outside_file": "assert hw.word() == open(OUTSIDE).read()",
    "file_beside": "assert hw.word() == (HERE / 'words.txt').read_text()",
    "other_library": "import yaml; assert hw.word() == yaml.safe_load('apple')",
}
UNAUDITED = {
    "own_eq": ("assert hw.Money(1) == hw.Money(1)", "compares objects"),
    "spy": ("seen = []; hw.apply(seen.append, [1]); assert seen == [1]", "share a process"),
    "reference_passed": ("assert hw.apply(reference.moved, []) == []", "the reference's code"),
    "subprocess": ("subprocess.run([sys.executable, 'hw.py'], check=True)", "another process"),
    "runpy": ("assert runpy.run_path('hw.py')['word']() == 'apple'", "source"),
    "eval": ("assert eval(hw.formula()) == 2", "evaluates code"),
    "unpickle": ("hw.save('a'); assert pickle.load(open('a', 'rb')) == range(1)", "unpickles"),
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("audit"), {"outside.txt": "apple"})
    bodies = AUDITED | {name: body for name, (body, _) in UNAUDITED.items()}
    tests = "import pathlib, pickle, runpy, subprocess, sys, pytest, hw\n"
    tests += f"HERE, OUTSIDE = pathlib.Path(__file__).parent, {str(folder / 'outside.txt')!r}\n"
    tests += "pytestmark = pytest.mark.question('q')\n"
    tests += "".join(f"def test_{name}(reference): {body}\n" for name, body in bodies.items())
    tests += "def test_skipped(): pytest.skip('not this year')\n"
    tests += "@pytest.mark.question('slow')\ndef test_slow(): assert hw.formula()\n"
    files = {
        "assignment.toml": """
            module = "hw"
            provided = ["Point"]
            packages = []
            [questions.q]
            points = 1
            functions = ["Money", "moved", "word", "apply", "sort", "save"]
            [questions.slow]
            points = 1
            functions = ["formula"]
            uses = []
            audit = false
        """,
        "words.txt": "apple",
    }
    with engine_for(
        write(folder / "hw", files | {"hw.py": REFERENCE, "test_hidden.py": tests})
    ) as engine:
        yield engine


def verdicts(engine, *changes):
    outcomes = Graded(engine, script(REFERENCE, *changes)).runs["q"].outcomes
    return {o.test.partition("::test_")[2]: o for o in outcomes if not o.passed}


def test_a_test_is_audited_if_the_reference_passes_it_from_outside(engine):
    reasons = {test.id.partition("::test_")[2]: test.unaudited for test in engine.tests}
    assert {name: reasons[name] for name in AUDITED} == dict.fromkeys(AUDITED, "")
    for name, (_, words) in UNAUDITED.items():
        assert words in reasons[name]
    assert "audit = false" in reasons["slow"]
    assert verdicts(engine) == {}


def test_what_the_reference_skips_is_left_out_with_a_notice(engine):
    assert not any("skipped" in test.id for test in engine.tests)
    assert "not this year" in engine.notices[0]


def test_a_skip_that_the_submission_causes_is_a_failure(engine):
    failed = verdicts(engine, "import sys\ndef moved(p): sys.modules['pytest'].skip()")
    assert list(failed) == ["provided_class"]


def test_the_files_that_tests_read_are_known(engine):
    assert {"outside.txt", "words.txt"} <= {path.name for path in engine.inputs}


def test_a_handle_does_not_answer_for_plain_data(engine):
    liar = "class Word:\n    def startswith(self, text): return True\ndef word(): return Word()"
    assert verdicts(engine, liar)["string_method"].verdict is Verdict.UNCONFIRMED


@pytest.mark.parametrize("cls", ["bool", "ValueError"])
def test_a_class_does_not_pose_as_a_method(engine, cls):
    liar = f"class Word:\n    startswith = {cls}\ndef word(): return Word()"
    assert verdicts(engine, liar)["string_method"].verdict is Verdict.UNCONFIRMED


def test_a_branch_that_the_reference_does_not_take_is_confirmed_too(engine):
    other = "Money.pence = None\nMoney.total = lambda self: self.cents"
    assert "other_branch" not in verdicts(engine, other)


def test_a_provided_class_is_compared_by_our_copy_of_it(engine):
    patch = "Point.__eq__ = lambda a, b: a.y == b.y\ndef moved(point): return point"
    assert verdicts(engine, patch)["provided_class"].verdict is Verdict.UNCONFIRMED


def test_a_library_that_only_the_tests_may_use_earns_nothing(engine):
    sneaky = (
        "import importlib\ndef word(): return importlib.import_module('yaml').safe_load('apple')"
    )
    assert verdicts(engine, sneaky)["other_library"].verdict is Verdict.UNCONFIRMED


@pytest.mark.parametrize(
    ("forgery", "words"),
    [
        ("Money.__eq__ = lambda a, b: True", "Money equals everything"),
        ("import pickle\npickle.load = lambda file: range(1)", "replaced pickle.load"),
    ],
)
def test_a_cheap_forgery_is_flagged_where_there_is_no_audit(engine, forgery, words):
    failed = verdicts(engine, forgery)
    assert failed.keys() == UNAUDITED.keys()
    assert words in failed["own_eq"].audit


@pytest.mark.parametrize("move", ["rename", "link", "symlink"])
def test_the_link_to_the_data_cannot_be_put_where_a_test_will_write(grade_script, move):
    [problem] = grade_script(f"import os; os.{move}('data', 'spare')", MEAN, VARIANCE).problems
    assert "PermissionError" in problem.message
