"""The zip's two scripts, in a stand-in of Gradescope's /autograder."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from exporting import CLASS, EXPECTED, export
from fairmark import grade
from grader import EXAMPLE, MEAN, VARIANCE, stats, variance_that, write
from original_tools import scores

MACHINE = Path(__file__).parents[1] / "engine/machine.py"


def upload(root, source, *options):
    shutil.rmtree(root / "source", ignore_errors=True)
    with zipfile.ZipFile(export("gradescope", source, root / "upload.zip", *options)) as archive:
        archive.extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)
    (root / "run_autograder").chmod(0o755)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    upload(root, EXAMPLE / "stats")
    environment = {**os.environ, "UV_COMPILE_BYTECODE": "0"}  # It is most of the set-up's time.
    subprocess.run(["bash", root / "source/setup.sh"], cwd=root, env=environment, check=True)
    return root


@pytest.fixture
def root(image, tmp_path):
    """A container of that image."""
    shutil.copytree(image, root := tmp_path / "autograder", ignore=shutil.ignore_patterns("python"))
    (root / "python").symlink_to(image / "python")
    return root


def start(root, files, *launcher):
    write(root / "submission", files)
    return psutil.Popen([*launcher, root / "run_autograder"], cwd=root)


def results_in(root):
    return json.loads((root / "results/results.json").read_bytes())


def run(root, files, *launcher):
    assert start(root, files, *launcher).wait() == 0
    return results_in(root)


def unfinished(results):
    """What staff are told. Their entry also keeps the total from students."""
    flag = results["tests"][0]
    assert (flag["name"], flag["visibility"]) == ("NOT FINAL", "hidden")
    assert results["extra_data"] == {"status": "error"} and "score" in results
    return flag["output"]


def test_marks_and_feedback_are_those_of_grade_and_wait_for_publication(root, tmp_path):
    file = CLASS / "wrong_helper.py"
    results = run(root, {"renamed.py": file.read_text("utf-8"), "fairmark.py": "1 / 0"})
    grade(EXAMPLE / "stats", file, tmp_path / "out", workers=1)
    own = json.loads((tmp_path / "out/wrong_helper/results.json").read_bytes())
    public, *questions = results["tests"]
    assert questions == [test | {"visibility": "after_published"} for test in own["tests"]]
    assert scores(results) == EXPECTED["wrong_helper"] and results["score"] == 4
    assert (public["visibility"], public["status"]) == ("visible", "failed")
    assert "mean([1, 2]) returned 3" in public["output"] and "hidden" not in public["output"]
    assert results["stdout_visibility"] == "hidden" and results["extra_data"]["status"] == "graded"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_without_landlock_file_modes_hide_the_tests(image):
    root = image  # The launcher opens the way to one folder, which must hold Python too.
    launcher = sys.executable, MACHINE, "landlock", root, "-c"
    launcher += ("import os, sys; os.execv(sys.argv[1], sys.argv[1:])",)
    peek = variance_that(f"open({str(root / 'source/tests/stats/test_hidden.py')!r})")
    try:
        results = run(root, {"stats.py": f"import numpy\n{MEAN}{peek}"}, *launcher)
    finally:
        for name in ("submission", "results"):
            shutil.rmtree(root / name)
    assert scores(results) == {"mean": 3, "variance": 0}
    assert "PermissionError" in results["tests"][0]["output"]


def test_work_that_cannot_be_read_scores_zero_with_the_cause(root):
    results = run(root, {"stats.py": "%PDF-1.7"})
    assert results["score"] == 0 and "this is a PDF" in results["output"]


@pytest.mark.parametrize("lost", ["python", "source/tests/stats/test_public.py"])
def test_our_own_failure_is_flagged_and_shows_the_student_no_zero(root, lost):
    (root / lost).unlink()
    (root / lost).write_text("1 / 0")
    results = run(root, {"stats.py": MEAN + VARIANCE})
    assert "any question" in unfinished(results) and "not a zero" in results["output"]


def test_slow_code_keeps_its_marks_beside_a_hang_that_would_outlast_the_timeout(root, tmp_path):
    upload(root, stats(tmp_path, seconds=3600), "--show-marks", "visible")
    slow = "while not values and time.process_time() < 1.5: pass\n    if len(values)"
    hang = variance_that("while len(values) > 3: pass")
    write(root, {"results/results.json": '{"tests": []}'})
    script = start(root, {"stats.py": "import time" + MEAN.replace("if len(values)", slow) + hang})
    while script.poll() is None and scores(results_in(root)).get("mean") != 3:
        time.sleep(0.1)
    script.children()[0].terminate()  # `timeout`, which then does what it would at the deadline.
    script.wait()
    results = results_in(root)
    assert scores(results) == {"mean": 3, "variance": 3}
    assert [test["visibility"] for test in results["tests"][1:]] == ["visible"] * 2
    assert "for: variance." in unfinished(results) and "not final" in results["output"]


def test_a_hang_that_fits_in_the_timeout_gets_a_final_mark(root, tmp_path):
    upload(root, stats(tmp_path))
    results = run(root, {"stats.py": MEAN + variance_that("while len(values) > 3: pass")})
    assert scores(results) == {"mean": 3, "variance": 3}
    assert results["extra_data"] == {"status": "graded"}


def test_work_that_the_container_kills_is_not_given_a_final_mark(root):
    # A worker may send no signal, but the kernel sends this one, as it does for want of memory.
    killed = variance_that("import signal", "if len(values) > 3: signal.alarm(1); signal.pause()")
    assert "for: variance." in unfinished(run(root, {"stats.py": MEAN + killed}))


def test_with_no_time_at_all_there_are_still_results(root):
    upload(root, EXAMPLE / "stats", "--minutes", "0.001")
    results = run(root, {"stats.py": MEAN + VARIANCE})
    assert "any question" in unfinished(results) and "not a zero" in results["output"]
