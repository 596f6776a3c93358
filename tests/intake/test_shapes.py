"""Projects of several files, scripts with no functions, and notebooks of variables."""

import pytest

from downloads import notebook, take, text, write, zipped
from fairmark.assignment import load_assignment
from fairmark.authoring.handout import handout_files
from fairmark.authoring.new import new
from fairmark.authoring.stub import make_stub
from fairmark.intake import Wanted

SEARCH = "import util\ndef depth_first(graph):\n    return util.walk(graph)\n"
GREEDY = "def choose(moves):\n    return max(moves)\n"
TESTS = "from search import depth_first\ndef test_empty():\n    assert depth_first({}) == []\n"
WORK = {"search.py": SEARCH, "agents/greedy.py": GREEDY, "test_search.py": TESTS}
GIVEN = {"util.py": "def walk(graph):\n    return list(graph)\n", "layouts/maze.png": "PNG"}
SETTINGS = """
files = ["search.py", "agents/greedy.py"]
given = ["util.py", "layouts/"]
questions.depth_first.points = 1
questions.choose.points = 1
questions.testing = {points = 1, student_tests = "test_search.py", catches = ["depth_first"]}
"""


def wanted_of(folder, settings, files):
    return Wanted.of(load_assignment(write(folder, {"assignment.toml": settings, **files})))


@pytest.fixture
def read(tmp_path):
    project = wanted_of(tmp_path / "pacman", SETTINGS, WORK | GIVEN)

    def read(files, wanted=project):
        (submission,) = take(write(tmp_path / "ada", files), wanted=wanted)[0].values()
        return submission

    read.project = project
    return read


def sources(submission):
    parts = {"search.py": submission.program, **submission.program.others}
    return {path: "".join(cell.source for cell in one.cells) for path, one in parts.items()}


@pytest.mark.parametrize(
    "files",
    [
        WORK | GIVEN,
        WORK | GIVEN | {".git/HEAD": "", "util.py": "def depth_first(graph): return 0"},
        {"hw.zip": zipped({f"pacman-main/{name}": text for name, text in (WORK | GIVEN).items()})},
        {f"a_1_1{n}_{name}": text for n, (name, text) in enumerate(
            {"search-1.py": SEARCH, "greedy-2.py": GREEDY, "test_search-1.py": TESTS,
             "util-1.py": "1 / 0", "maze.png": "PNG"}.items())},
        {"Search (1).PY": SEARCH, "agents_greedy.py.txt": GREEDY, "test_search.py": TESTS},
        {"part1.py": SEARCH, "src/part2.py": GREEDY, "my_tests.py": TESTS, ".fairmark.json": ""},
    ],
    ids=["folder", "clone", "zip", "canvas", "flattened", "renamed"],
)  # fmt: skip
def test_a_projects_files_are_found_and_copies_of_given_ones_ignored(read, files):
    ada = read(files)
    assert (sources(ada), ada.program.siblings, ada.attempt.guesses) == (WORK, {}, ())
    assert len([file for file in ada.files if file.base != ".fairmark.json"]) == 3


@pytest.mark.parametrize("path", WORK)
@pytest.mark.parametrize("broken", [None, "", "%PDF-1.4"])
def test_a_missing_or_broken_file_is_named_and_costs_no_other(read, path, broken):
    files = {name: text for name, text in (WORK | {path: broken}).items() if text is not None}
    ada = read(files)
    found = {name: text for name, text in sources(ada).items() if text}
    assert found == {name: text for name, text in WORK.items() if name != path}
    assert ada.notes[0].startswith(f"{path} is missing") and ada.attempt.guesses == (
        f"without {path}",
    )


def test_any_of_the_files_may_import_a_module_of_their_own(read):
    greedy = f"import heap, search\nfrom . import tree\n{GREEDY}"
    ada = read(WORK | {"agents/greedy.py": greedy, "heap.py": "x = 1", "agents/tree.py": "y = 2"})
    assert ada.program.siblings == {"agents.tree": "y = 2", "heap": "x = 1"}


def test_loose_files_named_after_student_and_file_are_one_students(read, tmp_path):
    files = {
        f"{who}_{path.split('/')[-1]}": text for path, text in WORK.items() for who in ("al", "bo")
    }
    found, _ = take(write(tmp_path / "class", files), wanted=read.project)
    assert {student: sources(one) for student, one in found.items()} == {"al": WORK, "bo": WORK}


