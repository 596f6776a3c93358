"""A small assignment and its class, in the working directory, for tests of regrades.

Run with fairmark 0.1.0 in an empty folder, it also writes `gradebook/format_1_class.sql`.
"""

import json
import sqlite3
import time
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import fairmark

SETTINGS = """title = "Doubling"
module = "sums"
[questions.double]
points = 10
functions = ["double"]
[questions.half]
points = 12
uses = []
[questions.why]
points = 2
manual = true
"""
REFERENCE = "def double(x):\n    return 2 * x\n\n\ndef half(x):\n    return x / 2\n"
TESTS = """import pytest
from sums import double, half

@pytest.mark.question("double")
@pytest.mark.parametrize("x", [0, 1, 2, -1, -2])
def test_double(x):
    assert double(x) == 2 * x

@pytest.mark.question("half")
@pytest.mark.parametrize("x", [2, 4, 1, 3])
def test_half(x):
    assert half(x) == x / 2
"""
WRITTEN = """## Prompt
Why does halving undo doubling?
## Model answer
Their product is 1.
## Rubric
- 1 point: Names the product.
- 1 point: Says that it is 1.
"""
# It earns 6 of 10 and 6 of 12.
SLOPPY = "def double(x):\n    return abs(2 * x)\n\n\ndef half(x):\n    return x // 2\n"
LATE = {"due": "2027-03-12 23:59", "timezone": "UTC", "penalty": "10%"}


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new))


def notebook(code, answer):
    shared = {"cell_type": "code", "outputs": [], "execution_count": None}
    cells = [
        {**shared, "metadata": {}, "source": code},
        {**shared, "metadata": {"tags": ["fairmark-skip"]}, "source": 'fairmark.check("half")'},
        {"cell_type": "markdown", "metadata": {"tags": ["answer:why"]}, "source": answer},
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def set_up():
    write("sums/assignment.toml", SETTINGS)
    write("sums/sums.py", REFERENCE)
    write("sums/test_hidden.py", TESTS)
    write("sums/written/why.md", WRITTEN)
    write("class/ada/sums.py", SLOPPY)
    write("class/ada/answers.md", "## why\nSee my PDF.\n")
    write("class/ada/proof.pdf", b"%PDF-1.4 first")
    write("class/bo/sums.ipynb", notebook(SLOPPY, "Twice a half is 1."))
    write("class/cy/sums.py", REFERENCE)
    write("class/cy/answers.md", "## why\nIt just does.\n")


def grade(out="out", submissions="class", **options):
    return fairmark.grade("sums", submissions, out, workers=1, **options)


def edit_after_marking():
    edit("sums/assignment.toml", "points = 12", "points = 24")
    edit("class/cy/answers.md", "just", "simply")


def drop_a_test():
    edit("sums/test_hidden.py", "[0, 1, 2, -1, -2]", "[0, 1, -1, -2]")


def _as_the_release():
    def mark(book, student, question, keys, **more):
        book.rubrics.mark(book.marks([student]), question, keys, who="tutor", **more)

    set_up()
    grade(**LATE)
    drop_a_test()
    grade()
    with fairmark.open_gradebook(Path("out")) as book:
        credit = book.rubrics.add("double", "Right but for the sign.", Fraction(2), who="tutor")
        mark(book, "ada", "double", [credit.key])
        mark(book, "ada", "why", [1])
        mark(book, "ada", "why", [1, 2], comment="Neat.")
        mark(book, "bo", "why", [1])
        mark(book, "cy", "why", [])
        book.override("ada", "half", Fraction(6), who="tutor", why="Appeal refused.")
        for points in (3, None, 8):
            book.override("bo", "double", points and Fraction(points), who="tutor", why="Appeal.")
        book.override("cy", "double", Fraction(9), who="tutor", why="Style.")
        for student, points in (("ada", 0), ("bo", 2), ("cy", 0)):
            book.override(student, "late_penalty", Fraction(points), who="dean", why="By mail.")
    time.sleep(1.1)  # Times are kept to the second.
    edit_after_marking()
    grade()
    with closing(sqlite3.connect("out/gradebook.sqlite")) as db:
        head = "-- Written by fairmark 0.1.0, through tests/small_course.py. Never edit this file."
        pragmas = ("application_id", "user_version")
        values = [f"PRAGMA {p} = {db.execute(f'PRAGMA {p}').fetchone()[0]};" for p in pragmas]
        write("format_1_class.sql", "\n".join([head, *values, *db.iterdump(), ""]))


if __name__ == "__main__":
    _as_the_release()
