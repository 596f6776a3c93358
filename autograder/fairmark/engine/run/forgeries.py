"""The cheap forgeries, for tests that no audit confirms. A careful one goes unnoticed."""

import contextlib
import sys
from collections.abc import Collection, Iterable, Iterator
from types import FunctionType
from typing import Any

_JUDGES = ("pytest", "_pytest", "unittest", "doctest", "fairmark", "numpy.testing", "otter")
# Honest work replaces these, to run quietly and without waiting.
_HARMLESS = {"input", "print", "display", "show", "sleep", "warn", "tqdm"}


def found(files: Collection[str], used: Collection[str], folder: str) -> list[str]:
    """What the code in `files` has done to tests that mention the names in `used`."""
    libraries = (
        module
        for name, module in list(sys.modules.items())
        if name != "__main__"
        and not str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder)
    )
    equal = map(equals_everything, always_equal_classes(files))
    return [*equal, *patched(libraries, files, set(used))][:5]


def is_from(value: object, files: Collection[str]) -> bool:
    return type(value) is FunctionType and value.__code__.co_filename in files


def equals_everything(cls: type) -> str:
    return f"its class {cls.__name__[:50]} equals everything"


def is_always_equal(value: Any, equals: Any) -> bool:
    with contextlib.suppress(Exception):
        return all(
            (answer := equals(value, other)) is not NotImplemented and answer
            for other in (object(), 0.123)
        )
    return False


def always_equal_classes(files: Collection[str]) -> Iterator[type]:
    classes: list[Any] = [object]
    seen = set()
    for cls in classes:
        if id(cls) not in seen:
            seen.add(id(cls))
            classes += type.__subclasses__(cls)
            if is_from(vars(cls).get("__eq__"), files):
                base: Any = next(b for b in cls.__mro__ if b.__module__ == "builtins")
                with contextlib.suppress(Exception):
                    if is_always_equal(base.__new__(cls), cls.__eq__):
                        yield cls


def patched(modules: Iterable[object], files: Collection[str], used: set[str]) -> Iterator[str]:
    for module in modules:
        names = getattr(module, "__dict__", {})
        if judges := (name := str(names.get("__name__"))).startswith(_JUDGES):
            classes = [c for c in names.values() if isinstance(c, type) and c.__module__ == name]
            names = names | {f"{c.__name__}.{k}": v for c in classes for k, v in vars(c).items()}
        for key in names if judges else sorted((used & names.keys()) - _HARMLESS):
            if is_from(names[key], files):
                yield f"it replaced {name}.{key}"
