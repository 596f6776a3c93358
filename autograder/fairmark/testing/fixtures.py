"""The mark and the fixtures that tests have, under plain pytest and in grading alike."""

import math
import os
from collections.abc import Callable, Generator
from typing import NamedTuple

import pytest

from fairmark.testing import scripts

MARK = "question(name, weight=1): the fairmark question that this test counts towards"


class Score(NamedTuple):
    measured: float
    zero_at: float
    full_at: float

    @property
    def credit(self) -> float:
        part = (self.measured - self.zero_at) / (self.full_at - self.zero_at)
        return 0.0 if math.isnan(part) else min(1.0, max(0.0, part))


class ShortOfFull(AssertionError):
    """A test went well, but for a score that earns only part of its points."""


SCORE = pytest.StashKey[Score]()
SCRIPT_RUNNER = pytest.StashKey[Callable[[str, list[str], str], scripts.Finished]]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARK)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    __tracebackhide__ = True
    called = yield
    if (found := pyfuncitem.stash.get(SCORE, None)) and found.credit < 1:
        raise ShortOfFull(
            f"it scores {found.measured:.4g}; points start at {found.zero_at:g}, "
            f"and are full at {found.full_at:g}"
        )
    return called


@pytest.fixture
def score(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`score(value, zero_at=, full_at=)` gives this test's points in proportion."""
    stash, given = request.node.stash, []

    def record(value: float, *, zero_at: float, full_at: float) -> None:
        if zero_at == full_at:
            raise ValueError("score() needs zero_at and full_at to differ.")
        given.append(Score(float(value), zero_at, full_at))
        stash[SCORE] = min(given, key=lambda each: each.credit)

    return record


@pytest.fixture(scope="session")
def run_script(pytestconfig: pytest.Config) -> Callable[..., scripts.Finished]:
    """`run_script(name, *arguments, input="")` runs a script, and returns what it printed."""

    def run(name: str | os.PathLike[str], *arguments: object, input: str = "") -> scripts.Finished:
        runner = pytestconfig.stash.get(SCRIPT_RUNNER, scripts.run)
        return runner(os.fspath(name), [str(argument) for argument in arguments], input)

    return run
