"""How marks are spoken of. Students' reports use these without loading the gradebook."""

from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache


class Status(StrEnum):
    GRADED = "graded"
    AWAITING = "awaiting"
    UNREADABLE = "unreadable"
    MISSING = "missing"
    ERROR = "error"


@lru_cache(maxsize=4096)
def number(points: Fraction | None, places: int = 4) -> str:
    """Points in decimals: exact if four places hold them, else rounded to `places`."""
    if points is None:
        return ""
    places = 4 if 10_000 % points.denominator == 0 else places
    return f"{Decimal(round(points * 10**places)).scaleb(-places).normalize():f}"
