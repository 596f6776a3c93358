import pytest

from courses import HEAD, assignment, write_course
from fairmark.errors import FairmarkError
from fairmark.term.course import load_course

DUE = "2027-01-22 23:59"
HW = assignment(due=DUE)
GROUP = "[groups.homework]\nweight = 70\n"


@pytest.fixture
def load(tmp_path):
    path = write_course(tmp_path, "")

    def load(text, head=HEAD, encoding="utf-8"):
        path.write_text(head + text, encoding)
        return load_course(path)

    return load


def test_an_assignment_takes_the_courses_rules_unless_it_has_its_own(load):
    own = assignment("hw0", "2027-01-15 12:00", penalty=2, attempts="on-time")
    course = load('penalty = "10%"\ngrace = "15m"\n' + HW + own)
    assert list(course.assignments) == ["hw0", "hw1"]
    rules = [
        [one.rules[k] for k in ("penalty", "grace", "attempts")]
        for one in course.assignments.values()
    ]
    assert rules == [["2", "15m", "on-time"], ["10%", "15m", "latest"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bare_time_and_a_file_from_notepad_mean_the_same(load, encoding):
    bare = HW.replace(f'"{DUE}"', "2027-01-22T23:59:00").replace("\n", "\r\n")
    assert load(bare, encoding=encoding).assignments["hw1"].due == load(HW).assignments["hw1"].due


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("slipdays = 3\n" + HW, ['"slipdays"', 'Did you mean "slip_days"?']),
        ("slip_days = -1\n" + HW, ["slip_days can't be -1", "slip_days = 3"]),
        ("penalty = 0.1\n" + HW, ["penalty = 0.1", '"10%"']),
        ("penalty = 10%\n" + HW, ["line 4", 'plain "quotes"']),
        ("[[assignments]]\n", ["assignments", "like [assignments.hw1]"]),
        ('penalty = "ten"\n' + HW, ['penalty: "ten"', "like 10%"]),
        (HW + "slip_days = 3\n", ["[assignments.hw1]", "slip_days", "above the first ["]),
        (assignment(due="Friday"), ["[assignments.hw1] due", '"2027-03-12 23:59"']),
        (assignment(due="2027-01-22"), ["[assignments.hw1] due", "time of day"]),
        (
            '[assignments.hw1]\nsource = "stats"\n',
            ["[assignments.hw1]", "due is missing", 'due = "2027'],
        ),
        (assignment(source="stat"), ["[assignments.hw1] source", "Give its path"]),
        (assignment(due=DUE, opens="2027-02-01 09:00"), ["opens", "Make it earlier"]),
        (assignment(due=DUE, closes="2027-01-01 09:00"), ["closes", "Make it later"]),
        (GROUP + assignment(group="homewrok"), ["group", 'Did you mean "homework"?']),
        (GROUP + HW, ["[assignments.hw1] group", "homework"]),
        ('[groups.homework]\nweight = "most"\n' + HW, ["[groups.homework]", "weight = 70"]),
        (assignment(excused=["adda"]), ["excused", 'Did you mean "ada"?']),
        (assignment(attempts="last"), ["attempts", 'Did you mean "latest"?']),
        (assignment(teams=True), ["teams", 'column "group"']),
        (assignment('"../hw1"'), ["../hw1", "letters, digits"]),
        (assignment("total"), ["[assignments.total]", "Choose another"]),
        ('url = "http://marks.example.edu"\n' + HW, ["url", "https://"]),
        ('url = "https://example.edu/marks"\n' + HW, ["url", "nothing after the host"]),
        (HW + "[limits]\nupload = 3\n", ["[limits]", 'Did you mean "upload_mb"?']),
        ("", ["no assignment", "[assignments.hw1]"]),
    ],
)
def test_an_error_names_the_key_and_the_fix(load, text, said):
    with pytest.raises(FairmarkError, match=r"course\.toml") as refusal:
        load(text)
    assert [words for words in said if words not in str(refusal.value)] == []
