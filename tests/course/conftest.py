import functools
import importlib.util
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pytest

from fairmark.engine import Options
from grader import Graded, engine_for, script

SOLUTIONS = Path(__file__).parents[2] / "solutions"


@pytest.fixture(scope="session")
def solution():
    """Import the reference solution of the assignment with the given name."""

    def load(name):
        path = SOLUTIONS / name / f"{name}.py"
        spec = importlib.util.spec_from_file_location(f"solution_of_{name}", path)
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture(scope="module")
def grade():
    """Grade one question of a reference solution, after adding `code` to its end."""
    with ExitStack() as engines:

        @functools.cache
        def engine(name):
            return engines.enter_context(engine_for(SOLUTIONS / name, sandbox=False))

        def graded(name, question, code, hints=False):
            source = (SOLUTIONS / name / f"{name}.py").read_text(encoding="utf-8")
            options = Options(retry=False, explain=hints)
            program = script(source, dedent(code))
            result = Graded(engine(name), program, questions=[question], options=options)
            result.titles = {test.id: test.title for test in engine(name).tests}
            return result

        yield graded