def test_files_of_one_name_are_told_apart_by_folder_or_else_by_content(read, tmp_path):
    work = {"a/model.py": "def fit(): return 1\n", "b/model.py": "def predict(): return 2\n"}
    settings = f"files = {list(work)}\nquestions.fit.points = 1\nquestions.predict.points = 1"
    wanted = wanted_of(tmp_path / "twins", settings, work)
    ada = read({"model-1.py": work["a/model.py"], "model.py": work["b/model.py"]}, wanted)
    assert list(sources(ada).values()) == list(work.values())


COKE, TIP = "print(50 - int(input()))\n", "print(float(input()) * 0.15)\n"


def scripts(folder, **files):
    questions = "".join(f'questions.{n} = {{points = 1, script = "{n}.py"}}\n' for n in files)
    files = {f"{name}.py": text for name, text in files.items()}
    return wanted_of(folder, f"files = {list(files)}\n{questions}", files)


@pytest.mark.parametrize(
    "files",
    [
        {"coke.py": COKE},
        {"coke.txt": COKE, "notes.txt": "Sorry it is late."},
        {"coke.py": '"""Ask for coins."""\n', "mine.py": COKE},
    ],
)
def test_a_script_with_no_functions_is_work(read, tmp_path, files):
    ada = read(files, scripts(tmp_path / "week1", coke=COKE))
    assert (text(ada), ada.begun, ada.attempt.guesses) == (COKE, True, ())


def test_a_script_is_not_mistaken_for_its_helper_or_its_stub(read, tmp_path):
    wanted = scripts(tmp_path / "week1", coke=COKE)
    assert not read({"coke.py": '"""Ask for coins."""\n'}, wanted).begun
    ada = read({"main.py": "import src\nsrc.run()", "src.py": "def run(): print(1)"}, wanted)
    assert (ada.program.filename, list(ada.program.siblings)) == ("main.py", ["src"])


@pytest.mark.parametrize("name", ["tip.py", "tip_final.py", "problem2.py"])
def test_each_of_several_scripts_is_found(read, tmp_path, name):
    ada = read({"coke.py": COKE, name: TIP}, scripts(tmp_path / "week1", coke=COKE, tip=TIP))
    assert sources(ada) == {"search.py": COKE, "tip.py": TIP}


@pytest.mark.parametrize(
    "cell",
    [
        "mean_tip = 2.5",
        "mean_tip: float = 2.5  # By hand",
        "most, mean_tip = 9, 2.5",
        "with open('data/tips.txt') as file:\n    tips = list(file)\n    mean_tip = mean(tips)",
        'mean_tip = """\n2.5\n"""',
        "mean_tip = ...\nmean_tip = 2.5",
    ],
)
def test_a_notebook_whose_answers_are_variables_is_work(read, tmp_path, cell):
    wanted = wanted_of(
        tmp_path / "lab",
        'module = "tips"\nquestions.mean_tip.points = 1',
        {"tips.py": "mean_tip = 2.5"},
    )
    stub = "mean_tip = ...\nprint(mean_tip, end='')"
    assert not read({"tips.ipynb": notebook(stub)}, wanted).begun
    ada = read({"Copy of tips.ipynb": notebook(cell)}, wanted)
    assert (text(ada), ada.begun, ada.attempt.guesses) == (cell, True, ())


@pytest.mark.parametrize("shape", ["notebook", "script", "project"])
def test_a_real_handout_is_one_submission_that_holds_no_work(tmp_path, shape):
    new(tmp_path / shape, shape)
    assignment = load_assignment(tmp_path / shape)
    wanted, handout = Wanted.of(assignment), handout_files(assignment, make_stub(assignment))
    (ada,) = take(write(tmp_path / "ada.zip", handout), wanted=wanted)[0].values()
    assert (ada.begun, ada.attempt.guesses, any(ada.answers.values())) == (False, (), False)
    assert {assignment.first_file, *ada.program.others} == set(assignment.files)
    (bo,) = take(write(tmp_path / "bo.zip", handout | assignment.files), wanted=wanted)[0].values()
    assert (bo.begun, bo.attempt.guesses, text(bo)) == (True, (), assignment.source)
