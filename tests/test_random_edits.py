"""Seeded random edits to a course. After each, the marks are a fresh run's, or are flagged.

The test keeps its own account of what each mark by hand was given for, from the files that it
wrote and from fresh runs, so it also finds a flag that is missing or has no cause.
"""

import random
import shutil
from contextlib import ExitStack, nullcontext
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import fairmark
from fairmark.formats.source import load_source
from small_course import LATE, REFERENCE, SLOPPY, write

STUDENTS, PENALTY = ("ada", "bo", "cy"), "late_penalty"
QUESTIONS = ("double", "half", "why")
TESTS = """import pytest
from sums import double, half

@pytest.fixture
def test_data():
    return {cases}

@pytest.mark.question("{double}")
@pytest.mark.parametrize("place", range(3))
def test_double(test_data, place):
    assert double(test_data[place]) == 2 * test_data[place]

@pytest.mark.question("{half}")
@pytest.mark.parametrize("x", [2, 1])
def test_half(x):
    assert half(x) == x / 2
"""
ITEMS = ("Names the product.", "Says that it is 1.")
NAMES = (("double", "half"), ("twice", "half"), ("half", "double"))
# Each part of the course, and the values that it may take. The first is where it starts.
CHOICES = {
    "cases": ([1, -1, -2], [1, 2, -2]),
    "names": NAMES,
    "essay": ("why", "reason"),
    "double": (6, 12),
    "half": (4, 8),
    "rubric": ((1, 1), (0.5, 1.5), (2,)),
    "due": ("2027-03-12 23:59", "2027-03-14 23:59"),
    **{("code", student): (SLOPPY, REFERENCE, SLOPPY + "# Again.\n") for student in STUDENTS},
    **{("answer", student): ("It does.", "The product is 1.") for student in STUDENTS},
    **{("pdf", student): ("", "%PDF-1.4 first", "%PDF-1.4 second") for student in STUDENTS},
    **{("day", student): (12, 14, 16) for student in STUDENTS},
    **{("extension", student): ("none", "2d") for student in STUDENTS},
}


@pytest.fixture(scope="module")
def engines():
    """Real engines, each kept for the tests and names that it was started on."""
    with ExitStack() as stack:
        yield SimpleNamespace(stack=stack, started={})


