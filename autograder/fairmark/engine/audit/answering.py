"""The worker's end of an audit: it does to the submission's objects what it is asked to."""

import builtins
import contextlib
import copy
import enum
import importlib
import itertools
import operator
import pickle
import sys
import warnings
from collections.abc import Callable
from typing import Any

import msgspec

from fairmark.engine.audit import raised
from fairmark.engine.audit.codec import Codec
from fairmark.engine.audit.handle import OPERATIONS
from fairmark.engine.audit.messages import LARGE, Reply, Request, Value
from fairmark.engine.run import modules, submission, tests
from fairmark.engine.run.explain import Interrupted
from fairmark.sandbox import output_capture, serving

_MOST_PARTS = 16
_input = builtins.input
_objects: dict[int, Any] = {}  # A handle's number is its object's address.
_numbers = itertools.count(1)
_originals: dict[tuple[str, str], Any] = {}  # What a name meant before a test patched it.


def locate(key: int | tuple[str, str], *description: object) -> Any:
    """What a handle stands for. An empty name is the module itself."""
    if isinstance(key, int):
        return _objects[key]
    if (key := (key[0], key[1])) not in _originals:
        module = importlib.import_module(key[0])
        _originals[key] = getattr(module, key[1]) if key[1] else module
    return _originals[key]


def class_names(cls: type) -> tuple[str, ...]:
    """Most specific first. The submission's own begin with a dot."""
    own = modules.SOURCES
    names = (f"{'' if c.__module__ in own else c.__module__}.{c.__name__}" for c in cls.__mro__)
    return tuple(dict.fromkeys(names))


class Objects:
    locate = staticmethod(locate)

    @staticmethod
    def is_opaque(cls: type) -> bool:
        """A graded class is more than the list or tuple that it may be built on."""
        graded = {f".{name}" for name in submission.State.plan.names}
        return not graded.isdisjoint(class_names(cls))

    @staticmethod
    def describe(value: object) -> list[Any]:
        _objects[id(value)] = value
        member = value.name if isinstance(value, enum.Enum) else ""
        if isinstance(value, type) and issubclass(value, BaseException):
            member = " ".join(class_names(value))
        return [
            id(value),
            list(class_names(type(value))),
            type(value).__eq__ is not object.__eq__,
            member,
        ]

    @staticmethod
    def own_class(name: str) -> None:
        return None


CODEC = Codec(Objects)


def _patch(module: object, name: str, value: object) -> None:
    with contextlib.suppress(AttributeError):
        locate((getattr(module, "__name__", ""), name))
    setattr(module, name, value)


def _state(instance: Any) -> dict[str, Any]:
    state = object.__getstate__(instance)
    parts = state if type(state) is tuple else (state,)
    return {name: value for part in parts for name, value in dict(part or {}).items()}


def _library(module: str, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(importlib.import_module(module), name)(*args, **kwargs)


def _operation(name: str) -> Callable[..., Any]:
    if f"__{name}__" in vars(operator):
        return getattr(operator, f"__{name}__")  # type: ignore[no-any-return]
    if name.startswith("r") and f"__{name[1:]}__" in vars(operator):
        return lambda target, other: getattr(operator, f"__{name[1:]}__")(other, target)
    method = f"__{name}__"
    return getattr(
        builtins, name, lambda target, *args: getattr(type(target), method)(target, *args)
    )


ACTIONS: dict[str, Callable[..., Any]] = {
    **{name: _operation(name) for name in OPERATIONS},
    "exit": lambda target, *args: type(target).__exit__(target, *args),
    "instancecheck": lambda cls, value: isinstance(value, cls),
    "subclasscheck": lambda cls, other: issubclass(other, cls),
    "getattr": getattr,
    "deepcopy": copy.deepcopy,
    "state": _state,
    "patch": _patch,
    "library": _library,
    "setinput": lambda function: setattr(builtins, "input", function or _input),
    "setstdin": lambda stream: setattr(sys, "stdin", stream),
    "script": lambda *arguments: tuple(tests.run_script(*arguments)),
}


def begin() -> None:
    submission.start_afresh()


def perform(fields: object) -> Reply:
    request = msgspec.convert(fields, Request)
    return answer(request, pickle.loads, ACTIONS[request.operation])


def answer(request: Request, decode: Callable[[bytes], Any], action: Callable[..., Any]) -> Reply:
    for number in request.dropped:
        _objects.pop(number, None)
    reply = Reply([], False, None, [], "", "", [])
    values: list[Any] = []
    before: dict[int, bytes] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with serving.interruptible(Interrupted):
                args, kwargs = decode(request.values)
                values = [*args, *kwargs.values()]
                _objects.update((number, values[place]) for place, number in request.kept)
                before = {place: _fingerprint(values[place]) for place in request.watched}
                result = action(*args, **kwargs)
            reply.several = type(result) is tuple and len(result) <= _MOST_PARTS
            reply.values = [_value(part) for part in (result if reply.several else [result])]
        except MemoryError:
            raise
        except BaseException as error:
            reply.raised = raised.describe(error, class_names(type(error)))
    for place in (place for place in before if _fingerprint(values[place]) != before[place]):
        content = values[place] if CODEC.kind(values[place]) else _state(values[place])
        reply.changes.append((place, _value(content)))
    for warning in caught[:20]:
        category = next(c for c in warning.category.__mro__ if c.__module__ == "builtins")
        reply.warnings.append((category.__name__, str(warning.message)[:500]))
    reply.stdout, reply.stderr = output_capture.STDOUT.take(), output_capture.STDERR.take()
    return reply


def _fingerprint(value: object) -> bytes:
    with contextlib.suppress(Exception):
        return CODEC.encode(value if CODEC.kind(value) else _state(value))
    return b""


def _value(value: object) -> Value:
    CODEC.simple = CODEC.exact = True
    try:
        data = CODEC.encode(value)
    except Exception:  # Such as a list that contains itself.
        return Value(CODEC.encode_handle(value), False)
    if CODEC.exact and len(data) < LARGE:
        return Value(data, CODEC.simple)
    # If the test passes it back, it must be the student's own subclass that arrives.
    _objects[number := next(_numbers)] = value
    return Value(data, CODEC.simple, number)
