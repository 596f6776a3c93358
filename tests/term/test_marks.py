"""The term's marks, from gradebooks alone."""

import itertools
import math
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest

from courses import ANSWERS, RIGHT, assignment, table, write_course
from fairmark.cli import main
from fairmark.gradebook import open_gradebook
from fairmark.term.course import load_course
from fairmark.term.gradebooks import excuse, extend, follow_course, open_results
from fairmark.term.marks import term_marks
from sample_records import SCHEME, WITH_ESSAY, hand_in, result

START = datetime(2021, 1, 4, 23, 59, tzinfo=UTC)
WORTH = {"m1": 1, "m2": 1, "m3": 1, "v1": 2, "v2": 2}  # Of 7 points.


def due(week):
    return f"{START + timedelta(weeks=week):%Y-%m-%d %H:%M}"


def enter(path, name, scheme=SCHEME, **work):
    """Each student's failing tests, and their hours after the deadline."""
    homework = load_course(path).assignments[name]
    with open_results(homework) as book:
        book.record_scheme(scheme)
        for student, (failing, hours) in work.items():
            time = homework.due + timedelta(hours=hours)
            hand_in(book, student, result(failing=failing), time=time)


def grades(path, *options):
    assert main(["grades", str(path), "--out", str(path.with_name("term.csv")), *options]) == 0
    return table(path.with_name("term.csv"))


@pytest.mark.parametrize("seed", range(8))
def test_totals_equal_an_independent_calculation_exactly(tmp_path, seed):
    draw = random.Random(seed)
    students, slip_days = [f"s{n}" for n in range(12)], draw.randrange(5)
    groups = {f"g{n}": (draw.choice([0.1, 12.5, 30, 70]), draw.randrange(3)) for n in range(3)}
    weeks = draw.sample(range(9), 7)  # Listed out of order. The last two weeks are still to come.
    setting = {
        w: (draw.choice([*groups]), draw.choice([0, 10, 35]), draw.choice([50, 100])) for w in weeks
    }
    text = f"slip_days = {slip_days}\n"
    text += "".join(
        f"[groups.{g}]\nweight = {w}\ndrop_lowest = {d}\n" for g, (w, d) in groups.items()
    )
    for week, (group, per_day, cap) in setting.items():
        text += assignment(
            f"hw{week}", due(week), group=group, penalty=f"{per_day}%", cap=f"{cap}%"
        )
    path = write_course(tmp_path, text, students)
    course, pairs = load_course(path), list(itertools.product(students, weeks))
    work = {
        pair: (draw.sample([*WORTH], draw.randrange(4)), draw.choice([-5, 0, 1, 24, 25, 70, 99]))
        for pair in draw.sample(pairs, 70)
    }
    excused, extended = draw.sample(pairs, 12), draw.sample(pairs, 12)
    for week in weeks:
        enter(path, f"hw{week}", **{s: own for (s, w), own in work.items() if w == week})
    follow_course(course)
    for student, week in excused:
        excuse(course.assignments[f"hw{week}"], student, "staff", True)
    for student, week in extended:
        extend(course.assignments[f"hw{week}"], student, "1d")
    follow_course(course)

    def expected(student):
        purse, percentages = slip_days, {group: [] for group in groups}
        for week in sorted(w for w in weeks if w < 7 and (student, w) not in excused):
            group, per_day, cap = setting[week]
            failing, hours = work.get((student, week), (WORTH, 0))
            charged = 0
            for _ in range(math.ceil(hours / 24) - ((student, week) in extended)):
                purse, charged = (purse - 1, charged) if purse else (0, charged + 1)
            earned = Fraction(100 * (7 - sum(WORTH[test] for test in failing)), 7)
            percentages[group].append(max(Fraction(), earned - min(charged * per_day, cap)))
        parts = []
        for group, own in percentages.items():
            if own:  # The best choice of those to keep, by trying every one.
                kept = max(1, len(own) - groups[group][1])
                best = max(sum(some) for some in itertools.combinations(own, kept))
                parts.append((Fraction(str(groups[group][0])), best / kept))
        return sum(w * mean for w, mean in parts) / sum(w for w, _ in parts), slip_days - purse

    rows = term_marks(course, START + timedelta(weeks=6, days=6))
    assert [(row.total, row.slip_days_used) for row in rows] == list(map(expected, students))


