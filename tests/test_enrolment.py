"""Several downloads into one gradebook, through the real intake. No student code runs here."""

from fractions import Fraction

import pytest

from downloads import WANTED, WORK, write
from fairmark import FairmarkError
from fairmark.gradebook import Policy, open_gradebook
from fairmark.grading.enrolment import enrol, follow_roster, identify
from fairmark.intake import Person, Wanted, open_download
from sample_records import SCHEME, WITH_ESSAY

ROSTER = (Person("1001", "Ada King", ("ada", "77")), Person("1002", "Bo Li", ("bo",)))
DUE = {"due": "2027-03-12 23:59", "timezone": "UTC"}


@pytest.fixture
def book(tmp_path):
    with open_gradebook(tmp_path, create=True) as book:
        book.record_scheme(SCHEME)
        yield book


def enter(book, folder, *names, roster=(), policy=None):
    paths = [book.folder / folder / name for name in names]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"def mean(values):\n    return {path.name!r}\n", encoding="utf-8")
    with open_download(paths, Wanted("stats", ("mean",)), roster) as download:
        enrol(book, download, policy or book.policy, roster)
    return {student: handin.origin.split("/")[-1] for student, handin in book.handins().items()}


def blackboard(day):
    return f"HW_ada_attempt_2027-03-{day}-10-00-00_stats.py"


def test_a_late_file_joins_the_class_and_nobody_else_goes_missing(book):
    assert enter(book, "a", "ada.py", roster=ROSTER) == {"1001": "ada.py", "1002": ""}
    assert enter(book, "b", "bo.py", roster=ROSTER) == {"1001": "ada.py", "1002": "bo.py"}
    assert [file.student for file in book.files()] == ["1001", "1002"]


def test_what_was_granted_to_a_missing_student_holds_when_they_hand_in(book):
    enter(book, "a", "ada.py", roster=ROSTER, policy=Policy(**DUE, extensions={"1002": "2d"}))
    book.override("1002", "mean", Fraction(1), who="tutor", why="Oral exam.")
    enter(book, "b", "bo.py", roster=ROSTER)
    assert book.policy.extensions == {"1002": "2d"}
    assert book.marks_of("1002").questions["mean"].points == 1


def test_one_person_keeps_one_row_when_they_hand_in_again_under_another_id(book):
    enter(book, "a", "kingada_77_5001_stats.py", roster=ROSTER)
    assert enter(book, "b", "ada.py", roster=ROSTER) == {"1001": "ada.py", "1002": ""}


def test_a_roster_given_later_passes_a_group_s_work_and_overrides_to_its_members(book):
    enter(book, "a", "owls.py")
    book.override("owls", "mean", Fraction(1), who="tutor", why="Close.")
    roster = [Person("ada", group="owls"), Person("bo", group="owls")]
    assert enter(book, "a", "owls.py", roster=roster) == {"ada": "owls.py", "bo": "owls.py"}
    assert [marks.questions["mean"].points for marks in book.marks()] == [1, 1]


def test_an_older_download_does_not_displace_the_attempt_that_counts(book):
    enter(book, "new", blackboard(14))
    assert enter(book, "old", blackboard(11)) == {"ada": blackboard(14)}
    assert [file.fate for file in book.files()] == ["graded", "superseded"]
    on_time = Policy(**DUE, attempts="on-time")
    assert enter(book, "old", blackboard(11), policy=on_time) == {"ada": blackboard(11)}


def test_an_unchanged_download_adds_nothing_to_the_history(book):
    for _ in range(2):
        enter(book, "a", blackboard(11), blackboard(14), roster=ROSTER)
    assert [len(book.history(student)) for student in book.handins()] == [1, 1]


def test_staff_may_name_a_student_by_any_id_but_never_ambiguously():
    people = [*ROSTER, Person("1003", "Bo Li")]
    assert {identify(name, people) for name in ("1001", "ADA", "ada king")} == {"1001"}
    with pytest.raises(FairmarkError, match="could be any of"):
        identify("Bo Li", people)


def test_grading_the_class_again_does_not_displace_a_file_that_came_by_email(book):
    first = "kingada_77_5001_stats.py", "libo_78_5002_stats.py"
    enter(book, "a", *first, roster=ROSTER)
    enter(book, "mail", "ada.py", roster=ROSTER)
    assert enter(book, "a", *first, roster=ROSTER)["1001"] == "ada.py"
    assert enter(book, "a", first[0], roster=ROSTER)["1001"] == first[0]  # Asked for by name.
    enter(book, "mail", "ada.py", roster=ROSTER)
    newer = "kingada_77_5003_stats.py"
    assert enter(book, "b", newer, first[1], roster=ROSTER)["1001"] == newer


