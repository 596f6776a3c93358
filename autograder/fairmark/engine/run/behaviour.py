"""A digest of what a submission answered, equal for answers that differ only by rounding."""

import hashlib
import numbers
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any

from fairmark.engine.run.calls import Call
from fairmark.engine.run.messages import ONLY_RAISES
from fairmark.engine.run.modules import SOURCES

_MAX_ITEMS = 200  # Of each container; its length stands for the rest.
_BUDGET = 2000  # Items of one value.
_NUMBERS = (float, int, numbers.Number)  # The last alone would be slow.


def behaviour(calls: Sequence[Call], seen: object, error: BaseException) -> str:
    """`seen` is what the test was looking at when it failed with `error`."""
    calls = [call for call in calls if call.error or not call.constructs]
    if calls and all(call.error for call in calls):
        return ONLY_RAISES + _digest(type(calls[-1].error).__name__)
    answers = [answer(call) for call in calls]
    if not answers and _Summary().of(seen) == _Summary().of((None, [])):
        return ""
    return _digest(repr([answers, _Summary().of(seen), type(error).__name__]))


def answer(call: Call) -> str:
    """Worked out once, since a shared fixture's calls count in many tests."""
    value = call.arguments if call.result is None else call.result
    call.summary = call.summary or (
        type(call.error).__name__ if call.error else _Summary().of(value)
    )
    return call.summary


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


class _Summary:
    def __init__(self) -> None:
        self._budget = _BUDGET

    def of(self, value: Any, depth: int = 0) -> str:
        self._budget -= 1
        if _is_theirs(value) or depth > 20 or self._budget < 0:
            return "object"
        if isinstance(value, _NUMBERS):
            return _number(value)
        if isinstance(value, str | bytes | None):
            return repr(value)
        if hasattr(value, "iloc"):
            return self.of([list(value.index), value.to_numpy()], depth + 1)
        if hasattr(value, "tolist"):
            return self.of(value.tolist() if value.size else [], depth + 1)
        if isinstance(value, Mapping):
            items = sorted(
                zip(map(self._key, value), range(len(value)), value.values(), strict=True)
            )
            kept = items[: min(_MAX_ITEMS, self._budget)]
            return f"{len(value)}{[(key, self.of(item, depth + 1)) for key, _, item in kept]}"
        if isinstance(value, Collection):
            if isinstance(value, Set) and not isinstance(value, list):
                return f"{len(value)}{sorted(map(self._key, value))[:_MAX_ITEMS]}"
            first = zip(range(_MAX_ITEMS), value, strict=False)
            return f"{len(value)}[{','.join(self.of(item, depth + 1) for _, item in first)}]"
        return "object"

    def _key(self, key: Any) -> str:
        return key if type(key) is str else _Summary().of(key, 15)


def _is_theirs(value: object) -> bool:
    """Looking inside it would run the student's code."""
    return type(value).__module__ in SOURCES and not isinstance(value, tuple | list | dict)


def _number(value: Any) -> str:
    try:
        number = complex(value)
    except (OverflowError, ValueError):
        return "huge"
    if abs(number.real) < 1e-13 > abs(number.imag):
        return "0"
    # The odd factor moves round values such as 2**-10 away from where rounding tips over.
    return f"{number.real * 1.0137035999:.6e}{f'{number.imag:+.6e}' if number.imag else ''}"
