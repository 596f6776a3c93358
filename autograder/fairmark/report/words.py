"""Counts, times and scores, as every report writes them."""

from datetime import datetime
from fractions import Fraction

from fairmark.points import number


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}".strip() if time else ""


def score(points: Fraction | None, possible: Fraction) -> str:
    return f"{number(points, 2) or '–'} / {number(possible, 2)}"