class Course:
    def __init__(self, seed, engines):
        self.random, self.engines = random.Random(seed), engines
        self.state = {part: values[0] for part, values in CHOICES.items()}
        self.given = {}  # By student and question: what was given, and for what.
        self.regrade()

    def name(self, question):
        names = dict(zip(QUESTIONS, (*self.state["names"], self.state["essay"]), strict=True))
        return names.get(question, question)

    def write_files(self):
        state, essay = self.state, self.state["essay"]
        for folder in ("sums/written", "class"):
            shutil.rmtree(folder, ignore_errors=True)
        tables = "".join(
            f'[questions.{self.name(q)}]\npoints = {state[q]}\nfunctions = ["{q}"]\nuses = []\n'
            for q in QUESTIONS[:2]
        )
        manual = f"[questions.{essay}]\npoints = 2\nmanual = true\n"
        write("sums/assignment.toml", f'title = "Sums"\nmodule = "sums"\n{tables}{manual}')
        write("sums/sums.py", REFERENCE)
        names = {question: self.name(question) for question in QUESTIONS}
        write("sums/test_hidden.py", TESTS.format(cases=state["cases"], **names))
        items = "".join(
            f"- {p} points: {t}\n" for p, t in zip(state["rubric"], ITEMS, strict=False)
        )
        write(
            f"sums/written/{essay}.md", f"## Prompt\nWhy?\n## Model answer\nSo.\n## Rubric\n{items}"
        )
        for student in STUDENTS:
            write(f"class/{student}/sums.py", state["code", student])
            write(f"class/{student}/answers.md", f"## {essay}\n{state['answer', student]}\n")
            if state["pdf", student]:
                write(f"class/{student}/proof.pdf", state["pdf", student])
        rows = "".join(f"{s},2027-03-{state['day', s]} 12:00\n" for s in STUDENTS)
        write("times.csv", f"student,time\n{rows}")

    def grade(self, out):
        source, key = load_source(Path("sums")), Path("sums/test_hidden.py").read_text("utf-8")

        def start(**_):
            if key not in self.engines.started:
                own = load_source(
                    shutil.copytree(Path("sums"), Path(f"copy{len(started)}")).resolve()
                )
                started[key] = _remembering(self.engines.stack.enter_context(own.start(workers=1)))
            return nullcontext(started[key])

        started = self.engines.started
        options = LATE | {"due": self.state["due"], "times": "times.csv"}
        options["extensions"] = {student: self.state["extension", student] for student in STUDENTS}
        return fairmark.grade(replace(source, start=start), "class", out, **options)

    def regrade(self):
        self.write_files()
        graded = self.grade("out")
        shutil.rmtree("fresh", ignore_errors=True)
        self.fresh = self.grade("fresh").marks
        return graded

    def grounds(self, student, question):
        """From the files and the fresh run alone."""
        state, marks = self.state, self.fresh[student]
        code, answer, pdf = (state[part, student] for part in ("code", "answer", "pdf"))
        if question == PENALTY:
            late = marks.lateness
            return code, answer, pdf, late.due, late.time, marks.possible
        work = answer if question == "why" else (code, state[question])
        return work, pdf, marks.questions[self.name(question)].automatic, marks.lateness.days

    def give(self, book, student, question, what):
        """An override's points, or the texts of rubric items."""
        name = self.name(question)
        if isinstance(what, int):
            return book.override(student, name, Fraction(what), who="tutor", why="Appeal.")
        if question != "why" and not book.rubrics.of(name):
            book.rubrics.add(name, "Nearly.", Fraction(1), who="tutor")
        keys = [item.key for item in book.rubrics.of(name) if item.text in what]
        return book.rubrics.mark(book.marks([student]), name, keys, who="tutor")

    # The kinds of step

    def edit(self, book):
        whole_class = self.random.random() < 0.6
        parts = [part for part in CHOICES if isinstance(part, str) == whole_class]
        part, before = self.random.choice(parts), {m.student: m.total for m in book.marks()}
        self.state[part] = self.random.choice([v for v in CHOICES[part] if v != self.state[part]])
        graded = self.regrade()
        moved = {m.student: (m.before, m.after) for m in graded.moves if m.before != m.after}
        totals = {student: (before[student], graded.marks[student].total) for student in STUDENTS}
        assert moved == {student: pair for student, pair in totals.items() if pair[0] != pair[1]}
        for given in self.given.values():
            if given.items and ITEMS[1] in given.what and len(self.state["rubric"]) == 1:
                given.what, given.lost_item = given.what - {ITEMS[1]}, True

    def mark_by_hand(self, book):
        student, question = self.random.choice(STUDENTS), self.random.choice([*QUESTIONS, PENALTY])
        if (student, question) in self.given:
            return
        items = question != PENALTY and self.random.random() < 0.6
        texts = ITEMS[: len(self.state["rubric"])] if question == "why" else ["Nearly."]
        what = {*self.random.sample(texts, self.random.randint(1, len(texts)))} if items else 1
        self.give(book, student, question, what)
        grounds = self.grounds(student, question)
        made = {"items": items, "what": what, "grounds": grounds, "first": grounds}
        self.given[student, question] = SimpleNamespace(**made, lost_item=False)

    def settle(self, book):
        if not (flags := [flag for marks in book.marks() for flag in marks.flags]):
            return
        flag, keep = self.random.choice(flags), self.random.random() < 0.5
        [key] = [
            (s, q) for s, q in self.given if (s, self.name(q)) == (flag.student, flag.question)
        ]
        before = book.marks_of(flag.student).total
        book.settle(flag, keep, who="lecturer")
        if keep:
            assert book.marks_of(flag.student).total == before
            self.given[key].grounds, self.given[key].lost_item = self.grounds(*key), False
        else:
            del self.given[key]

    def check(self, book):
        shutil.rmtree("marked", ignore_errors=True)
        with fairmark.open_gradebook(Path(shutil.copytree("fresh", "marked"))) as fresh:
            for (student, question), given in self.given.items():
                self.give(fresh, student, question, given.what)
            expected = {marks.student: marks for marks in fresh.marks()}
        changed = {
            (student, self.name(question))
            for (student, question), given in self.given.items()
            if given.lost_item or given.grounds != self.grounds(student, question)
        }
        assert {(f.student, f.question) for marks in book.marks() for f in marks.flags} == changed
        for marks in book.marks():
            other, exact = expected[marks.student], True
            for question in QUESTIONS:
                ours, theirs = marks.mark(self.name(question)), other.mark(self.name(question))
                assert ours.automatic == theirs.automatic
                given = self.given.get((marks.student, question))
                most = theirs.points
                if given and given.items and question != "why":
                    # Credit that was given for a lower mark of the tests doesn't count twice.
                    (_, points), _, automatic, _ = given.first
                    lifted = automatic / points * self.state[question] + 1
                    most = min(most, max(lifted, theirs.automatic))
                assert ours.points == most
                exact &= most == theirs.points
            assert not exact or (marks.total, marks.status) == (other.total, other.status)


def _remembering(engine):
    results, real = {}, engine.grade

    def grade(jobs):
        jobs = dict(jobs)
        results.update(real(job for job in jobs.items() if job[0] not in results))
        return ((key, results[key]) for key in jobs)

    engine.grade = grade
    return engine


@pytest.mark.parametrize("seed", range(2))
def test_after_any_edit_the_marks_are_those_of_a_fresh_run_or_are_flagged(
    seed, engines, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    course = Course(seed, engines)
    with fairmark.open_gradebook(Path("out")) as book:
        for _ in range(80):
            course.random.choice([course.edit, course.mark_by_hand, course.settle])(book)
            course.check(book)
