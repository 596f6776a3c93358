"""The example assignment, through the real otter."""

import json
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from exporting import CLASS, EXPECTED, export
from fairmark import FairmarkError
from grader import MEAN, stats, variance_that
from original_tools import otter_run, scores, write_notebook


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otter")
    return export("otter", stats(folder), folder / "autograder.zip")


@pytest.mark.parametrize("student", sorted(EXPECTED.keys() - {"always_equal"}))
def test_the_example_class_gets_its_marks_and_only_public_tests_show_early(
    autograder, student, tmp_path
):
    results = otter_run(autograder, CLASS / f"{student}.py", tmp_path)
    assert scores(results) == EXPECTED[student]
    public, mean, variance = results["tests"]
    assert public["visibility"] == "visible"
    assert mean["visibility"] == variance["visibility"] == "after_published"
    assert "negative values" in mean["output"] and "negative values" not in public["output"]
    assert ("Hint: Divide by n" in variance["output"]) == (student == "known_mistake")
    assert "31337" not in json.dumps(results)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_in_a_students_zip_runs_unconfined(autograder, tmp_path):
    trace = tmp_path / "ran"
    touch = f"open({str(trace)!r}, 'w')"
    peek = variance_that(f"open({str(autograder)!r}, 'rb')")
    notebook = write_notebook(tmp_path / "hw.ipynb", [touch, "from helper import mean", peek])
    with zipfile.ZipFile(tmp_path / "hw.zip", "w") as archive:
        archive.write(notebook, "hw.ipynb")
        archive.writestr("helper.py", MEAN)
        archive.writestr(".OTTER_LOG", pickle.dumps(Touches(trace)))
        for name in ("fairmark", "msgspec", "otter", "ipykernel_launcher", "conftest"):
            archive.writestr(f"{name}.py", touch)
        archive.writestr("tests/mean.py", touch)
    command = [Path(sys.executable).with_name("otter"), "run", "-a", autograder, "hw.zip"]
    subprocess.run(command, cwd=tmp_path, check=True)
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert not trace.exists()
    assert scores(results) == {"mean": 3, "variance": 0}
    assert "PermissionError" in results["tests"][2]["output"]


FROM_A_PROMPT = """
import sys
from otter.api import grade_submission
for file in sys.argv[2:]:
    try:
        grade_submission(file, sys.argv[1])
    except (ImportError, IsADirectoryError):
        print("stopped")
import fairmark
print(grade_submission(file, sys.argv[1], quiet=True).total)
"""


def test_no_submission_takes_the_plugins_place_when_otter_is_called_from_a_prompt(
    autograder, tmp_path
):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n{MEAN}"
    with zipfile.ZipFile(tmp_path / "hw.zip", "w") as archive:
        archive.write(write_notebook(tmp_path / "hw.ipynb", [MEAN]), "hw.ipynb")
        archive.writestr("fairmark/__init__.py", code)
    (tmp_path / "ada").mkdir()
    (tmp_path / "ada/fairmark.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "-c", FROM_A_PROMPT, autograder, "hw.zip", "ada/fairmark.py"]
    said = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    assert said.split() == ["stopped", "stopped", "3.0"] and not (tmp_path / "ran").exists()


def test_run_autograder_grades_in_the_layout_of_otters_image(autograder, tmp_path):
    shutil.unpack_archive(autograder, tmp_path / "source")
    for name in ("submission", "results", "python"):
        (tmp_path / name).mkdir()
    (tmp_path / "python/venv").symlink_to(sys.prefix)
    (tmp_path / "submission_metadata.json").touch()
    shutil.copy(CLASS / "wrong_helper.py", tmp_path / "submission/fairmark.py")
    subprocess.run(["bash", shutil.copy(tmp_path / "source/run_autograder", tmp_path)], check=True)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert scores(results) == EXPECTED["wrong_helper"]
    assert b"fairmark.formats" not in (tmp_path / "results/results.pkl").read_bytes()


def test_our_own_failure_leaves_no_mark(autograder, tmp_path):
    with zipfile.ZipFile(autograder) as old, zipfile.ZipFile(tmp_path / "broken.zip", "w") as new:
        for name in old.namelist():
            new.writestr(name, b"" if name.endswith("stats.py") else old.read(name))
    with pytest.raises(FairmarkError, match="does not define"):
        otter_run(tmp_path / "broken.zip", CLASS / "correct.py", tmp_path)
    assert not (tmp_path / "results.json").exists()
