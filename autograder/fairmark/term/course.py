"""`course.toml`: who is in the course, what is due when, and what it is worth."""

import re
from collections import defaultdict
from datetime import date, datetime
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct, ValidationError, convert, structs

from fairmark.assignment.settings import read_table, read_toml
from fairmark.errors import FairmarkError, suggestion
from fairmark.gradebook import Policy
from fairmark.gradebook.policy import RULES, read_amount, read_duration, read_moment, read_zone
from fairmark.grading.enrolment import identify
from fairmark.intake import Person, read_roster

COLUMNS = ("student", "slip_days_used", "total", "status")  # The assignments follow the first.
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_RULES = ("penalty", "grace", "cap", "attempts")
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


class _AssignmentTable(_Rules, frozen=True):
    source: str
    due: str
    group: str = ""
    opens: str = ""
    closes: str = ""
    handout: str = ""
    column: str = ""
    out_of: Annotated[float, Meta(gt=0, le=10**6)] | None = None
    excused: tuple[str | int, ...] = ()


class _CourseTable(_Rules, frozen=True):
    title: str
    roster: str
    timezone: str
    assignments: dict[str, Any] = {}
    groups: dict[str, Any] = {}
    limits: dict[str, Any] = {}
    slip_days: Count = 0
    url: str = ""


class Homework(Struct, frozen=True):
    """An assignment as this course sets it."""

    name: str
    source: Path
    folder: Path  # Its results.
    group: str
    due: datetime
    opens: datetime | None
    closes: datetime | None
    rules: dict[str, Any]  # The fields of its gradebook's `Policy` that the course decides.
    teams: dict[str, tuple[str, ...]]  # By student, for those who hand in together.
    excused: frozenset[str]
    handout: Path | None
    column: str  # Its heading in the LMS, if that is neither its name nor its title.
    out_of: Fraction | None  # What that column is out of, if it differs from the assignment.

    def team(self, student: str) -> tuple[str, ...]:
        return self.teams.get(student, (student,))

    def has_opened(self, now: datetime) -> bool:
        return self.opens is None or self.opens <= now


class Course(Struct, frozen=True):
    path: Path
    title: str
    roster: Path
    people: dict[str, Person]
    timezone: str
    slip_days: int
    groups: dict[str, Group]
    assignments: dict[str, Homework]  # In order of due date.
    url: str
    limits: Limits

    @property
    def results(self) -> Path:
        return self.path.parent / "results"

    @property
    def secrets(self) -> list[Path]:
        """What no student's code may read."""
        sources = (homework.source for homework in self.assignments.values())
        return [path.resolve() for path in (self.path, self.roster, self.results, *sources)]


def load_course(path: Path) -> Course:
    try:
        document = read_toml(path)
    except FairmarkError as error:
        advice = ' Put times, percentages and paths in plain "quotes", with / in paths.'
        raise FairmarkError(f"{error}{advice * path.is_file()}") from None
    table = _table(document, _CourseTable, f"{path}:")
    read_zone(table.timezone, f"{path}: timezone")
    _check_rules(table, f"{path}:")
    roster = _beside(path, table.roster, f"{path}: roster")
    people = {person.student: person for person in read_roster(roster)}
    groups = {
        name: _table(group, Group, f"{path}: [groups.{name}]")
        for name, group in table.groups.items()
    }
    if groups and not any(group.weight for group in groups.values()):
        raise FairmarkError(f"{path}: every group has weight = 0. Give one a weight above 0.")
    _check_names(path, list(table.assignments))
    assignments = [_homework(path, name, table, people) for name in table.assignments]
    assignments.sort(key=lambda homework: homework.due.timestamp())
    return Course(
        path,
        table.title,
        roster,
        people,
        table.timezone,
        table.slip_days,
        groups or {"": Group(1)},
        {homework.name: homework for homework in assignments},
        table.url and read_url(table.url, f"{path}: url"),
        _table(table.limits, Limits, f"{path}: [limits]"),
    )


def read_url(text: str, place: str) -> str:
    """An address as a browser gives it in `Origin`."""
    url = text.strip().lower().rstrip("/")
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[::1\])(:\d{1,5})?", url):
        raise FairmarkError(
            f'{place}: "{text}" is not the address of a whole site. '
            'Write it like "https://marks.example.edu", with nothing after the host or port.'
        )
    if url.startswith("http:") and not is_loopback(url):
        raise FairmarkError(
            f'{place}: over "{text}", anyone on the network could read the links. '
            'Put the site behind an HTTPS proxy, and begin the address with "https://".'
        )
    return url.removesuffix(":443" if url.startswith("https:") else ":80")


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK


