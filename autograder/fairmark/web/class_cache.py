"""The class in memory. It follows the gradebook, and rereads only the students who changed."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from fairmark.assignment import Question
from fairmark.gradebook import Gradebook, Item, Mark, Marks, digest
from fairmark.report.staff import attention, behaviour, failed_tests
from fairmark.report.tally import Tally
from fairmark.web.hidden_names import plain, vocabulary

HELD = 120  # Seconds for which others pass over the answer that a marker has open.
_PAPERS = re.compile(r"(?i).*\.(pdf|docx?|odt|rtf|pages|tex|html?|png|jpe?g|heic|gif|webp|svg)")


def handle(student: str) -> str:
    """Stands for an id in addresses, and on the page while names are hidden."""
    return digest(student)[:12]


def waits(question: Question, mark: Mark) -> bool:
    """Whether a marker has yet to deal with this answer."""
    unmarked = mark.points is None if question.manual else not mark.marking
    return not mark.override and (unmarked or mark.recheck)


class ClassCache:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.edition: tuple[int, ...] = ()
        self.items: dict[int, Item] = {}
        self._since: tuple[int, ...] | None = None
        self._open: dict[str, tuple[str, str, float]] = {}

    def refresh(self, book: Gradebook) -> None:
        with book.transaction():
            edition, items = book.edition(), book.rubrics.items()
            touched, since = book.touched(self._since)
            if edition != self.edition:
                self._load(book)
            else:
                for key, old in self.items.items():
                    if items[key] != old:
                        touched.update(self.holders[key])
                for marks in book.marks(touched) if touched else ():
                    self._count(self.marks[marks.student], -1)
                    self._count(marks, 1)
        self.edition, self.items, self._since = edition, items, since

    def _load(self, book: Gradebook) -> None:
        self.scheme, self.tally = book.scheme, Tally(book.scheme)
        self.marks: dict[str, Marks] = {}
        self.attention: dict[str, set[str]] = defaultdict(set)
        self.rechecks: dict[str, set[str]] = defaultdict(set)  # By question.
        self.holders: dict[int, set[str]] = defaultdict(set)  # By item.
        self._groups: dict[str, list[list[str]]] = {}
        for marks in book.marks():
            self._count(marks, 1)
        self.vocabulary = vocabulary(self.scheme)
        self.papers: dict[str, list[str]] = defaultdict(list)  # Files that may hold an answer.
        for file in book.files():
            if file.fate == "ignored" and _PAPERS.fullmatch(file.origin):
                self.papers[file.student].append(file.origin)
        self.handles = {student: handle(student) for student in self.marks}
        self.students = {short: student for student, short in self.handles.items()}
        self.words = {
            student: plain(" ".join((student, marks.handin.name, *marks.handin.aliases)))
            for student, marks in self.marks.items()
        }

    def _count(self, marks: Marks, times: int) -> None:
        self.marks[marks.student] = marks
        self.tally.count(marks, times)
        lists = [self.attention[finding.title] for finding in attention(marks)]
        for name, mark in marks.questions.items():
            lists += [self.holders[item.key] for item in mark.items]
            lists += [self.rechecks[name]] if mark.recheck else []
        for students in lists:
            (students.add if times > 0 else students.discard)(marks.student)

    def groups(self, book: Gradebook, question: Question) -> list[list[str]]:
        """Those who gave the same answer, or the same wrong values, largest group first."""
        if question.name not in self._groups:
            alike = defaultdict(list)
            for student in sorted(self.marks, key=self.handles.__getitem__):
                if (key := self._likeness(book, question, self.marks[student])) is not None:
                    alike[key].append(student)
            self._groups[question.name] = sorted(alike.values(), key=len, reverse=True)
        return self._groups[question.name]

    def _likeness(self, book: Gradebook, question: Question, marks: Marks) -> object:
        """Equal within a group, and None for a student with nothing to mark."""
        handin, mark = marks.handin, marks.questions[question.name]
        if question.manual:
            present = handin.program or question.name in handin.written or mark.marking
            # A blank, or "see my PDF", is not the same answer from two students with PDFs.
            alone = handin.student in self.papers and handin.origin
            return (handin.work(question), alone) if present else None
        if handin.program and mark.automatic is not None and mark.automatic < question.points:
            tests, result = book.result(handin.program, question.name)
            if answer := result.answers.get(question.name):
                return behaviour(failed_tests(answer, tests))
        return handin.student if mark.marking else None

    def piles(self, question: str, group: Iterable[str]) -> list[list[str]]:
        """A group, split by how it is marked, so that no key undoes a difference made by hand."""
        alike = defaultdict(list)
        for student in group:
            mark = self.marks[student].questions[question]
            made = mark.marking and (mark.marking.items, mark.marking.comment, mark.marking.scored)
            alike[made, mark.recheck, mark.override and student].append(student)
        return list(alike.values())

    def stamp(self, question: Question, students: Iterable[str]) -> str:
        """Changes when these students' work or marking does."""
        pairs = ((self.marks[s].handin, self.marks[s].questions[question.name]) for s in students)
        seen = [(h.student, h.work(question), m.marking, m.override, m.automatic) for h, m in pairs]
        return digest((question.name, seen))

    def hold(self, seat: str, question: str, student: str) -> None:
        self._open[seat] = question, student, time.monotonic()

    def next_to_mark(self, book: Gradebook, question: Question, after: str, seat: str) -> str:
        """Goes round from the group of `after`. It is "" once nothing waits."""
        groups, name = self.groups(book, question), question.name
        start = next((place for place, group in enumerate(groups) if after in group), 0)
        held = {
            student
            for other, (asked, student, since) in self._open.items()
            if other != seat and asked == name and time.monotonic() - since < HELD
        }

        def waiting() -> Iterator[list[str]]:
            for group in (*groups[start:], *groups[:start]):
                if open := [s for s in group if waits(question, self.marks[s].questions[name])]:
                    yield from self.piles(name, open)

        free = (pile for pile in waiting() if held.isdisjoint(pile) and after not in pile)
        return (next(free, None) or next((p for p in waiting() if after not in p), [""]))[0]
