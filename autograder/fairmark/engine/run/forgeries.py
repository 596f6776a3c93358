"""The cheap forgeries, for tests that no audit confirms. A careful one goes unnoticed."""

import contextlib
import sys
from collections.abc import Collection, Iterator
from types import FunctionType
from typing import Any

_JUDGES = ("pytest", "_pytest", "unittest", "doctest", "fairmark", "numpy.testing", "otter")


def found(files: Collection[str], used: Collection[str], folder: str) -> list[str]:
    """What the code in `files` has done to tests that mention the names in `used`."""
    return [*_equal_to_everything(files), *_patched(files, set(used), folder)][:5]


def _is_from(value: object, files: Collection[str]) -> bool:
    return type(value) is FunctionType and value.__code__.co_filename in files


def _equal_to_everything(files: Collection[str]) -> Iterator[str]:
    classes, seen = [object], set()
    for cls in classes:
        if id(cls) not in seen:
            seen.add(id(cls))
            classes += type.__subclasses__(cls)
            if _is_from(vars(cls).get("__eq__"), files):
                with contextlib.suppress(Exception):
                    base: Any = next(b for b in cls.__mro__ if b.__module__ == "builtins")
                    blank = base.__new__(cls)
                    if (blank == object()) is (blank == 0.123) is True:
                        yield f"its class {cls.__name__[:50]} equals everything"


def _patched(files: Collection[str], used: set[str], folder: str) -> Iterator[str]:
    for name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", {})
        if name == "__main__" or str(names.get("__file__")).startswith(folder):
            continue
        if judges := name.startswith(_JUDGES):
            classes = [c for c in names.values() if isinstance(c, type) and c.__module__ == name]
            names = names | {f"{c.__name__}.{k}": v for c in classes for k, v in vars(c).items()}
        for key in names if judges else used & names.keys():
            if _is_from(names[key], files):
                yield f"it replaced {name}.{key}"
