"""`==` between a submission's objects, judged by what they hold and never by their own code."""

from collections import deque
from collections.abc import Callable
from typing import Any

from fairmark.sandbox.handle import Handle
from fairmark.testing.compare import first_difference

_SEQUENCES = (list, tuple, deque)


def hold_the_same(ours: Any, theirs: Any, state: Callable[[Handle], Any]) -> bool:
    """Compare two objects' attributes, and those of the nodes that they lead to."""
    pending = [(ours, theirs)]
    seen = {}  # Nodes may point back at each other. Holding them keeps their ids in use.
    while pending:
        a, b = pair = pending.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        if _is_node(a) and _is_node(b) and a._far_classes == b._far_classes:
            seen[id(a), id(b)] = pair
            pending.append((state(a), state(b)))
        elif isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
            pending += [(a[key], b[key]) for key in a]
        elif isinstance(a, _SEQUENCES) and isinstance(b, _SEQUENCES) and len(a) == len(b):
            pending += zip(a, b, strict=True)
        elif first_difference(a, b):
            return False
    return True


def _is_node(value: object) -> bool:
    """An instance of a plain class of the submission's, whose attributes are all that it holds."""
    if type(value) is not Handle:
        return False
    foreign = {name for name in value._far_classes if not name.startswith(".")}
    return value._far_classes[0].startswith(".") and foreign <= _STATELESS


_STATELESS = {"builtins.object", "typing.Generic", "abc.ABC"}
