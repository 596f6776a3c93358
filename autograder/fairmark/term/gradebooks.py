"""Keeping each assignment's gradebook in step with the course's roster and policy."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import structs

from fairmark.errors import FairmarkError
from fairmark.gradebook import FILE, Gradebook, Scheme, open_gradebook
from fairmark.gradebook.policy import due_for, lateness
from fairmark.grading.enrolment import follow_roster
from fairmark.term.course import Course, Homework

_EXCUSED = "excused"


@contextmanager
def open_results(homework: Homework) -> Iterator[Gradebook]:
    """The assignment's gradebook, which is made if there is none."""
    # They will hold the hidden tests' inputs and everyone's marks.
    for folder in (homework.folder.parent, homework.folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    with open_gradebook(homework.folder, create=True) as book:
        yield book


def gradebooks(course: Course) -> Iterator[tuple[Homework, Gradebook]]:
    """Those that exist, in order of due date. Each is closed when the next is asked for."""
    for homework in course.assignments.values():
        if (homework.folder / FILE).exists():
            with open_gradebook(homework.folder) as book:
                yield homework, book


def refuse_renamed(course: Course, homework: Homework, scheme: Scheme) -> None:
    """Under a new name, an assignment would start empty, as if nobody had handed it in."""
    if (homework.folder / FILE).exists():
        return
    for folder in (path.parent for path in course.results.glob(f"*/{FILE}")):
        if folder.name not in course.assignments:
            with open_gradebook(folder) as book:
                has_work = any(handin.origin for handin in book.handins().values())
                if has_work and book.scheme.name == scheme.name:
                    raise FairmarkError(
                        f"{course.path}: [assignments.{homework.name}] is new, but {folder} holds "
                        f"work on the same assignment. Call it {folder.name} again, or move that "
                        f"folder out of {course.results} to start afresh."
                    )


def follow_course(course: Course) -> list[Homework]:
    """Apply the roster, the policy and slip days. Returns the assignments that this changed."""
    changed = []
    spent: Counter[str] = Counter()
    for homework, book in gradebooks(course):
        with book.transaction(write=True):
            before = book.edition()
            follow_roster(book, tuple(course.people.values()))
            policy = structs.replace(book.policy, slip_spent=dict(+spent), **homework.rules)
            book.record_setting("policy", policy)
            let_off = excused(homework, book)
            for student, handin in book.handins().items():
                if course.slip_days and handin.origin and student not in let_off:
                    spent[student] += lateness(policy, handin).slip_days
            if book.version and book.edition() != before:
                changed.append(homework)
    return changed


def excused(homework: Homework, book: Gradebook) -> frozenset[str]:
    """Who is excused, in course.toml or on the site."""
    return homework.excused.union(book.setting(_EXCUSED, dict[str, str]) or ())


def excuse(homework: Homework, student: str, who: str, wanted: bool) -> None:
    if student in homework.excused and not wanted:
        raise FairmarkError(f"course.toml excuses {student}. Take them out of `excused` there.")
    with open_results(homework) as book, book.transaction(write=True):
        granted = book.setting(_EXCUSED, dict[str, str]) or {}
        granted.pop(student, None)
        book.record_setting(_EXCUSED, granted | ({student: who} if wanted else {}))


def extend(homework: Homework, student: str, until: str) -> None:
    """Give a student their own deadline: a time or a duration. With "", they have the class's."""
    with open_results(homework) as book, book.transaction(write=True):
        others = {id: text for id, text in book.policy.extensions.items() if id != student}
        policy = structs.replace(book.policy, extensions=others | {student: until})
        due = due_for(policy, student)
        if due and due < homework.due:
            raise FairmarkError(
                f'"{until}" is before the deadline of the class. Give a later time.'
            )
        book.record_setting(
            "policy", policy if until else structs.replace(policy, extensions=others)
        )
