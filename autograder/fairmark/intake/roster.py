"""Who is in the class: from a plain list, or from an LMS's own export of its gradebook."""

import re
from collections import Counter
from pathlib import Path

from fairmark.errors import FairmarkError
from fairmark.intake.records import Person
from fairmark.intake.table import Row, Table, label, read_table

# The first of these that a row fills is the student's id, and the rest are aliases.
_IDS = (
    "canvasuserid",
    *("id", "username", "studentid", "orgdefinedid", "sid", "userid", "idnumber", "studentnumber"),
    *("identifier", "sisuserid", "sisloginid", "login", "loginid", "netid", "lmsuserid"),
)
_CONTACTS = ("email", "emailaddress", "github", "githubusername")
_NAMES = ("name", "fullname", "studentname")
_FIRST, _LAST = ("firstname", "givenname", "first"), ("lastname", "surname", "familyname", "last")
_GROUPS = ("group", "groupname", "team", "gruppe", "groupe", "grupo", "gruppo", "groep")
_SUMMARIES = ("pointspossible", "total", "average")
ABOUT_STUDENTS = {"student", *_IDS, *_CONTACTS, *_NAMES, *_FIRST, *_LAST, *_GROUPS}


def read_roster(path: Path) -> tuple[Person, ...]:
    return tuple(dict.fromkeys(person for _, person in people(read_class_table(path))))


def read_class_table(path: Path) -> Table:
    return read_table(path, ABOUT_STUDENTS)


def participant_prefix(table: Table) -> str | None:
    """Of Moodle's grading worksheet: `Participant `, or what that is in the site's language."""
    first = table.column("identifier") or 0
    found = [re.fullmatch(r"(\D+)\d+", row[first]) for row in table.rows]
    prefixes = Counter(match[1] for match in found if match)
    # Every language has "Last modified (submission)" and "Last modified (grade)".
    pairs = Counter(cell.partition("(")[0] for cell in table.header.cells if cell.endswith(")"))
    prefix = max(prefixes, key=prefixes.__getitem__, default="")
    if prefixes[prefix] * 2 >= len(found) > 0:  # Staff may have added a row, such as a total.
        translated = 2 in pairs.values() and table.column("student", "username") is None
        if translated or prefix.casefold() == "participant ":
            return prefix
    return None


def is_canvas(table: Table) -> bool:
    """Whether it is Canvas's export of a gradebook, or of a set of groups."""
    forms = (
        ("student", "id", "section"),
        ("lastname", "firstname", "id", "section"),
        ("canvasuserid",),
    )
    return any(table.has(*labels) for labels in forms)


def people(table: Table) -> list[tuple[Row, Person]]:
    """The rows that are students, each with who it is."""
    name, student = table.column(*_NAMES), table.column("student")
    first, last, group = table.column(*_FIRST), table.column(*_LAST), table.column(*_GROUPS)
    ids = [table.column(one) for one in _IDS]
    if name is None and last is None and any(column is not None for column in ids):
        name, student = student, None  # As in Canvas: Student,ID.
    ids = [student, *ids, *map(table.column, _CONTACTS)]
    if prefix := participant_prefix(table):
        ids.insert(0, table.column("identifier") or 0)
        # With anonymous marking the second column is a status, which many rows share.
        distinct, count = len({row[1] for row in table.rows}), len(table.rows)
        if name is None and (distinct == count or distinct > max(3, count / 2)):
            name = 1
    columns = list(dict.fromkeys(column for column in ids if column is not None))
    if not columns:
        raise FairmarkError(
            f"{table.path}, line {table.header.line}: no column holds the students' ids. "
            'Head one "student", "id", "username" or "email".'
        )

    lms = "moodle" if prefix else "canvas" if is_canvas(table) else ""
    found: list[tuple[Row, Person]] = []
    seen: dict[str, tuple[Row, Person]] = {}
    for row in table.rows:
        # Brightspace puts "#" before ids, so that spreadsheets keep their zeros.
        own = [row[column].removeprefix("#").removeprefix(prefix or "") for column in columns]
        own = list(dict.fromkeys(re.sub(r"^(\d+)\.0$", r"\1", one) for one in own if one))
        full = row[name] or f"{row[first]} {row[last]}".strip()
        if not (own or full) or (label(own[0] if own else full) in _SUMMARIES and len(own) < 2):
            continue
        place = f"{table.path}, line {row.line}"
        if not own:
            raise FairmarkError(f'{place}: "{full}" has no id. Give one, or remove the row.')
        if re.fullmatch(r"\d[.,]\d+E\+\d+", own[0]):
            raise FairmarkError(
                f'{place}: a spreadsheet has rounded the id "{own[0]}". Export the file again, '
                "and keep that column as text."
            )
        person = Person(own[0], full, tuple(own[1:]), row[group], lms)
        earlier, same = seen.setdefault(person.student, (row, person))
        if same.name != person.name:
            raise FairmarkError(
                f'{place}: "{person.student}" is also the id of "{same.name}" on line '
                f"{earlier.line}. Give each student their own."
            )
        found.append((row, same))
    if not found:
        raise FairmarkError(f"{table.path}: there are no students below the header.")
    return found