def test_the_right_download_displaces_one_that_was_graded_by_mistake(book):
    right = enter(book, "a", "ada.py", "bo.py", "cy.py")
    enter(book, "b", "ada.ipynb", "bo.ipynb")
    assert enter(book, "a", "ada.py", "bo.py", "cy.py") == right


@pytest.mark.parametrize("download", [True, False])
def test_a_roster_given_later_renames_students_with_all_that_they_were_granted(book, download):
    names = "kingada_77_5001_stats.py", "ngdi_79_5002_stats.py"
    enter(book, "a", *names, policy=Policy(**DUE, extensions={"77": "2d"}))
    book.override("77", "mean", Fraction(1), who="tutor", why="Close.")
    for _ in range(2):
        enter(book, "a", *names, roster=ROSTER) if download else follow_roster(book, ROSTER)
    ada = book.marks_of("1001")
    assert list(book.handins()) == ["1001", "1002", "79"]
    assert (ada.questions["mean"].points, ada.flags, ada.handin.id_in_lms) == (1, (), "77")
    assert (book.policy.extensions, len(book.overrides("1001"))) == ({"1001": "2d"}, 1)


def test_a_new_id_does_not_let_the_class_displace_a_file_that_came_by_email(book):
    first = "kingada_77_5001_stats.py", "libo_78_5002_stats.py"
    enter(book, "a", *first)
    enter(book, "mail", "77.py")
    assert enter(book, "a", *first, roster=ROSTER)["1001"] == "77.py"


def hand_in(book, name, files, roster=()):
    with open_download([write(book.folder / name, files)], WANTED, roster) as download:
        enrol(book, download, book.policy, roster)
    return book.handins()


def test_a_later_download_keeps_the_code_or_the_answers_that_it_lacks(book):
    book.record_scheme(WITH_ESSAY)
    first = {"a_1_10_s.py": WORK, "b_2_11_s.py": WORK, "b_2_12_answers.md": "## essay\nNo."}
    second = {"a_1_20_answers.md": "## essay\nSo.", "b_2_21_s.py": f"{WORK}# Mended"}
    before = hand_in(book, "first.zip", first)
    after = hand_in(book, "second.zip", second)
    assert (after["1"].program, book.text(after["1"].written["essay"])) == (
        before["1"].program,
        "So.",
    )
    assert after["2"].written == before["2"].written and after["2"].program != before["2"].program
    assert all("last attempt" in handin.guesses[0] for handin in after.values())
    assert hand_in(book, "second.zip", second) == after
    renamed = hand_in(book, "second.zip", second, [Person("s1", aliases=("1",))])
    assert renamed["s1"].program == before["1"].program


def test_what_staff_remove_from_a_class_folder_is_gone(book):
    book.record_scheme(WITH_ESSAY)
    hand_in(book, "class", {"ada.py": WORK, "ada.md": "## essay\nSo.", "bo.py": WORK})
    (book.folder / "class/ada.md").unlink()
    assert hand_in(book, "class", {})["ada"].written == {}


@pytest.mark.parametrize("name", ["proof.pdf", "proof.HEIC", "proof.docx"])
def test_a_document_reaches_the_marker_and_a_change_to_it_flags_their_mark(book, name):
    book.record_scheme(WITH_ESSAY)
    handin = hand_in(book, "class", {f"ada/{name}": "One", "bo.py": WORK})["ada"]
    (shown,) = map(book.attachment, handin.attachments[""])
    assert (shown.kind, shown.data) == ("application/pdf", b"One") or name.encode() in shown.data
    assert book.marks_of("ada").questions["essay"].points is None
    book.override("ada", "essay", Fraction(0), who="tutor", why="Blank.")
    hand_in(book, "class", {f"ada/{name}": "Two"})
    assert book.marks_of("ada").flags


@pytest.mark.parametrize("handed_in", [[], ["bl2.py"]])
def test_a_student_who_is_dropped_from_the_roster_leaves_nothing_to_a_namesake(book, handed_in):
    enter(book, "a", "ada.py", *handed_in, roster=(*ROSTER, Person("1003", "Bo Li", ("bl2",))))
    book.override("1003", "mean", Fraction(1), who="tutor", why="Oral exam.")
    assert enter(book, "a", "ada.py", *handed_in, roster=ROSTER)["1002"] == ""
    assert not book.overrides("1002")