def test_the_table_has_its_columns_and_each_results_folder_agrees(tmp_path):
    text = 'penalty = "1"\nslip_days = 2\n' + assignment("hw2", due(2), excused=["Bo Test"])
    path = write_course(tmp_path, text + assignment("hw1", due(1)) + assignment("hw3"))
    enter(path, "hw1", ada=((), 1), bo=(["v2"], 0))
    enter(path, "hw2", ada=((), 60))
    grades(path)
    assert (tmp_path / "term.csv").read_text() == (
        "student,hw1,hw2,hw3,slip_days_used,total,status\n"
        "ada,7,5,,2,85.7143,graded\n"
        "bo,5,excused,,0,71.4286,graded\n"
    )
    assert table(tmp_path / "results/hw2/grades.csv")["ada"]["total"] == "5"


def test_work_that_staff_have_yet_to_grade_or_mark_is_no_final_zero(tmp_path):
    path = write_course(tmp_path, assignment("hw1", due(1)) + assignment("hw2", due(2)))
    enter(path, "hw1", WITH_ESSAY, ada=((), 0))
    assert grades(path)["bo"]["hw2"] == ""
    enter(path, "hw2")  # As when the site runs, and this one's work comes through an LMS.
    assert [(r["hw2"], r["total"], r["status"]) for r in grades(path).values()] == [
        ("", "", "awaiting")
    ] * 2
    enter(path, "hw2", ada=((), 0), stranger=((), 0))
    statuses = {student: row["status"] for student, row in grades(path).items()}
    assert statuses == {"ada": "awaiting", "bo": "graded", "stranger": "not on the roster"}
    assert grades(path, "--blank-unfinished")["ada"]["total"] == ""


def test_a_folder_that_is_moved_in_takes_the_rosters_ids_with_its_marks_by_hand(tmp_path):
    path = write_course(tmp_path, assignment("hw1", due(1)))
    enter(path, "hw1", **{"ada@example.edu": (["m1"], 0)})
    with open_gradebook(tmp_path / "results/hw1") as book:
        book.override("ada@example.edu", "mean", Fraction(5, 2), who="staff", why="Rounding.")
    assert {student: row["hw1"] for student, row in grades(path).items()} == {
        "ada": "6.5",
        "bo": "0",
    }


def test_into_fills_every_column_that_counts_and_no_other_cell(tmp_path, capsys):
    text = assignment("hw1", due(1)) + assignment("hw2", due(2), excused=["bo"], column="Spread")
    path = write_course(tmp_path, text + assignment("hw3"))
    enter(path, "hw1", ada=((), 0), bo=(["v2"], 0))
    enter(path, "hw2", ada=(["m1"], 0))
    export = (
        "Student,ID,SIS Login ID,Section,HW1 (11),Spread (12),hw3 (13)\r\n"
        "Points Possible,,,,7,14,7\r\n"
        '"Test, Ada",901,ada,A,{},{},\r\n"Test, Bo",902,bo,A,{},,\r\n'
    )
    (tmp_path / "canvas.csv").write_bytes(export.format("", "", "").encode())
    command = [
        "grades",
        str(path),
        "--into",
        str(tmp_path / "canvas.csv"),
        "--out",
        str(tmp_path / "up.csv"),
    ]
    assert main(command) == 2
    assert "out_of = 14" in capsys.readouterr().err
    assert not (tmp_path / "up.csv").exists()
    path.write_text(path.read_text().replace("column =", "out_of = 14\ncolumn ="))
    assert main(command) == 0
    assert (tmp_path / "up.csv").read_bytes() == export.format(7, 12, 5).encode()


def test_grade_puts_a_download_under_the_courses_roster_and_policy(tmp_path, capsys):
    text = 'penalty = "1"\nslip_days = 2\n' + assignment("hw0", due(0), source="handout.zip")
    path = write_course(tmp_path, text + assignment("hw1", due(1)))
    enter(path, "hw0", ada=((), 1))
    work = tmp_path / "submitted/ada@example.edu/stats"
    work.mkdir(parents=True)
    (work / "stats.py").write_bytes(RIGHT)
    (work / "answers.md").write_bytes(ANSWERS)
    (work / "timestamp.txt").write_text("2021-01-14 12:00:00 UTC")
    command = ["grade", str(tmp_path / "stats"), str(tmp_path / "submitted"), "--course", str(path)]
    assert main([*command, "--penalty", "0"]) == 2
    assert "Set `penalty` in" in capsys.readouterr().err
    assert main(command) == 0
    rows = table(tmp_path / "results/hw1/grades.csv")
    assert {student: row["total"] for student, row in rows.items()} == {"ada": "5", "bo": "0"}
