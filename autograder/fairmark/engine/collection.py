"""Collects an assignment's pytest items once, and checks that each belongs to a question."""

import ast
import collections
import functools
import hashlib
import inspect
import os
import pickle
from collections.abc import Callable, Generator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from fairmark.assignment import Assignment
from fairmark.assignment.model import is_public
from fairmark.engine.items import prepare
from fairmark.engine.proxy import failure_in
from fairmark.errors import FairmarkError, suggestion
from fairmark.records import Test
from fairmark.syntax import syntax_tree
from fairmark.testing import fixtures as plugin

_UNUSED_PLUGINS = """cacheprovider doctest faulthandler junitxml logging pastebin setuponly
setupplan stepwise terminalprogress threadexception unraisableexception warnings"""

Suite = list[tuple[Test, pytest.Item]]


def with_suite(assignment: Assignment, plugins: list[object], use: Callable[[Suite], None]) -> None:
    """Call `use` inside a pytest session that has collected the tests."""
    if not assignment.test_files:
        return use(_described(assignment, []))
    session = _Session(assignment, use)
    folder = str(assignment.folder.resolve())
    arguments = [f"-pno:{name}" for name in _UNUSED_PLUGINS.split()]
    arguments += ["-c", os.devnull, "--rootdir", folder, "--confcutdir", folder, "-qs", "--tb=no"]
    arguments += ["--import-mode=importlib", *(str(f.resolve()) for f in assignment.test_files)]
    status = pytest.main(arguments, [session, *plugins])
    if session.failure:
        raise session.failure
    if not session.used:
        raise FairmarkError(f"{assignment.folder}: pytest could not start ({status!r}).")


class _Session:
    def __init__(self, assignment: Assignment, use: Callable[[Suite], None]) -> None:
        self._assignment, self._use = assignment, use
        self.failure: BaseException | None = None
        self.used = False

    def pytest_configure(self, config: pytest.Config) -> None:
        plugin.pytest_configure(config)

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except Exception as error:
            cause = getattr(error, "cause", error)
            self.failure = failure_in(self._assignment.folder / "conftest.py", cause)
            raise

    def pytest_exception_interact(self, node: pytest.Collector, call: Any) -> None:
        error = call.excinfo.value
        path = self._assignment.folder / os.path.relpath(node.path, node.config.rootpath)
        self.failure = self.failure or failure_in(path, error.__cause__ or error)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            path = self._assignment.folder / report.nodeid
            self.failure = FairmarkError(f"{path}: its tests are skipped, so they can't be graded.")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if not self.failure:
            self.used = True
            try:
                self._use(_described(self._assignment, session.items))
            except BaseException as error:
                self.failure = error
        return True


def _described(assignment: Assignment, items: list[pytest.Item]) -> Suite:
    suite: Suite = []
    hidden: collections.Counter[str] = collections.Counter()
    for item in sorted(items, key=lambda item: not is_public(item.path)):
        prepare(item)
        question, weight = _mark_of(item, assignment)
        public = is_public(item.path)
        hidden[question] += not public
        name = getattr(item, "originalname", item.name).removeprefix("test").replace("_", " ")
        summary = inspect.cleandoc(getattr(item, "obj", None).__doc__ or "").partition("\n\n")[0]
        title = " ".join(
            (summary or (name if public else f"hidden test {hidden[question]}")).split()
        )
        suite.append((Test(item.nodeid, question, title, public, weight, _digest(item)), item))
    return suite


def _mark_of(item: pytest.Item, assignment: Assignment) -> tuple[str, Decimal]:
    path = assignment.folder / item.nodeid.partition("::")[0]
    place = f"{path}, line {(item.reportinfo()[1] or 0) + 1}: {item.name.partition('[')[0]}"
    mark = item.get_closest_marker("question")
    if mark is None:
        raise FairmarkError(
            f'{place} has no question. Add @pytest.mark.question("NAME") to it or its class, '
            'or pytestmark = pytest.mark.question("NAME") to its file.'
        )
    if len(mark.args) != 1 or not isinstance(mark.args[0], str) or mark.kwargs.keys() - {"weight"}:
        raise FairmarkError(f'{place}: write the mark as question("NAME") or ("NAME", weight=2).')
    question, weight = mark.args[0], mark.kwargs.get("weight", 1)
    if question not in assignment.questions:
        hint = suggestion(question, assignment.questions)
        raise FairmarkError(f'{place} is marked "{question}", which is not a question.\n{hint}')
    if type(weight) not in (int, float) or not 0 <= weight < float("inf"):
        raise FairmarkError(f"{place} has weight {weight!r}. It must be a number, 0 or more.")
    if is_public(item.path) and "reference" in getattr(item, "fixturenames", ()):
        raise FairmarkError(
            f"{place} is public but uses the reference fixture, which students don't have. "
            "Write the expected value out, or move the test to a hidden file."
        )
    return question, Decimal(str(weight))


def _digest(item: pytest.Item) -> str:
    """Of what decides a test's verdict. Its title, its weight and other tests don't."""
    shared, tests = _outline(item.path)
    name = item.nodeid.partition("[")[0].partition("::")[2]
    values = getattr(getattr(item, "callspec", None), "params", {})
    try:
        parameters = pickle.dumps(values)
    except Exception:  # Such as a lambda. Then the test's whole file stands for it.
        parameters = item.path.read_bytes()
    return hashlib.sha256(
        f"{shared}{tests.get(name) or (name, tests)}".encode() + parameters
    ).hexdigest()[:24]


@functools.cache
def _outline(path: Path) -> tuple[str, dict[str, str]]:
    """A digest of what the tests in a file share, and the code of each."""
    tests: dict[str, str] = {}
    shared: list[str] = []
    pending = [("", node) for node in syntax_tree(path.read_bytes()).body]
    for owner, node in pending:
        if isinstance(node, ast.ClassDef) and node.name.startswith("Test") and not node.bases:
            pending += [(f"{owner}{node.name}::", member) for member in node.body]
            shared += map(ast.dump, node.decorator_list)
        elif isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            marks = [ast.unparse(decorator) for decorator in node.decorator_list]
            marks = [m for m in marks if not m.startswith(("pytest.mark.q", "pytest.mark.param"))]
            body = node.body[ast.get_docstring(node) is not None :]
            tests[owner + node.name] = repr([marks, *map(ast.dump, [node.args, *body])])
        else:
            shared.append(ast.dump(node))
    # Any module beside it may be a helper, but other test files and the mistakes are not.
    for other in sorted(path.parent.glob("*.py")):
        is_helper = other.name == "conftest.py" or any(f"'{other.stem}'" in s for s in shared)
        if is_helper and other != path:
            shared.append(other.read_bytes().hex())
    return hashlib.sha256(repr(shared).encode()).hexdigest(), tests
