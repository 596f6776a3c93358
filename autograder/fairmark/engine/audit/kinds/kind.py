"""What a kind is, and the checks and patterns that kinds share."""

from collections.abc import Callable, Iterable
from importlib import import_module as load
from typing import Any, NamedTuple


class Kind(NamedTuple):
    split: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]
    refill: Callable[[Any, Any], object] | None = None  # Gives a mutable value new content.


def only(value: Any, *classes: type) -> Any:
    if not issubclass(type(value), classes):  # A handle can mislead isinstance.
        raise TypeError(f"this can't be a {type(value).__name__}")
    return value


def literal(value: Any) -> Any:
    """Refuse all but numbers, text and flat arrays, alone or in lists, tuples and dictionaries."""
    if type(value) in (list, tuple, dict):
        for part in value.items() if type(value) is dict else value:
            literal(part)
    elif type(value) not in (int, float, str, bytes, bool, type(None)):
        np = load("numpy")
        if only(value, np.ndarray, np.generic).ndim > 1 or value.dtype.kind not in "biufcSU":
            raise TypeError("this must be a flat array of numbers")
    return value


def by_fields(module: str, name: str, cls: type, *fields: str) -> Kind:
    return Kind(
        lambda value: [getattr(value, field) for field in fields],
        lambda *values: getattr(load(module), name)(*(only(value, cls) for value in values)),
    )


def by_literals(module: str, name: str, split: Callable[[Any], Iterable[Any]]) -> Kind:
    return Kind(split, lambda *fields: getattr(load(module), name)(*literal(fields)))


def by_text(module: str, name: str) -> Kind:
    return by_literals(module, name, lambda value: [str(value)])


def constant(find: Callable[[], object]) -> Kind:
    return Kind(lambda _: (), find)


def class_name(cls: type) -> str:
    return f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}"
