"""Both ends of the wire between a student's tests and the code that they test."""

import importlib
import re
from types import FunctionType, ModuleType
from typing import Any

import msgspec

from fairmark.engine.audit import answering
from fairmark.engine.audit.codec import Codec
from fairmark.engine.audit.link import Link
from fairmark.engine.audit.messages import Reply, Request
from fairmark.engine.audit.proxy import Surroundings, proxy_module
from fairmark.engine.run import modules, session, submission, tests
from fairmark.engine.run.session import Current
from fairmark.sandbox import serving
from fairmark.testing import fixtures, scripts

# These would lead from a function or a generator to its code.
_CLOSED = re.compile(r"__|(gi|cr|ag|tb|f|co)_")
_LIBRARY = {("random", "seed"), ("numpy.random", "seed"), ("sys", "setrecursionlimit")}
_exposed: dict[str, list[str]] = {}


def collect(file: str, exposed: dict[str, list[str]]) -> list[str]:
    """In the worker with the student's tests."""
    link = Link({})
    surroundings = Surroundings(link)

    def send(request: Request) -> Reply:
        surroundings.catch_up()
        return msgspec.convert(serving.ask(request), Reply)

    link.send = send
    submission.start_afresh()
    surroundings.watch_seeds()
    for name, names in exposed.items():
        proxy_module(name, link, names)
    Current.on_shared_fixture = lambda: None
    Current.session.config.stash[fixtures.SCRIPT_RUNNER] = lambda *arguments: scripts.Finished(
        *link.request("script", ("", ""), arguments, {})
    )
    tests.index(items := session.collect(submission.State.folder, [file]))
    return [item.nodeid for item in items]


def passes(test: str, following: list[str]) -> bool:
    after = (following[0], 0) if following else None
    return tests.run_test((test, 0), after, False, False).ending == "passed"


def expose(exposed: dict[str, list[str]], given: list[str]) -> None:
    """In the worker with the code. A mistake takes the name of what it replaces."""
    submission.start_afresh()
    for module, names in exposed.items():
        _exposed[module] = names
        if names:
            found = vars(importlib.import_module(module))
            if f"{module.replace('.', '/')}.py" in given:  # All of it is theirs to use.
                names += [name for name in found if not name.startswith("_")]
            for name in names:
                if (
                    type(found.get(name)) in (FunctionType, type)
                    and found[name].__module__ in modules.SOURCES
                ):
                    found[name].__name__ = found[name].__qualname__ = name
                    found[name].__module__ = module


def perform(fields: object) -> Reply:
    """Unlike an audit's, these requests come from a student, so nothing is unpickled."""
    request = msgspec.convert(fields, Request)

    def act(*args: Any, **kwargs: Any) -> Any:
        operation, target = request.operation, args[0]
        if operation in ("getattr", "setattr", "delattr", "patch"):
            _require_open(target, args[1])
        elif (operation == "library" and (target, args[1]) not in _LIBRARY) or operation == "state":
            return None
        elif isinstance(target, ModuleType):
            raise TypeError("a module has only its names to offer")
        elif operation == "script" and target not in submission.State.plan.files:
            raise FileNotFoundError(target)
        found = answering.ACTIONS[operation](*args, **kwargs)
        # A traceback would show the code.
        return (
            (found[0], _TRACEBACK.sub("", found[1]), found[2], "")
            if operation == "script"
            else found
        )

    return answering.answer(request, _decode, act)


_TRACEBACK = re.compile(r"(?m)^  .*\n")


def _decode(data: bytes) -> Any:
    return _CODEC.decode(data)


class _Objects(answering.Objects):
    @staticmethod
    def locate(key: Any, *description: object) -> Any:
        if type(key) is not int and (key[0] not in _exposed or key[1]):
            raise KeyError(key)
        return answering.locate(key)


_CODEC = Codec(_Objects)


def _require_open(target: object, name: str) -> None:
    is_module = isinstance(target, ModuleType)
    if name not in _exposed.get(target.__name__, ()) if is_module else _CLOSED.match(name):  # type: ignore[attr-defined]
        raise AttributeError(name)
