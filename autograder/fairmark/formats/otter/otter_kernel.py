"""What an otter notebook finds in the worker: a `grader` whose tests arrive over the connection."""

import linecache
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from fairmark.formats.imported import kernel
from fairmark.formats.otter.otter_library import ok_test, otter


class Checks:
    ask: Callable[[str], bool]
    scope: dict[str, Any] = kernel.shell.user_ns
    file: dict[str, Any] = {}  # The globals of the test file that is being run.  # noqa: RUF012


class Notebook:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    check_all = export = to_pdf = run_plugin = add_plugin_files = __init__

    def check(self, question: str, global_env: dict[str, Any] | None = None) -> Any:
        Checks.scope = sys._getframe(1).f_globals if global_env is None else global_env
        try:
            with kernel.state(interruptible=False):
                return SimpleNamespace(passed_all=Checks.ask(question))
        finally:
            Checks.scope = kernel.shell.user_ns


def start(ask: Callable[[str], bool]) -> None:
    Checks.ask = ask
    kernel.shell.user_ns["sys"] = sys  # otter's own first cell leaves it there.


def doctest_case(name: str, body: str) -> tuple[Any, ...]:
    def run() -> None:
        passed, transcript = ok_test.run_doctest(name, body, Checks.scope)
        if not passed:
            failure = transcript.partition("*" * 70)[2].partition("\nTrying:")[0]
            raised = "\nException raised:\n" in failure
            lines = failure.strip().split("\n")[1:]
            if raised:  # The frames are doctest's own.
                lines = [*lines[: lines.index("Exception raised:") + 1], lines[-1]]
            error = lines[-1].strip().partition(":")[0][:200] if raised else "AssertionError"
            kernel.State.report.update(error=error, detail="\n".join(lines)[:2000])

    return kernel.step(run)


def function_case(place: str, source: str, variable: str, first: bool) -> tuple[Any, ...]:
    def run() -> None:
        if first or variable not in Checks.file:
            Checks.file = {}
            linecache.cache[place] = len(source), None, source.splitlines(True), place
            kernel.State.offsets[place] = 0
            exec(compile(source, place, "exec"), Checks.file)
        Checks.file[variable].call_func(Checks.scope)

    return kernel.step(run)


otter.Notebook = Notebook
doctest_case("", ">>> pass")  # What it imports on first use is then loaded once for all.
