"""Scripts as first courses test them, and what a beginner is told."""

import subprocess
import sys

import pytest

from fairmark.records import Verdict
from grader import Graded, engine_for, script, write

SETTINGS = """
files = ["hw.py"]
limits.seconds = 1
questions.run = {points = 1, script = "hw.py"}
questions.labels.points = 1
"""
LABELS = "def labels(): return ['pay ($)']\n"
MAIN = """
import random, sys
def main():
    secret = random.randint(1, 1000)
    guess = int(input("Guess: "))
    with open(sys.argv[1], "w") as file:
        print(guess - secret, file=file)
"""
GUARDED = "if __name__ == '__main__':\n    main()\n"
TESTS = """
import random, pytest, hw

@pytest.mark.question("run")
def test_run(run_script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random.seed(4)
    run_script("hw.py", tmp_path / "out.txt", input="250\\n")
    assert open("out.txt").read() == "8\\n"

@pytest.mark.question("labels")
def test_labels():
    assert "pay ($)" in hw.labels()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {"assignment.toml": SETTINGS, "hw.py": LABELS + MAIN + GUARDED, "test_public.py": TESTS}
    return write(tmp_path_factory.mktemp("scripts"), files)


@pytest.fixture(scope="module")
def engine(folder):
    with engine_for(folder) as engine:
        yield engine


def test_a_seed_and_a_new_directory_reach_the_script_everywhere(folder, engine):
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, check=True)
    assert not any(test.unaudited for test in engine.tests)


def test_a_script_with_no_guard_is_not_told_that_it_waits_for_input(engine):
    graded = Graded(engine, script(LABELS, MAIN, "main()"))
    assert not graded.lost() and not graded.problems


def test_a_script_that_keeps_asking_is_told_so_with_its_dialogue(engine):
    loop = "def main():\n while True:\n  try: input('Guess: ')\n  except: pass"
    found = Graded(engine, script(loop, GUARDED)).first("run")
    assert found.verdict is Verdict.RAISED and "more input" in found.reason
    assert found.detail.startswith("$ python hw.py …/out.txt\nGuess: 250\nGuess: \nThe input ended")


def test_a_script_that_hangs_shows_its_dialogue_so_far(engine):
    loop = "def main():\n input('Guess: ')\n while True: pass"
    found = Graded(engine, script(loop, GUARDED)).first("run")
    assert found.verdict is Verdict.TIMED_OUT and found.detail.endswith("Guess: 250")


@pytest.mark.parametrize(
    ("line", "error"), [("import yaml", "ModuleNotFoundError"), ("1 + '1'", "TypeError")]
)
def test_a_traceback_has_only_the_students_lines(engine, line, error):
    found = Graded(engine, script(f"def main(): {line}", GUARDED)).first("run")
    assert (found.verdict, found.reason) == (Verdict.RAISED, "")
    assert error in found.detail and found.detail.count('File "') == 2


def test_an_untouched_script_is_not_written_yet(engine):
    assert Graded(engine, script('"""Guess."""')).first("run").reason == "it is not written yet"


def test_a_near_miss_among_many_labels_is_named(engine):
    found = Graded(engine, script("def labels(): return [*'abcdefghij', 'pay $']")).first("labels")
    assert found.detail.endswith("the nearest there is 'pay $'")
