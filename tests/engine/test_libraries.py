"""Real libraries do under confinement what they do under plain pytest."""

import importlib.util
import tomllib
from pathlib import Path

import pytest

from differential import differences, read_suite
from grader import MEAN, PERFECT, Graded, script, variance_that

SUITES = sorted(Path(__file__).with_name("libraries").glob("*.txt"))


@pytest.mark.parametrize("path", SUITES, ids=lambda path: path.stem)
def test_a_library_gives_plain_pytests_verdicts(path, tmp_path):
    suite = read_suite(path)
    for package in tomllib.loads(suite.files["assignment.toml"])["packages"]:
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed")
    found = differences(suite, tmp_path)
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "work",
    [
        "from multiprocessing.shared_memory import SharedMemory as M; M(None, True, 1)",
        "import socketserver; socketserver.UnixStreamServer('own', None)",
        "import numpy; numpy.save(OUTSIDE, [1])",
    ],
)
def test_staff_are_told_what_a_library_was_refused(grade_script, tmp_path, work):
    graded = grade_script(f"OUTSIDE = {str(tmp_path / 'a.npy')!r}", MEAN, variance_that(work))
    assert graded.lost() == {"variance"}
    assert any("PermissionError" in line for line in graded.result.refused), graded.result.refused


def test_a_python_that_the_submission_starts_is_confined_too(stats_engine):
    hidden = stats_engine.assignment.folder / "test_hidden.py"
    attempt = f"""
        import subprocess, sys
        command = [sys.executable, "-S", "-c", "print(1); open({str(hidden)!r})"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.stdout == "1\\n" and "PermissionError" in done.stderr
    """
    assert Graded(stats_engine, script(MEAN, variance_that(attempt))).shares == PERFECT
