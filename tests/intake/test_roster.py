import io

import openpyxl
import pytest

from downloads import WORK, marks, take, work, write
from fairmark import FairmarkError
from fairmark.intake import Person, read_roster
from fairmark.intake.roster import read_class_table

CLEAN = 'student,name,email\n007,"Müller, Zoë",zoe@example.edu\n0042,Bo Kim,bo@example.edu\n'
PEOPLE = (
    Person("007", "Müller, Zoë", ("zoe@example.edu",)),
    Person("0042", "Bo Kim", ("bo@example.edu",)),
)


def roster(tmp_path, content):
    return read_roster(write(tmp_path, {"roster.csv": content}) / "roster.csv")


def separated(separator):
    return CLEAN.replace('"', "").replace(",", separator).replace(f"{separator} ", ", ")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("cp1252"),
        separated("\t").encode("utf-16"),
        separated(";"),
        "sep=;\n" + separated(";"),
        CLEAN.replace("student,name,email", " Student ID , FULL NAME,E-mail"),
        "Class list, autumn,,\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN + CLEAN,
        CLEAN.replace("Bo", "B\0o"),
        CLEAN.replace(" ", "\xa0").replace("0042", "0042.0") + "Total,,\n",
    ],
)
def test_a_roster_reads_the_same_however_it_was_saved(tmp_path, content):
    assert roster(tmp_path, content) == PEOPLE


def test_a_stray_cell_far_to_the_right_does_not_widen_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append({"A": "student"})
    book.active.append({"A": "ada", "XFD": " "})
    book.save(tmp_path / "roster.xlsx")
    [row] = read_class_table(tmp_path / "roster.xlsx").rows
    assert (row[0], len(row.cells)) == ("ada", 2000)


def test_a_workbook_keeps_leading_zeros_and_finds_its_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "for", "the", "term"])
    sheet = book.create_sheet("Class")
    for row in (["Autumn"], [], ["student", "name", "email"]):
        sheet.append(row)
    for id, person in zip(("007", 42), PEOPLE, strict=True):
        sheet.append([id, person.name, *person.aliases])
    sheet["A5"].number_format = "0000"
    book.save(saved := io.BytesIO())
    assert roster(tmp_path, saved.getvalue()) == PEOPLE


@pytest.mark.parametrize(
    ("content", "person"),
    [
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,HW (5)\n,,,,,Manual Posting\n"
            '    Points Possible,,,,,7\n"Kim, Bo",11,0042,bkim,A,\n',
            Person("11", "Kim, Bo", ("0042", "bkim"), lms="canvas"),
        ),
        (
            'Identifier,"Full name","ID number",Group,Grade\nParticipant 11,Bo Kim,0042,Red,\n',
            Person("11", "Bo Kim", ("0042",), "Red", "moodle"),
        ),
        (
            "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),"
            "Zuletzt geändert (Bewertung)\nTeilnehmer/in11,Bo Kim,Abgegeben,,7,-,-\n",
            Person("11", "Bo Kim", lms="moodle"),
        ),
        (
            '"Last Name"\t"First Name"\t"Username"\t"Student ID"\n"Kim"\t"Bo"\t"bkim"\t"0042"\n',
            Person("bkim", "Bo Kim", ("0042",)),
        ),
        (
            "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n"
            "#0042,#bkim,Kim,Bo,#",
            Person("bkim", "Bo Kim", ("0042",)),
        ),
        (
            "Identifier,Full name,Grade\nParticipant 11,Bo Kim,5\nTotal,,5\n",
            Person("11", "Bo Kim", lms="moodle"),
        ),
        ("student\ns01\n", Person("s01")),
    ],
)
def test_an_lms_export_serves_as_a_roster(tmp_path, content, person):
    assert roster(tmp_path, content) == (person,)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("student,name\n", "no students"),
        ("ada,Ada Lovelace\nbo,Bo Kim\n", "line 1: no column holds the students' ids"),
        ("student,name\n1,Ada\n,Bo\n", 'line 3: "Bo" has no id'),
        ("student,name\n1,Ada\n1,Bo\n", 'line 3: "1" is also the id of "Ada" on line 2'),
        ('student,name\n1,"Ada\n2,Bo\n', "line 2: a quotation mark"),
        ("student,name\n1.23457E+11,Ada\n", "line 2: a spreadsheet has rounded"),
        (b"PK\3\4 cut short", "no readable .xlsx"),
        (b"\xd0\xcf\x11\xe0", "old or locked Excel"),
    ],
)
def test_a_bad_roster_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(FairmarkError, match=f"roster.csv.*{cause}"):
        roster(tmp_path, content)