def _table(table: Any, shape: Any, place: str) -> Any:
    fields = {field.name: field for field in structs.fields(shape)}
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in _CourseTable.__struct_fields__ and key not in fields:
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


def _beside(path: Path, name: str, place: str) -> Path:
    found = path.parent / Path(name.replace("\\", "/")).expanduser()
    if not (name and found.exists()):
        raise FairmarkError(f'{place}: there is no "{found}". Give its path from {path.name}.')
    return found


def _check_names(path: Path, names: list[str]) -> None:
    if not names:
        raise FairmarkError(f"{path}: it has no assignment. Add one as [assignments.hw1].")
    taken = set(COLUMNS)
    for name in names:
        if not re.fullmatch(r"[^\W_][\w-]{0,59}", name):
            raise FairmarkError(
                f'{path}: [assignments."{name}"] also names a folder and a web page. '
                'Use only letters, digits, "-" and "_".'
            )
        if name.casefold() in taken:
            raise FairmarkError(
                f"{path}: [assignments.{name}] has the name of another assignment, or of a column "
                "of the term's marks. Choose another."
            )
        taken.add(name.casefold())


def _check_rules(table: _Rules, place: str) -> None:
    for key, amount in {"penalty": table.penalty, "cap": table.cap}.items():
        if amount is not None:
            read_amount(amount, Fraction(1), f"{place} {key}")
    if table.grace is not None:
        read_duration(table.grace, f"{place} grace")
    if table.attempts not in (None, *RULES):
        advice = suggestion(str(table.attempts), RULES)
        raise FairmarkError(f'{place} attempts: "{table.attempts}" is not a rule. {advice}')


def _homework(path: Path, name: str, course: _CourseTable, people: dict[str, Person]) -> Homework:
    place = f"{path}: [assignments.{name}]"
    table = _table(course.assignments[name], _AssignmentTable, place)
    _check_rules(table, place)
    if table.group not in (course.groups or [""]):
        fault = f'"{table.group}" has no [groups.{table.group}]' if table.group else "it is missing"
        raise FairmarkError(f"{place} group: {fault}. {suggestion(table.group, course.groups)}")
    due = read_moment(table.due, course.timezone, f"{place} due")
    opens, closes = (
        read_moment(text, course.timezone, f"{place} {key}") if text else None
        for key, text in (("opens", table.opens), ("closes", table.closes))
    )
    if opens and opens > due:
        raise FairmarkError(f"{place} opens: it is after due. Make it earlier, or leave it out.")
    if closes and closes < due:
        raise FairmarkError(f"{place} closes: it is before due. Make it later, or leave it out.")

    def inherited(key: str, default: object) -> Any:
        values = (getattr(table, key), getattr(course, key), default)
        return next(value for value in values if value is not None)

    rules = {key: inherited(key, getattr(Policy(), key)) for key in _RULES}
    rules |= {"due": table.due, "timezone": course.timezone, "slip_days": course.slip_days}
    try:
        excused = frozenset(identify(str(who), people.values()) for who in table.excused)
    except FairmarkError as error:
        raise FairmarkError(f"{place} excused: {error}") from None
    handout = _beside(path, table.handout, f"{place} handout") if table.handout else None
    if handout and not handout.is_file():
        raise FairmarkError(f"{place} handout: {handout} is a folder. Give a zip of it.")
    return Homework(
        name=name,
        source=_beside(path, table.source, f"{place} source"),
        folder=path.parent / "results" / name,
        group=table.group,
        due=due,
        opens=opens,
        closes=closes,
        rules=rules,
        teams=_teams(people, place) if inherited("teams", False) else {},
        excused=excused,
        handout=handout,
        column=table.column,
        out_of=Fraction(str(table.out_of)) if table.out_of else None,
    )


def _teams(people: dict[str, Person], place: str) -> dict[str, tuple[str, ...]]:
    members = defaultdict(list)
    for person in people.values():
        if person.group:
            members[person.group].append(person.student)
    if not members:
        raise FairmarkError(f'{place} teams: the roster names none. Give it a column "group".')
    return {student: tuple(sorted(team)) for team in members.values() for student in team}
