"""The public tests choose between a student's versions, with the real engine."""

import shutil

import pytest
from msgspec.structs import replace

import fairmark
from downloads import EXAMPLE, notebook, write
from fairmark.formats.source import load_source

RIGHT = (EXAMPLE / "class" / "correct.py").read_text(encoding="utf-8")
STALE = "def mean(values):\n    return 0\ndef variance(values):\n    return 0\n"
CLASS = {
    "ada/stats.py": STALE,
    "ada/stats.ipynb": notebook(RIGHT),
    "bo/stats.py": STALE,
    "bo/stats_final.py": RIGHT,
    "cy/stats.py": RIGHT,
    "cy/stats.ipynb": notebook(f"{RIGHT}\nprint('Done')"),
    "di/stats.py": RIGHT,
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("versions")
    shutil.copytree(EXAMPLE / "stats", root / "stats")
    return root, fairmark.grade(root / "stats", write(root / "class", CLASS), root / "out")


def test_a_stale_script_loses_to_finished_work_and_everyone_is_told(graded):
    marks = graded[1].marks
    assert [one.total for one in marks.values()] == [7] * 4
    assert marks["ada"].handin.notes[0].startswith("stats.ipynb was graded, and not stats.py.")
    told = [line for line in graded[1].summary.split("\n") if line.startswith("!")]
    assert [line.rpartition(": ")[2] for line in told if "versions" in line] == ["ada, bo", "cy"]


def test_an_unchanged_class_needs_no_engine_to_choose_again(graded):
    root, first = graded
    source = replace(load_source(root / "stats"), start=None)
    assert fairmark.grade(source, root / "class", root / "out").marks == first.marks


def test_the_choice_follows_a_change_to_the_public_tests(graded, tmp_path):
    root = shutil.copytree(graded[0], tmp_path / "copy")
    test = "import pytest, stats\n@pytest.mark.question('mean')\ndef test_zero():\n"
    write(root, {"stats/test_public.py": f"{test}    assert stats.mean([-1, 1]) == 0\n"})
    marks = fairmark.grade(root / "stats", root / "class", root / "out").marks
    assert marks["ada"].handin.notes[0].startswith("stats.py was graded")