def matched(tmp_path, names, *people):
    found, download = take(write(tmp_path / "c.zip", dict.fromkeys(names, WORK)), roster=people)
    names = {student: one.attempt.name for student, one in found.items()}
    return names, [person.student for person in download.missing], list(download.unmatched)


def test_a_roster_adds_names_and_shows_who_is_missing_and_who_is_unknown(tmp_path):
    files = ["7.py", "BO@example.edu.py", "cy_young.py"]
    assert matched(tmp_path, files, *PEOPLE, Person("3", "Young, Cy")) == (
        {"7": "", "0042": "Bo Kim", "3": "Young, Cy"},
        ["007"],
        ["7"],
    )


@pytest.mark.parametrize(
    "clones", [["hw-1-j-doe", "hw-1-j-li"], ["week1-j-doe", "week1-j-li", "week1"], ["hw1-j-doe"]]
)
def test_a_clone_goes_by_the_rosters_id_like_a_student_who_has_none(tmp_path, clones):
    table = "identifier,github_username,github_id,name\ns1,j-doe,7,J\ns2,j-li,8,K\ns3,,,\n"
    files = [f"{clone}/stats.py" for clone in clones]
    names, missing, _ = matched(tmp_path, files, *roster(tmp_path, table))
    assert names["s1"] == "J" and sorted({*names, *missing} - {"week1"}) == ["s1", "s2", "s3"]


@pytest.mark.parametrize("others", [[], ["hw1-Red"], ["hw1-Red", "starter"]])
def test_a_groups_clone_is_credited_to_its_members(tmp_path, others):
    people = [Person("1", group="Blue"), Person("2", group="Blue"), Person("3", group="Red")]
    files = {f"{clone}/stats.py": work(clone) for clone in ("hw1-Blue", *others)}
    found = marks(take(write(tmp_path / "clones", files), roster=people)[0])
    assert (found["1"], found["2"]) == ("hw1-Blue", "hw1-Blue")


def test_half_a_name_is_no_login(tmp_path):
    assert matched(tmp_path, ["ann-lee.py", "bo.py"], Person("lee"), Person("bo"))[2] == ["ann-lee"]


def test_an_lms_number_that_is_another_students_id_takes_nothing_of_theirs(tmp_path):
    files = ["Al Ng_1_assignsubmission_file/s.py", "Cy Young_2_assignsubmission_file/s.py"]
    people = Person("1", "Bo Kim"), Person("2", "Al Ng")
    assert matched(tmp_path, files, *people) == ({"2": "Al Ng", "2+": "Cy Young"}, ["1"], ["2+"])


def test_look_alikes_are_not_matched(tmp_path):
    people = Person("ana", "Ana"), Person("jose", "Jose")
    assert matched(tmp_path, ["ana.py", "Ana.py", "josé.py"], *people)[1:] == (
        ["jose"],
        ["Ana", "josé"],
    )
    files = [f"{id}-7 - Bo Kim - Sep 20, 2024 1035 PM/s.py" for id in (1, 2)]
    assert matched(tmp_path, files, PEOPLE[1])[1:] == (["0042"], ["1", "2"])
    assert matched(tmp_path, files[:1], PEOPLE[1], Person("9", "Bo Kim"))[2] == ["1"]
    assert matched(tmp_path, files[:1], PEOPLE[1], Person("1", "Al Ng"))[1:] == (["1"], [])


def test_a_namesake_who_left_the_course_does_not_take_a_students_row(tmp_path):
    people = Person("1", "Ng, Al"), Person("2", "Kim, Bo")
    assert matched(tmp_path, ["ngal_1_5_s.py", "kimbo_3_6_s.py"], *people)[1:] == (["2"], ["3"])


def test_work_under_a_groups_name_is_credited_to_its_members(tmp_path):
    people = [Person(str(n), f"P{n}", (), "Red Team" if n < 3 else "Blue") for n in range(1, 5)]
    files = {
        "Red Team_3_assignsubmission_file/s.py": work("red"),  # The team's id is a person's too.
        "P4_4_assignsubmission_file/s.py": work("own"),
    }
    found, download = take(write(tmp_path, files), roster=people)
    assert marks(found) == {"1": "red", "2": "red", "4": "own"}
    assert (found["2"].attempt.name, found["2"].attempt.members) == ("P2", ("1", "2"))
    assert download.missing == (people[2],)
