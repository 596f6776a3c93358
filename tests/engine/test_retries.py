"""One mistake costs one question, and the retry gives no answer away."""

from fractions import Fraction

from grader import Graded, engine_for, script, write


def assignment(folder, reference, checks):
    settings = "".join(f"[questions.{name}]\npoints = 1\n" for name in checks)
    tests = "".join(
        f"@pytest.mark.question({name!r})\ndef test_{name}(): assert {check}\n"
        for name, check in checks.items()
    )
    files = {"assignment.toml": f'module = "hw"\npackages = []\n{settings}', "hw.py": reference}
    return engine_for(
        write(folder, files | {"test_hidden.py": f"import pytest\nfrom hw import *\n{tests}"})
    )


def test_a_typo_in_a_class_costs_only_the_class(tmp_path):
    reference = """
class Pair:
    def __init__(self, a, b): self.a, self.b = a, b
    def __lt__(self, other): return self.a + self.b < other.a + other.b
    def __eq__(self, other): return (self.a, self.b) == (other.a, other.b)
def largest(rows): return max(Pair(*row) for row in rows).b
def contains(rows, row): return Pair(*row) in [Pair(*each) for each in rows]
class Triple(Pair):
    def total(self): return self.a + self.b + 1
"""
    checks = {
        "Pair": "Pair(1, 2).b == 2",
        "largest": "largest([(5, 1), (2, 9)]) == 9",
        "contains": "not contains([(1, 2)], (1, 3))",
        "Triple": "Triple(1, 2).total() == 4",
    }
    with assignment(tmp_path, reference, checks) as engine:
        graded = Graded(engine, script(reference.replace("= a, b", "= a, a")))
    assert graded.lost() == {"Pair"}


def test_a_helper_may_be_called_very_often(tmp_path):
    reference = "def odd(n): return n % 2\ndef odds(n): return sum(map(odd, range(n)))"
    with assignment(
        tmp_path, reference, {"odd": "odd(3)", "odds": "odds(10**6) == 500_000"}
    ) as engine:
        assert Graded(engine, script(reference.replace("n % 2", "0"))).lost() == {"odd"}


def test_just_calling_an_earlier_answer_earns_nothing(tmp_path):
    reference = "def slow(n): return sum(range(n + 1))\ndef fast(n): return n * (n + 1) // 2"
    with assignment(
        tmp_path, reference, {"slow": "slow(4) == 10", "fast": "fast(99) == 4950"}
    ) as engine:
        lazy = script("def slow(n): raise NotImplementedError\ndef fast(n): return slow(n)")
        assert Graded(engine, lazy).shares == {"slow": 0, "fast": 0}


def test_a_long_chain_is_retried_and_blames_its_first_link(tmp_path):
    """Work that doubled with each question would not end."""
    count = 40
    reference = "def f0(x): return x\n"
    reference += "".join(f"def f{n}(x): return f{n - 1}(x) + 1\n" for n in range(1, count))
    with assignment(
        tmp_path, reference, {f"f{n}": f"f{n}(1) == {n + 1}" for n in range(count)}
    ) as engine:
        graded = Graded(engine, script(reference.replace("return x", "return -x")))
    assert sum(graded.shares.values()) == Fraction(count - 1)
    assert graded.runs[f"f{count - 1}"].once_fixed == ("f0",)


def test_a_restored_helper_calls_the_students_answer_and_not_the_references(tmp_path):
    reference = "def cube(n): return n**3\ndef cubes(n): return [cube(k) for k in range(n)]"
    files = {
        "assignment.toml": 'module = "hw"\nprovided = ["cubes"]\n[questions.cube]\npoints = 1',
        "hw.py": reference,
        "test_hidden.py": """
            import pytest, hw
            @pytest.mark.question("cube")
            def test_cubes(): assert hw.cubes(3) == [0, 1, 8]
        """,
    }
    with engine_for(write(tmp_path, files)) as engine:
        edited = "def cubes(n): return []"
        assert Graded(engine, script("def cube(n): return n", edited)).shares == {"cube": 0}
        assert Graded(engine, script("def cube(n): return n * n * n", edited)).shares == {"cube": 1}


def test_an_answer_that_only_the_test_calls_is_replaced_too(tmp_path):
    reference = "def apply(f): return f(2)\ndef double(x): return 2 * x"
    with assignment(
        tmp_path, reference, {"apply": "apply(abs) == 2", "double": "apply(double) == 4"}
    ) as engine:
        assert Graded(engine, script(reference.replace("f(2)", "None"))).lost() == {"apply"}
        assert Graded(engine, script("def apply(f): pass\ndef double(x): return x")).lost() == {
            "apply",
            "double",
        }
