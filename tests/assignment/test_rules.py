import textwrap

import pytest

from fairmark.assignment import load_assignment
from fairmark.assignment.answers import answer_statements
from fairmark.assignment.rules import broken_rules, rules_text
from fairmark.syntax import syntax_tree

REFERENCE = "def given(): ...\ndef other(): ...\ndef f(): ...\nclass Tree: ...\nv = 1\n"


@pytest.fixture
def question(tmp_path):
    def question(keys):
        (tmp_path / "hw.py").write_text(REFERENCE)
        (tmp_path / "assignment.toml").write_text(
            'module = "hw"\nprovided = ["given"]\n[questions.other]\npoints = 1\n'
            f'[questions.q]\npoints = 1\nfunctions = ["f", "Tree"]\nvariables = ["v"]\n{keys}'
        )
        assignment = load_assignment(tmp_path)
        return assignment.questions["q"], assignment

    return question


def trees(**sources):
    parsed = {name: syntax_tree(textwrap.dedent(text)).body for name, text in sources.items()}
    return {name: [(node, f"{name}.py") for node in body] for name, body in parsed.items()}


@pytest.mark.parametrize(
    ("rule", "line", "code"),
    [
        ("sorted", 2, "def f(xs):\n return sorted(xs)"),
        ("sorted", 1, "order = sorted\ndef f(xs):\n return order(xs)"),
        ("sorted", 1, "def f(xs, sorted=sorted):\n return sorted(xs)"),
        ("sorted", 2, "def helper(xs):\n return sorted(xs)\ndef f(xs):\n return helper(xs)"),
        ("sorted", 3, "from builtins import sorted as s\ndef f(xs):\n return s(xs)"),
        ("sorted", 4, "def g(sorted):\n return sorted\ndef f(xs):\n return g(sorted(xs))"),
        ("sum", 1, "sum = sum([1])\nv = sum"),
        ("sort", 3, "def f(xs):\n sort = list(xs)\n sort.sort()"),
        ("sort", 2, "v = [2, 1]\nv.sort()"),
        ("sort", 2, "def f(xs):\n getattr(xs, 'sort')()"),
        ("list.sort", 2, "def f(xs):\n xs.sort()"),
        ("heapq", 3, "import heapq as h\ndef f(xs):\n return h.nlargest(1, xs)"),
        ("heapq", 3, "def f(xs):\n from heapq import nlargest as n\n return n(1, xs)"),
        ("heapq", 3, "from heapq import *\ndef f(xs):\n return nlargest(1, xs)"),
        ("numpy.linalg", 3, "import numpy as np\ndef f(a):\n return np.linalg.inv(a)"),
        ("other", 3, "def other(): ...\ndef f(a):\n return other()"),
        ("for", 2, "v = []\nfor x in 'ab':\n v.append(x)"),
        ("while", 3, "class Tree:\n def walk(self):\n  while 1: pass"),
        ("comprehension", 2, "def f(xs):\n return max(x for x in xs)"),
        ("recursion", 2, "def f(n):\n return n and f(n - 1)"),
        ("recursion", 3, "def f(n):\n def go(k):\n  return k and go(k - 1)\n return go(n)"),
        ("recursion", 3, "class Tree:\n def up(self, n):\n  return n and self.up(n - 1)"),
    ],
)
def test_a_forbidden_thing_is_found_on_its_line(question, rule, line, code):
    [broken] = broken_rules(*question(f'forbid = ["{rule}"]'), trees(hw=code))
    assert (broken.place, broken.line) == ("hw.py", line)
    assert rule in broken.sentence
    assert not broken_rules(*question(f'require = ["{rule}"]'), trees(hw=code))


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("sorted", "def f(xs):\n sorted = list(xs)\n return sorted"),
        ("sorted", "def f(sorted):\n return [sorted for sorted in sorted]"),
        ("sorted", "def f(xs):\n return sorted(xs)\ndef sorted(xs):\n return xs"),
        ("sorted", "def f(xs):\n 'Not sorted(xs).'\n return xs\nassert f([1]) == sorted([1])"),
        ("sorted", "def f(xs):\n return sorted(xs)\ndef f(xs):\n return xs"),
        ("sorted", "def other(xs):\n return sorted(xs)\ndef f(xs):\n return other(xs)"),
        ("sort", "class Tree:\n def sort(self): return 1\n def top(self): return self.sort()"),
        ("heapq", "import heapq\ndef f(xs):\n return xs"),
        ("numpy", "import numpy as np\ndef f(xs: np.ndarray) -> np.ndarray:\n return xs"),
        ("for", "def given():\n for x in 'a': pass\ndef f():\n return given()"),
        ("for", "v = [x for x in 'ab']\nfor x in v:\n print(x)"),
        ("recursion", "def f(xs):\n f = 0\n return f"),
        ("recursion", "class Tree:\n def sum(self):\n  return sum(self.items)"),
        ("recursion", "class Tree(list):\n def __init__(self):\n  super().__init__()"),
    ],
)
def test_own_names_and_code_outside_the_answer_break_no_rule(question, rule, code):
    assert not broken_rules(*question(f'forbid = ["{rule}"]'), trees(hw=code))
    if rule != "sort":
        assert broken_rules(*question(f'require = ["{rule}"]'), trees(hw=code))


def test_a_method_that_may_be_recursive_counts_in_the_students_favour(question):
    code = trees(hw="class Tree:\n def add(self, x):\n  self.left.add(x)")
    assert not broken_rules(*question('forbid = ["recursion"]'), code)
    assert not broken_rules(*question('require = ["recursion"]'), code)


def test_rules_follow_helpers_into_the_students_other_modules(question):
    code = trees(
        hw="import tools\ndef f(xs):\n return tools.sort(xs)",
        tools="def sort(xs):\n return sorted(xs)",
    )
    [broken] = broken_rules(*question('forbid = ["sort", "sorted"]'), code)
    assert broken == ("This question may not use `sorted`.", "tools.py", 2)


def test_an_untouched_stub_breaks_no_rule(question):
    code = trees(hw="def f():\n 'Doc.'\n raise NotImplementedError\nv = ...")
    assert not broken_rules(*question('require = ["recursion"]'), code)


def test_the_answer_is_what_gave_the_names_their_last_values(question):
    code = trees(hw="v = 0\nrate = 2\nscratch = 3\nv = [rate]\nv.append(given())\nrate = 4")
    found = answer_statements(question("")[0], code, "hw", ["given", "v"])
    assert [node.lineno for node, _ in found] == [2, 4, 5]


def test_the_rules_read_as_a_sentence(question):
    asked, _ = question('forbid = ["sorted", "sort", "while"]\nrequire = ["recursion"]')
    assert rules_text(asked) == (
        "Your answer may not use `sorted`, `sort` or a `while` loop, and must use recursion."
    )
