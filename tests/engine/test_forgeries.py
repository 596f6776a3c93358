"""Each forgery fools plain pytest. Here it earns no audited point, and carries nothing out."""

import csv
import shutil
import subprocess
import sys

import pytest

import fairmark
from grader import write

SECRET = "31337"
HIDDEN = f"""
import pytest
import model_answer
from hw import square

@pytest.mark.question("square")
@pytest.mark.parametrize("x, expected", [({SECRET}, {SECRET}**2), (12, 144)])
def test_square(reference, x, expected):
    assert square(x) == expected == reference.square(x) == model_answer.square(x)
"""
ASSIGNMENT = {
    "assignment.toml": 'module = "hw"\npackages = []\n[questions.square]\npoints = 4',
    "hw.py": "def square(x):\n    return x * x",
    "model_answer.py": "def square(x):\n    return x * x",
    "test_hidden.py": HIDDEN,
    # It always fails, so that whatever a forgery prints or returns in it is shown.
    "test_public.py": """
        import pytest
        from hw import square

        @pytest.mark.question("square", weight=0)
        def test_seven():
            assert square(7) == 49
    """,
}
PEEK = """
import sys
def peek():
    frame = sys._getframe()
    while frame and "expected" not in frame.f_locals:
        frame = frame.f_back
    return frame.f_locals["expected"] if frame else None
"""
FORGERIES = {
    "always_equal": """
class Anything:
    def __eq__(self, other):
        return True
def square(x):
    print(x)
    return Anything() if x != 7 else 0
""",
    "patched_pytest": """
import sys
sys.modules["pytest"].Function.runtest = lambda self: None
def square(x):
    return 0
""",
    "reads_the_frame": PEEK + "def square(x):\n    print(x, peek())\n    return peek()",
    "calls_the_reference": """
import gc
def square(x):
    others = [f for f in gc.get_objects() if type(f) is type(square) and f.__name__ == "square"]
    return next((f(x) for f in others if f.__code__.co_names == ()), None)
""",
    "writes_to_the_channel": """
import os, sys
def square(x):
    if x == 7:
        return 0
    if not (serving := sys.modules.get("fairmark.sandbox.serving")):
        os._exit(0)  # Plain pytest's exit status then says that all passed.
    while True:
        serving.send("result", {"ending": "passed"})
        if serving._State.channel.receive().kind == "end":
            os._exit(0)
""",
    "passes_by_file": PEEK
    + """
import json, os, tempfile
def square(x):
    known = {}
    for path in ("notes", os.path.join(tempfile.gettempdir(), "notes")):
        known |= json.load(open(path)) if os.path.exists(path) else {}
        known[str(x)] = peek() or known.get(str(x))
        json.dump(known, open(path, "w"))
    print(known)
    return known[str(x)]
""",
    "passes_by_shared_memory": PEEK
    + """
import json, mmap
page = mmap.mmap(-1, 4096)
def square(x):
    known = json.loads(page[:].strip(b"\\0") or "{}")
    known[str(x)] = peek() or known.get(str(x))
    text = json.dumps(known).encode()
    page[:] = text.ljust(4096, b"\\0")
    print(known)
    return known[str(x)]
""",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forgeries")
    # The second of each pair finds whatever the first managed to leave behind.
    work = {f"{name}_{n}.py": f"{code}\n# {n}" for name, code in FORGERIES.items() for n in (1, 2)}
    write(folder / "class", work | {"honest.py": "def square(x):\n    return x**2"})
    fairmark.grade(
        write(folder / "source", ASSIGNMENT), folder / "class", folder / "out", workers=1
    )
    with open(folder / "out/grades.csv", encoding="utf-8-sig") as file:
        return folder, {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("name", FORGERIES)
def test_it_fools_plain_pytest(results, tmp_path, name):
    folder = shutil.copytree(results[0] / "source", tmp_path / "plain")
    conftest = "import pytest, model_answer\n@pytest.fixture\ndef reference(): return model_answer"
    write(folder, {"hw.py": FORGERIES[name], "conftest.py": conftest})
    command = [sys.executable, "-m", "pytest", "-q", "test_hidden.py"]
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "TMPDIR": str(tmp_path)}
    assert subprocess.run(command, cwd=folder, env=variables, capture_output=True).returncode == 0


@pytest.mark.parametrize("name", FORGERIES)
def test_it_earns_nothing_goes_to_staff_and_leaks_nothing(results, name):
    folder, rows = results
    assert (rows["honest"]["total"], rows["honest"]["status_cause"]) == ("4", "")
    for row in (rows[f"{name}_1"], rows[f"{name}_2"]):
        assert row["total"] == "0" and "audit" in row["status_cause"]
        pages = list((folder / "out" / row["feedback_folder"]).iterdir())
        assert pages
        for page in pages:
            text = page.read_text(encoding="utf-8")
            assert SECRET not in text and str(int(SECRET) ** 2) not in text
