"""Records the calls that a test makes to the submission, so that feedback can name them."""

import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from types import FunctionType, GeneratorType
from typing import Any

from fairmark.engine.run import modules
from fairmark.sandbox import output_capture
from fairmark.testing.compare import brief
from fairmark.testing.scripts import Finished

_MOST_CALLS = 500


@dataclass
class Call:
    name: str
    shown: str  # With its arguments as they were passed.
    arguments: tuple[Any, ...] = ()
    constructs: bool = False
    result: Any = None
    error: BaseException | None = None
    printed: bool = False
    summary: str = ""  # See `behaviour`.
    changed: str = ""  # The first argument that it changed, as it left it.


CALLS: list[Call] = []
DIALOGUES: list[Finished] = []
# The call that has not returned. A parent may share this with its fork.
UNDER_WAY: Any = bytearray(256)
_active: list[bool] = []  # Not empty while the submission has control.


def record(module_names: list[str], names: list[str]) -> None:
    """Call this before the tests import these names."""
    for namespace in (vars(sys.modules[name]) for name in module_names):
        for name in namespace.keys() & names:
            if isinstance(found := namespace[name], type):
                _record_methods(found, name)
            elif type(found) is FunctionType or hasattr(found, "__wrapped__"):
                namespace[name] = _Recorded(found, name)


def script(done: Finished) -> Finished:
    DIALOGUES[:] = [done]
    return done


def _record_methods(cls: type, name: str) -> None:
    for base in cls.__mro__[::-1]:
        for method, found in list(vars(base).items()):
            wanted = method == "__init__" or not method.startswith("_")
            is_theirs = (
                type(found) is FunctionType and found.__code__.co_filename in modules.STUDENT_FILES
            )
            if wanted and is_theirs and getattr(cls, method, None) is found:
                label = name if method == "__init__" else f"{name}.{method}"
                setattr(cls, method, _method(found, label))


def _method(function: Any, label: str) -> Any:
    @functools.wraps(function)
    def method(*args: Any, **kwargs: Any) -> Any:
        return _called(label, function, args, kwargs, hidden=1)

    return method


class _StandIn:
    """Is its target in every way that it can be."""

    __slots__ = ("__weakref__", "__wrapped__", "_label")

    def __init__(self, target: Any, label: str) -> None:
        object.__setattr__(self, "__wrapped__", target)
        object.__setattr__(self, "_label", label)

    def __getattribute__(self, name: str) -> Any:
        own = name in ("__wrapped__", "_label", "__reduce_ex__")
        return object.__getattribute__(self, name) if own else getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.__wrapped__, name, value)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self._label


class _Recorded(_StandIn):
    __slots__ = ()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _called(self._label, self.__wrapped__, args, kwargs)


class _RecordedGenerator(_StandIn):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return _called("next", next, (self.__wrapped__,), {}, shown=f"next({self._label})")


def _called(
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    hidden: int = 0,
    shown: str = "",
) -> Any:
    if _active or len(CALLS) >= _MOST_CALLS:
        return function(*args, **kwargs)
    _active.append(True)  # Showing an argument may run the student's code too.
    try:
        parts = [
            *map(_argument, args[hidden:]),
            *(f"{k}={_argument(v)}" for k, v in kwargs.items()),
        ]
        shown = shown or f"{name}({', '.join(parts)})"
        CALLS.append(call := Call(name, shown, args[hidden:], bool(hidden) and "." not in name))
        UNDER_WAY[:] = shown.encode(errors="replace")[:256].ljust(256)
        before = output_capture.STDOUT.size()
        try:
            call.result = function(*args, **kwargs)
        except BaseException as error:
            call.error = error
            raise
        after = zip(parts, map(_argument, args[hidden:]), strict=False)
        call.changed = next((now for then, now in after if then != now), "")
        call.printed = output_capture.STDOUT.size() > before
    finally:
        _active.clear()
        UNDER_WAY[:] = bytes(256)
    if type(call.result) is GeneratorType:
        return _RecordedGenerator(call.result, call.shown)
    return call.result


def _argument(value: Any) -> str:
    if type(value) in (FunctionType, _Recorded):
        return str(value.__name__).replace("<lambda>", "<a function>")
    if isinstance(value, PurePath) or (type(value) is str and "/pytest/" in value):
        return repr(f"…/{PurePath(value).name}" if PurePath(value).is_absolute() else str(value))
    if isinstance(value, dict) and len(value) > 8:
        return "{…}"
    text = " ".join(brief(value).split()) if not isinstance(value, str) else brief(value)
    if isinstance(value, dict) and len(text) > 50:
        return "{…}"
    return text if len(text) <= 100 else f"{text[:40]}…{text[-1]}"
