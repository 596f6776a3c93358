import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import pytest

from fairmark import FairmarkError
from fairmark.gradebook import FILE, Handin, lock, open_gradebook
from fairmark.gradebook.folders import folded
from sample_records import hand_in, result


def test_a_gradebook_of_format_1_opens_with_the_same_marks(tmp_path):
    script = Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.executescript(script)
    with open_gradebook(tmp_path) as book:
        marks = book.marks_of("ada")
        assert (marks.raw, marks.penalty, marks.status) == (8, Fraction("0.9"), "graded")
        assert marks.questions["mean"].marking.comment == "See line 2."
        assert book.program(marks.handin.program).filename == "stats.py"
        assert book.result(marks.handin.program)[1] == result(failing={"m2"})
        assert marks.flags == ()


@pytest.mark.parametrize(
    ("statement", "message"),
    [("user_version = 3", "Upgrade fairmark"), ("application_id = 7", "not a fairmark gradebook")],
)
def test_a_later_format_or_another_database_is_refused(book, statement, message):
    book.db.execute(f"PRAGMA {statement}")
    with pytest.raises(FairmarkError, match=message), open_gradebook(book.folder):
        pass


def test_a_missing_or_damaged_file_is_named_and_left_alone(tmp_path):
    with pytest.raises(FairmarkError, match="there is no gradebook"), open_gradebook(tmp_path):
        pass
    (tmp_path / FILE).write_bytes(b"student,total\n" * 99)
    with pytest.raises(FairmarkError, match="backup"), open_gradebook(tmp_path, create=True):
        pass
    assert (tmp_path / FILE).read_bytes() == b"student,total\n" * 99


@pytest.mark.parametrize("statement", ["DELETE FROM runs", "UPDATE answers SET passed = '111'"])
def test_runs_are_append_only(book, statement):
    hand_in(book, "ada", result())
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        book.db.execute(statement)


def test_many_writers_at_once_lose_nothing(book):
    hand_in(book, "ada", result())

    def write(index):
        with open_gradebook(book.folder) as own:
            own.override("ada", "mean", Fraction(1), who="tutor", why=str(index))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(40)))
    assert sorted(int(override.why) for override in book.overrides()) == list(range(40))


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    with (
        lock(tmp_path, "grade"),
        pytest.raises(FairmarkError, match="another fairmark command"),
        lock(tmp_path, "grade"),
    ):
        pass
    with lock(tmp_path, "grade"):
        pass


def test_reading_one_student_takes_the_same_steps_in_a_class_of_any_size(book):
    def steps():
        counted = []
        book.db.set_progress_handler(lambda: counted.append(1), 1)
        book.result(book.marks_of("0").handin.program, "mean")
        book.db.set_progress_handler(None, 1)
        return len(counted)

    for student in range(10):
        hand_in(book, str(student), result())
    small = steps()
    for student in range(10, 300):
        hand_in(book, str(student), result())
    assert steps() <= small * 1.1


def test_every_id_gets_a_safe_folder_of_its_own_and_an_ordinary_id_keeps_its_name(book):
    ordinary = ["007", "Ann Lee", "ann", "hw4 (1)", "José", "o'brien@example.edu", "李雷"]
    awkward = ["ANN", "Jose\u0301", "..", ".", "", "../x", "a/b", "a\\b", "a_b", "CON", "nul.txt"]
    awkward += ["Grades.csv", "index.html", FILE + "-wal", ".grade.lock", "x.", "x ", "a\nb"]
    awkward += ["é" * 300, "é" * 301, "-rf", "C:", "\x1b[2J"]
    for student in ordinary + awkward:
        book.record_handin(Handin(student))
    folders = {marks.student: marks.folder for marks in book.marks()}
    assert [folders[student] for student in ordinary] == ordinary
    assert len({folded(name) for name in folders.values()}) == len(ordinary + awkward)
    assert [student for student in awkward if folders[student] == student] == ["a_b"]
    for name in folders.values():
        (book.folder / name).mkdir()
        assert (book.folder / name).resolve().parent == book.folder.resolve()
        assert name.isprintable()
