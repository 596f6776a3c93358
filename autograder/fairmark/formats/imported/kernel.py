"""IPython inside a worker, behaving as a Jupyter kernel does wherever a mark could depend on it.

The zygote imports this, so every worker begins with a shell that is ready.
"""

import contextlib
import linecache
import os
import random  # noqa: F401  (So that it is there to be seeded.)
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

from fairmark.syntax import syntax_tree

_INLINE = "module://matplotlib_inline.backend_inline"
_show_warning = warnings.showwarning


class State:
    place = ""  # Of the cell that is running.
    offsets: dict[str, int] = {}  # By place: how many lines we put before it.  # noqa: RUF012
    report: dict[str, Any] = {}  # The fields of `session.Ran`.  # noqa: RUF012
    graded = interruptible = False


class Compiler(CachingCompiler):
    def get_code_name(self, *code: Any) -> str:
        nested = State.place in linecache.cache  # A magic may run a cell within the cell.
        return super().get_code_name(*code) if nested else State.place


class LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def compute_format_data(self, result: Any) -> Any:
        return super().compute_format_data(result) if State.graded else ({}, {})  # type: ignore[no-untyped-call]

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        State.report.setdefault("shown", format_dict.get("text/plain", "")[:1000])


class NoScreen(DisplayPublisher):
    def publish(self, *args: Any, **kwargs: Any) -> None:
        pass

    clear_output = publish


class Shell(InteractiveShell):
    def transform_cell(self, raw_cell: str) -> str:
        # Looking for magics is most of a short cell's time. `cd data` is one without its %.
        word = re.split(r"\W", raw_cell.strip(), maxsplit=1)[0]
        if not self.find_line_magic(word):  # type: ignore[no-untyped-call]
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                syntax_tree(raw_cell)
                return raw_cell + "\n"
        return super().transform_cell(raw_cell)  # type: ignore[no-untyped-call,no-any-return]

    def should_run_async(self, raw_cell: str, **more: Any) -> bool:
        may = "await" in raw_cell or "async" in raw_cell
        return may and super().should_run_async(raw_cell, **more)

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        note((exc_tuple or sys.exc_info())[1])

    def showsyntaxerror(self, *args: Any, **kwargs: Any) -> None:
        note(sys.exc_info()[1])

    def system(self, cmd: str) -> None:
        """No program can be started. As with one that fails, the cell goes on."""
        State.report["command"] = cmd[:200]

    def getoutput(self, cmd: str, *args: Any, **kwargs: Any) -> Any:
        self.system(cmd)
        return SList()

    def _tee(self, channel: str) -> Any:
        return contextlib.nullcontext()

    def _idle(self, *args: Any, **kwargs: Any) -> None:
        pass

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> Any:
        return {}

    enable_gui = ask_exit = init_virtualenv = init_prompts = _idle


def note(error: BaseException | None) -> None:
    """Report the first error of a step, with the lines of the notebook that led to it."""
    if error is None or "error" in State.report:
        return
    steps = traceback.walk_tb(error.__traceback__)
    frames = [(frame.f_code.co_filename, line) for frame, line in steps]
    text = ""
    with contextlib.suppress(Exception):
        text = str(error)[:2000]
    if isinstance(error, SyntaxError) and error.filename in State.offsets:
        frames, text = [(error.filename, error.lineno or 1)], error.msg
    own = [(place, line) for place, line in frames if place in State.offsets]
    State.report.update(error=type(error).__name__, text=text)
    State.report["frames"] = tuple(
        (place, line - State.offsets[place], linecache.getline(place, line).strip()[:200])
        for place, line in own[:1] + own[1:][-5:]
    )
    if isinstance(error, ModuleNotFoundError) and "." not in (error.name or "."):
        State.report["package"] = error.name


@contextlib.contextmanager
def state(**values: Any) -> Iterator[None]:
    before = {name: getattr(State, name) for name in values}
    for name, value in values.items():
        setattr(State, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            setattr(State, name, value)


def step(work: Callable[[], object], **values: Any) -> tuple[Any, ...]:
    """Do one cell or test, and say how it went."""
    report: dict[str, Any] = {}
    with state(report=report, **values):
        try:
            with state(interruptible=True):
                work()
        except BaseException as error:
            note(error)
    return (tuple(report.items()),)


def cell(place: str, prefix: str, source: str, graded: bool) -> tuple[Any, ...]:
    State.offsets[place] = prefix.count("\n")
    return step(
        lambda: shell.run_cell(prefix + source, store_history=True), place=place, graded=graded
    )


def start(variables: tuple[tuple[str, str], ...]) -> None:
    def interrupt(*_: object) -> None:
        if State.interruptible:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    # A warning must reach standard error, as it decides an nbgrader test.
    warnings.showwarning = _show_warning
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="(?!__main__$)")
    os.environ.update(variables, MPLBACKEND=_INLINE)
    # As in a kernel, the notebook's folder comes after the standard library and before packages.
    sites = (place for place, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(sites, len(sys.path)), "")
    sys.path.append(os.getcwd())
    for library in filter(None, map(sys.modules.get, ("random", "numpy.random"))):
        library.seed(0)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.switch_backend(_INLINE)


def _new_shell() -> Any:
    config = Config()
    config.HistoryManager.enabled = False
    config.DisplayFormatter.active_types = ["text/plain"]  # So no figure is ever drawn.
    config.IPKernelApp.name = "kernel"  # Libraries such as tqdm look for this section.
    os.environ["IPYTHONDIR"] = os.path.join(os.environ["TMPDIR"], "ipython")
    made: Any = Shell.instance(
        config=config,
        compiler_class=Compiler,
        displayhook_class=LastValue,
        display_pub_class=NoScreen,
    )
    made.run_cell("pass\npass")  # What it imports on first use is then loaded once for all.
    return made


shell = _new_shell()
