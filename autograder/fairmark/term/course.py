"""`course.toml`: who is in the course, what is due when, and what it is worth."""

import re
from collections import defaultdict
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from fairmark.errors import FairmarkError, suggestion
from fairmark.gradebook import Policy
from fairmark.gradebook.policy import read_moment, read_zone
from fairmark.grading.enrolment import identify
from fairmark.intake import Person, read_roster
from fairmark.term.settings import (
    POLICY_KEYS,
    AssignmentTable,
    CourseTable,
    Group,
    Limits,
    check_rules,
    checked_table,
    read_course_table,
)

COLUMNS = ("student", "slip_days_used", "total", "status")  # The assignments follow the first.
LOOPBACK = ("127.0.0.1", "localhost", "::1")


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
    table = read_course_table(path)
    read_zone(table.timezone, f"{path}: timezone")
    check_rules(table, f"{path}:")
    roster = _beside(path, table.roster, f"{path}: roster")
    people = {person.student: person for person in read_roster(roster)}
    groups = {
        name: checked_table(group, Group, f"{path}: [groups.{name}]")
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
        checked_table(table.limits, Limits, f"{path}: [limits]"),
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


def _homework(path: Path, name: str, course: CourseTable, people: dict[str, Person]) -> Homework:
    place = f"{path}: [assignments.{name}]"
    table = checked_table(course.assignments[name], AssignmentTable, place)
    check_rules(table, place)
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

    rules = {key: inherited(key, getattr(Policy(), key)) for key in POLICY_KEYS}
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
