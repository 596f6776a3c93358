"""The tables of `course.toml`, as the instructor wrote them."""

from datetime import date
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, structs

from fairmark.assignment.settings import read_table, read_toml
from fairmark.errors import FairmarkError, suggestion
from fairmark.gradebook.policy import RULES, read_amount, read_duration

POLICY_KEYS = ("penalty", "grace", "cap", "attempts")
_TABLES = {"assignments": "[assignments.hw1]", "groups": "[groups.homework]", "limits": "[limits]"}
_TEXT = '"some text"'
_EXAMPLES = {
    "roster": '"roster.csv"',
    "timezone": '"America/Chicago"',
    "slip_days": "3",
    "teams": "true",
    "weight": "70",
    "drop_lowest": "1",
    "source": '"solutions/hw1"',
    "due": '"2027-03-12 23:59"',
    "out_of": "100",
    "excused": '["ada", "bo"]',
    "upload_mb": "20, and 200 at most",
    "per_minute": "10",
    "term_mb": "500",
}
Count = Annotated[int, Meta(ge=0, le=1000)]


class Limits(Struct, frozen=True):
    """What the site takes from one student."""

    upload_mb: Annotated[int, Meta(ge=1, le=200)] = 20
    per_minute: Annotated[int, Meta(ge=1)] = 10
    term_mb: Annotated[int, Meta(ge=1)] = 500


class Group(Struct, frozen=True):
    weight: Annotated[float, Meta(ge=0, le=10**6)]
    drop_lowest: Count = 0


class _Rules(Struct, frozen=True, kw_only=True):
    """The keys that the course sets for all, and an assignment for itself."""

    penalty: str | None = None
    grace: str | None = None
    cap: str | None = None
    attempts: str | None = None
    teams: bool | None = None


class AssignmentTable(_Rules, frozen=True):
    source: str
    due: str
    group: str = ""
    opens: str = ""
    closes: str = ""
    handout: str = ""
    column: str = ""
    out_of: Annotated[float, Meta(gt=0, le=10**6)] | None = None
    excused: tuple[str | int, ...] = ()


class CourseTable(_Rules, frozen=True):
    title: str
    roster: str
    timezone: str
    assignments: dict[str, Any] = {}
    groups: dict[str, Any] = {}
    limits: dict[str, Any] = {}
    slip_days: Count = 0
    url: str = ""


def read_course_table(path: Path) -> CourseTable:
    try:
        document = read_toml(path)
    except FairmarkError as error:
        advice = ' Put times, percentages and paths in plain "quotes", with / in paths.'
        raise FairmarkError(f"{error}{advice * path.is_file()}") from None
    table: CourseTable = checked_table(document, CourseTable, f"{path}:")
    return table


def checked_table(table: Any, shape: Any, place: str) -> Any:
    fields = {field.name: field for field in structs.fields(shape)}
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in CourseTable.__struct_fields__ and key not in fields:
            raise FairmarkError(f"{place} {key} is the whole course's. Move it above the first [.")
        if key in ("penalty", "cap") and isinstance(value, float) and 0 < value < 1:
            raise FairmarkError(
                f'{place} {key} = {value} is unclear. Write "{100 * value:g}%" for a share, '
                f'or "{value}" in quotes for points.'
            )
        if key in fields:
            # TOML has bare numbers and times, which mean the same as they do in quotes.
            given = str(value) if isinstance(value, int | float | date) else value
            try:
                table[key] = convert(given, fields[key].type, strict=False)
            except ValidationError:
                shown = str(value)[:60]
                raise FairmarkError(f"{place} {key} can't be {shown}. {_advice(key)}") from None
    if isinstance(table, dict) and table.keys() <= fields.keys():
        for key in (key for key, field in fields.items() if field.required and key not in table):
            raise FairmarkError(f"{place} {key} is missing. {_advice(key)}")
    return read_table(table, shape, place)


def _advice(key: str) -> str:
    if key in _TABLES:
        return f"Give each part a heading of its own, like {_TABLES[key]}."
    return f"Write it like {key} = {_EXAMPLES.get(key, _TEXT)}."


def check_rules(table: _Rules, place: str) -> None:
    for key, amount in {"penalty": table.penalty, "cap": table.cap}.items():
        if amount is not None:
            read_amount(amount, Fraction(1), f"{place} {key}")
    if table.grace is not None:
        read_duration(table.grace, f"{place} grace")
    if table.attempts not in (None, *RULES):
        advice = suggestion(str(table.attempts), RULES)
        raise FairmarkError(f'{place} attempts: "{table.attempts}" is not a rule. {advice}')
