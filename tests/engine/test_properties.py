from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grader import MEAN, PERFECT, VARIANCE, Graded, notebook, script

BROKEN = [
    "def other(:\n    pass",
    "def other():\n    return (1,",
    "class Other:\n  x = 1\n    y = 2",
    "other = undefined_name",
    "import no_such_module",
    "from os import no_such_name",
    "print 'old'",
    "raise SystemExit",
    "input('?')",
    "open('/no/such/file')",
    "I could not finish this one, it's hard.",
    "%matplotlib inline",
    "return 3",
    "@no_such_decorator\ndef other(): pass",
    "mean = mean([1, 2])",
    "assert False",
    "import os; os._exit(1)",
    "x = 'never closed",
]
broken = st.lists(st.sampled_from(BROKEN), max_size=3)


@settings(derandomize=True, database=None, deadline=None, max_examples=25, phases=[Phase.generate])
@given(st.sampled_from([script, notebook]), broken, broken, broken)
def test_unrelated_broken_code_costs_nothing(stats_engine, form, before, between, after):
    program = form(*before, MEAN, *between, VARIANCE, *after)
    assert Graded(stats_engine, program).shares == PERFECT
