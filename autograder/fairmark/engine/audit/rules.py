"""What a worker may answer in an audit: no more than plain data, or than the reference needed."""

import contextlib
import io
import operator
from collections.abc import Collection, Mapping
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from fairmark.engine.audit import answering
from fairmark.engine.audit.handle import COMPARISONS, READING, Handle
from fairmark.engine.audit.link import Link, Origin, set_state
from fairmark.engine.audit.messages import LARGE, Request, Value

_MOST_KEPT = 32
_ALWAYS = {*READING, "getattr", "default", "deepcopy"}


class Unauditable(BaseException):
    """The test does something that only the submission's own process could answer."""


class AuditLink(Link):
    def __init__(self, own_classes: Mapping[str, type]) -> None:
        super().__init__(own_classes)
        self.learning = False  # The worker holds the reference, and what it needs is noted.
        self.allowed: set[str] = set()
        self.proxies: dict[str, ModuleType] = {}
        self.test_modules: Collection[str] = ()
        self.secret_modules: Collection[str] = ()  # The reference's.
        self._kept: dict[int, tuple[Any, int, int]] = {}  # By id: a value, its number, its length.
        self._last_number = 0

    def operate(self, handle: Handle, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        if operation in COMPARISONS:
            return self._compare(operation, handle, *args)
        if operation == "getattr" and args[0] == "__mro_entries__":
            raise Unauditable("it subclasses one of the submission's classes")
        if not (operation in _ALWAYS or self._allows(f"{handle._far_origin} {operation}")):
            if operation == "contains":
                return any(item == args[0] for item in super().operate(handle, "iter"))
            name = handle._far_classes[0].rpartition(".")[2] if handle._far_classes else "value"
            raise TypeError(f"it gave a {name} of its own where the reference gives plain data")
        return super().operate(handle, operation, *args, **kwargs)

    def _allows(self, liberty: str) -> bool:
        if self.learning:
            self.allowed.add(liberty)
        return liberty in self.allowed

    def _compare(self, operation: str, handle: Handle, *other: Any) -> Any:
        """A worker is never asked whether its answer is the right one."""
        cls = self.apparent_class(handle._far_classes[:1])
        if cls and self.is_own(cls) and any("__eq__" in vars(base) for base in cls.__mro__[:-1]):
            sides = [self._as_instance(side) for side in (handle, *other)]
            return hash(sides[0]) if operation == "hash" else getattr(operator, operation)(*sides)
        by_identity = operation in ("eq", "ne", "hash")
        if self.learning and (handle._far_key in self.compared or not by_identity):
            raise Unauditable("it compares objects by a method that the submission defines")
        if operation == "hash":
            return hash(handle._far_key)
        return (handle is other[0]) == (operation == "eq") if by_identity else NotImplemented

    def _as_instance(self, value: Any) -> Any:
        """A handle to an instance of a provided class, as an instance of our copy of the class."""
        cls = self.apparent_class(value._far_classes[:1]) if type(value) is Handle else None
        if not (cls and self.is_own(cls)):
            return value
        return set_state(object.__new__(cls), Link.operate(self, value, "state"))

    def pack(
        self, request: Request, origin: Origin, args: list[Any], kwargs: dict[str, Any]
    ) -> None:
        values = [*args, *kwargs.values()]
        sent = [self._as_kept(value) for value in values]
        request.values = self._pickled(
            (sent[: len(args)], dict(zip(kwargs, sent[len(args) :], strict=True)))
        )
        for place, value in enumerate(values):
            crosses = sent[place] is value and type(value) is not Handle
            if crosses and len(request.values) > LARGE and len(self._pickled(value)) > LARGE:
                self._last_number -= 1
                request.kept.append((place, self._last_number))
                self._keep(value, self._last_number)
            wanted = crosses if self.learning else False
            if (wanted or f"{origin} changes {place}" in self.allowed) and self.can_refill(value):
                request.watched.append(place)

    def refill(self, old: Any, new: Any, origin: Origin, place: int) -> None:
        self._allows(f"{origin} changes {place}")
        super().refill(old, new, origin, place)

    def unpack(self, value: Value) -> Any:
        found = super().unpack(value)
        if value.number > 0:
            self._keep(found, value.number)
        return found

    def _keep(self, value: object, number: int) -> None:
        self._kept[id(value)] = value, number, self._state_of(value)
        if len(self._kept) > _MOST_KEPT:
            self.dropped.append(self._kept.pop(next(iter(self._kept)))[1])

    def _as_kept(self, value: object) -> object:
        """The worker's copy stands for a value that the test has not visibly changed."""
        if (kept := self._kept.get(id(value))) and kept[2] == self._state_of(value):
            return _Kept(kept[1])
        return value

    def _state_of(self, value: Any) -> int:
        with contextlib.suppress(TypeError, ValueError):
            if len(value) < 64 and type(value) is not Handle and not hasattr(value, "shape"):
                return hash(tuple(map(id, value.values() if isinstance(value, dict) else value)))
            return len(value)
        return 0

    def _pickled(self, value: object) -> bytes:
        try:
            _Pickler(buffer := io.BytesIO(), self).dump(value)
        except Exception as error:
            raise Unauditable(f"it passes an argument that can't be copied ({error})") from None
        return buffer.getvalue()


class _Kept:
    def __init__(self, number: int) -> None:
        self.number = number


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Copies arguments, but never a test, the reference, or a module that holds either."""

    def __init__(self, file: io.BytesIO, link: AuditLink) -> None:
        super().__init__(file)
        self._link = link

    def reducer_override(self, value: Any) -> Any:
        link, cls = self._link, type(value)
        if value is answering.locate:
            return NotImplemented
        if cls is Handle or cls is _Kept:
            return answering.locate, (value._far_key if cls is Handle else value.number,)
        if issubclass(cls, ModuleType):
            if any(value is proxy for proxy in link.proxies.values()):
                return answering.locate, ((value.__name__, ""),)
            if value.__name__ in (*link.test_modules, *link.secret_modules):
                raise Unauditable("it passes the reference, or a test file, to the submission")
        elif cls is FunctionType or issubclass(cls, type):
            module, name = value.__module__, value.__name__
            if module in link.proxies and vars(link.proxies[module]).get(name) is value:
                return answering.locate, ((module, name),)
            if module in link.secret_modules or (
                module in link.test_modules and name.startswith("test")
            ):
                raise Unauditable("it passes the reference's code, or a test's, to the submission")
        return super().reducer_override(value)
