"""Loads a submission into this worker."""

import builtins
import contextlib
import importlib
import os
import sys
import threading
import time
import warnings
from collections.abc import Collection
from types import ModuleType
from typing import Any

import msgspec

from fairmark.engine.run import explain, modules
from fairmark.engine.run.figures import FIGURES
from fairmark.engine.run.messages import OWN_PREFIX, Loaded, Plan
from fairmark.sandbox import output_capture, serving

_OUR_FRAMES = 60  # That lie under a test here, and not under plain pytest.


class State:
    plan: Plan
    folder = ""
    modules_before = 0
    present: set[str] = set()  # The files that there were once it had loaded.  # noqa: RUF012


def load(fields: object) -> Loaded:
    began = time.monotonic()
    plan = State.plan = msgspec.convert(fields, Plan)
    folder = State.folder = os.getcwd()
    State.modules_before = len(sys.modules)
    modules.write_files(plan.files, folder)
    modules.remember_lines(plan.lines)
    modules.STUDENT_FILES.update(plan.lines)
    sys.path.insert(0, folder)
    sys.setrecursionlimit(sys.getrecursionlimit() + _OUR_FRAMES)
    sys.argv, sys.dont_write_bytecode = plan.first[:1] or [""], True
    vars(builtins).update(display=_display, exit=sys.exit, quit=sys.exit)
    _guard_imports({*plan.sources, "__main__"}, plan)
    output_capture.capture()
    FIGURES.watch()
    reseed()
    with warnings.catch_warnings(), modules.announcing(plan.skipped):
        if plan.correct:
            serving.begin_step("")
            correct = modules.load_apart(plan.correct)
            modules.CORRECT.update((name, vars(correct[m]).get(name)) for m, name in plan.pinned)
            modules.FAILED.clear()
        modules.register(plan.sources, folder)
        loaded = [importlib.import_module(name) for name in plan.first]
    names = vars(loaded[0]) if loaded else {}
    unhidden = [name for name in plan.builtins if not callable(names.get(name, len))]
    for name in unhidden:
        del names[name]
    failed = [each for each in modules.FAILED if not isinstance(each[1], modules.LeftOut)]
    failures = tuple(explain.failure(*each) for each in failed[:60])
    del modules.FAILED[:], failed[:]  # Their frames may hold much memory.
    FIGURES.clear()
    State.present = files_now()
    busy = serving.has_children() or threading.active_count() > 1
    return Loaded(failures, tuple(modules.UNDONE), tuple(unhidden), time.monotonic() - began, busy)


def start_afresh() -> None:
    """Take back what loading, or an earlier fork, changed outside the submission's modules."""
    os.chdir(State.folder)
    remove_files_beyond(State.present)
    output_capture.capture()
    output_capture.STDOUT.take(), output_capture.STDERR.take()
    reseed()


def files_now() -> set[str]:
    return {os.path.join(root, name) for root, _, names in os.walk(State.folder) for name in names}


def remove_files_beyond(present: set[str]) -> None:
    for path in files_now() - present:
        with contextlib.suppress(OSError):
            os.unlink(path)


def reseed() -> None:
    for name, function in ("random", "seed"), ("numpy.random", "seed"), ("torch", "manual_seed"):
        if library := sys.modules.get(name):
            getattr(library, function)(0)


def _guard_imports(own: Collection[str], plan: Plan) -> None:
    """The student's `import` admits only what is allowed, and finds their own modules first."""
    real_import = builtins.__import__
    shipped = {path.partition("/")[0].removesuffix(".py") for path in plan.files}
    allowed = {*shipped, *own, *plan.packages, *sys.stdlib_module_names}

    def guarded_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # Compiled libraries import in the name of the calling frame too, with a list here.
        if globals and globals.get("__name__") in own and not (level or type(fromlist) is list):
            if OWN_PREFIX + name in own and globals["__name__"] != OWN_PREFIX + name:
                module = real_import(OWN_PREFIX + name)
                # A scratch file called random.py must not cost them the real one.
                vars(module).setdefault("__getattr__", lambda a: getattr(real_import(name), a))
                return module
            if (package := name.partition(".")[0]) not in allowed:
                choices = ", ".join(["the standard library", *plan.packages])
                raise ModuleNotFoundError(
                    f"{package} is not available in this assignment, which allows: {choices}",
                    name=package,
                )
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = guarded_import


def _display(*values: object, **options: object) -> None:
    """Notebooks have this builtin, so code that was written in one may call it anywhere."""
