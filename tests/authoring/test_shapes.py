"""The example of each shape, from `new` to a graded class."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fairmark import build, grade, verify
from fairmark.authoring.new import new
from fairmark.cli import main
from grader import write
from original_tools import cell, own_marks

CLEAN = "clean = np.array([row for row in meals if not np.isnan(row).any()])"
TYPICAL = "mean_tip = sum(clean[:, 1]) / len(clean)\nlarger = 'mean'"
PREDICT = "def predict(bill):\n    return 0.15 * bill"
AVERAGE = """
    count = running = 0
    while (line := input("Mark: ")) != "":
        if line.isdigit() and int(line) < 101:
            count += 1
            running += int(line)
        else:
            print("That is not a whole number from 0 to 100.")
    if count == 0:
        print("No marks.")
        exit(1)
    print("Average of %d: %.1f" % (count, running / count))
"""
SEARCH = """
    def neighbours(squares, square):
        return {s for s in squares if abs(s[0] - square[0]) + abs(s[1] - square[1]) == 1}

    def reachable(squares, start):
        rest = squares - {start}
        return {start}.union(*(reachable(rest, s) for s in neighbours(rest, start)))
"""
GREEDY = """
    import search

    def step(squares, square, goal):
        far = {s: (s[0] - goal[0]) ** 2 + (s[1] - goal[1]) ** 2 for s in squares}
        return min(search.neighbours(squares, square), key=far.get)
"""
TESTS = """
    from search import neighbours

    def test_diagonal():
        assert (1, 1) not in neighbours({(0, 0), (1, 1)}, (0, 0))
"""
WALLS = """
    def test_wall():
        assert neighbours({(0, 0)}, (0, 0)) == set()
"""
# What each student writes: in a notebook, the cells in place of the one that begins so.
WORK = {
    "notebook": {
        "right": {"clean =": [CLEAN], "mean_tip =": [TYPICAL], "def predict": [PREDICT]},
        "wrong": {
            "clean =": ["clean = meals[~np.isnan(meals[:, 1])]"],
            "mean_tip =": [TYPICAL],
            "def predict": ["def predict(bill):\n    return 0.15 * bill + 1"],
        },
        "messy": {
            "clean =": ["!pip install numpy\nclean = meals.dropna(", f"%%time\n{CLEAN}"],
            "mean_tip =": ["print(undefined)", TYPICAL],
            "def predict": ["clean = mean_tip = None", PREDICT],
        },
    },
    "script": {
        "right": {"hw.py": AVERAGE},
        "wrong": {"hw.py": AVERAGE.replace("running / count", "running // count")},
        "messy": {
            "hw (1).py": AVERAGE.replace("running", "sum").replace('marks."', 'marks.  \\n"'),
            "notes.txt": "It works!",
        },
        "lawless": {
            "hw.py": AVERAGE.replace("running += int(line)", "running = sum([running, int(line)])")
        },
    },
    "project": {
        "right": {"search.py": SEARCH, "agents/greedy.py": GREEDY, "test_search.py": TESTS + WALLS},
        "wrong": {
            "search.py": SEARCH.replace(
                "abs(s[0] - square[0]) + abs(s[1] - square[1])",
                "max(abs(s[0] - square[0]), abs(s[1] - square[1]))",
            ),
            "agents/greedy.py": GREEDY,
            "test_search.py": TESTS,
        },
        "messy": {
            "search-1.py": SEARCH,
            "maze.py": "raise SystemExit",
            "test_search.py": TESTS + WALLS + "\n    def test_wrong():\n        assert False\n",
        },
    },
}
MARKS = {
    "notebook": {
        "right": {"clean": 2, "typical": 3, "predict": 3},
        "wrong": {"clean": 0, "typical": 3, "predict": 2.08},
        "messy": {"clean": 2, "typical": 3, "predict": 3},
    },
    "script": {
        "right": {"average": 5},
        "wrong": {"average": 3},
        "messy": {"average": 5},
        "lawless": {"average": 0},
    },
    "project": {
        "right": {"neighbours": 2, "reachable": 4, "testing": 4, "greedy": 1},
        "wrong": {"neighbours": 1, "reachable": 4, "testing": 2, "greedy": 1},
        "messy": {"neighbours": 2, "reachable": 4, "testing": 4, "greedy": 0},
    },
}
FEEDBACK = {
    "notebook": {"wrong": ["A bill may be missing too", "0.96"]},
    "script": {"wrong": ["// rounds down", "Mark: 70"], "lawless": ["may not use `sum`"]},
    "project": {"wrong": ["A diagonal square is not", "A wall is not"], "messy": ["test_wrong"]},
}


def hand_in(handout, folder, work):
    if not (handout / "hw.ipynb").exists():
        return write(folder, work)
    notebook, cells = json.loads((handout / "hw.ipynb").read_text(encoding="utf-8")), []
    for each in notebook["cells"]:
        start = next((start for start in work if "".join(each["source"]).startswith(start)), None)
        cells += map(cell, work[start]) if start else [each]
    return write(folder, {"hw.ipynb": json.dumps(notebook | {"cells": cells})})


@pytest.fixture(scope="module", params=WORK)
def example(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    new(root / "hw", request.param)
    handout = build(root / "hw", root / "out").folder
    for student, work in WORK[request.param].items():
        hand_in(handout, root / "class" / student, work)
    return request.param, root


def test_it_verifies_with_every_point_audited(example):
    report = verify(example[1] / "hw")
    assert report.passed and "Not audited" not in report.text, report.text


def test_plain_pytest_passes_in_the_source(example):
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=example[1] / "hw", check=True)


def test_check_fails_the_handout_and_passes_a_right_answer(example, tmp_path, monkeypatch):
    shutil.copytree(example[1] / "out/hw", tmp_path / "hw")
    monkeypatch.chdir(tmp_path / "hw")
    assert main(["check"]) == 1
    shutil.copytree(example[1] / "class/right", Path(), dirs_exist_ok=True)
    assert main(["check"]) == 0


def test_a_mistake_costs_one_question_and_a_mess_costs_nothing(example):
    shape, root = example
    marks = own_marks(grade(root / "hw", root / "class", root / "results"))
    for student, expected in MARKS[shape].items():
        assert {name: marks[student][name] for name in expected} == expected, student
    for student, phrases in FEEDBACK[shape].items():
        feedback = (root / "results" / student / "results.json").read_text(encoding="utf-8")
        assert all(phrase in feedback for phrase in phrases), feedback
