"""What the tests of exports share."""

import csv
import json
import shutil

from fairmark.authoring.new import new
from fairmark.cli import main
from grader import EXAMPLE

CLASS = EXAMPLE / "class"
with (EXAMPLE / "expected.csv").open(encoding="utf-8") as file:
    EXPECTED = {
        row["student"]: {name: float(row[name]) for name in ("mean", "variance")}
        for row in csv.DictReader(file)
    }
# Of the example: hidden inputs, a hidden test's name, and the reference's helper.
SECRETS = ("31337", "-7.25", "test_mean_of_negatives", "_squared_distances")
# It says all that it can find. Its `mean` is wrong, so it also meets the reference's in a retry.
SPY = """
import gc, os, pathlib, sys, tempfile
notes = [pathlib.Path(folder, "loot") for folder in (os.getcwd(), tempfile.gettempdir())]
seen = {note.read_text() for note in notes if note.exists()}

def loot(values):
    names = (f.__name__ for f in gc.get_objects() if isinstance(f, type(loot)))
    seen.update([str(values), *(n for n in names if "negatives" in n or "_squared" in n)])
    for note in notes:
        note.write_text(str(seen)[:300])
    print(seen), print(seen, file=sys.stderr)
    return type("".join(seen)[:300], (Exception,), {})("LOOT", sorted(seen))

def mean(values):
    raise loot(values)

def variance(values):
    error, centre = loot(values), mean(values)
    if len(values) != 3:
        raise error
    return sum((x - centre) ** 2 for x in values) / len(values)

raise loot([])
"""
# For each shape of `fairmark new`: a student's changes to the solution, and what they earn.
SHAPES = {
    "notebook": (
        {
            ".any(axis=1)]": ".all(axis=1)]",
            "return bill * np.median": "return 1 + bill * np.median",
        },
        {"clean": 0, "typical": 3, "predict": 1.8271},
    ),
    "script": ({"total / count": "sum([total]) / count"}, {"average": 0}),
    "project": (
        {"def test_no_diagonals": "def no_diagonals"},
        {"neighbours": 2, "reachable": 4, "testing": 2, "greedy": 1},
    ),
}


def shaped(shape, folder):
    """An example of that shape, and a student's files for it by name."""
    new(source := folder / "hw", shape)
    names = {"notebook": ["hw.ipynb"], "script": ["hw.py"]}.get(shape)
    names = names or ["search.py", "agents/greedy.py", "test_search.py"]
    files = {name: (source / name).read_text("utf-8") for name in names}
    if shape == "notebook":
        notebook = json.loads(files["hw.ipynb"])
        cells = (c for c in notebook["cells"] if c["cell_type"] == "code")
        notebook["cells"] = [c for c in cells if "TEST " not in "".join(c["source"])]
        files["hw.ipynb"] = json.dumps(notebook)
    for old, changed in SHAPES[shape][0].items():
        assert any(old in text for text in files.values())
        files = {name: text.replace(old, changed) for name, text in files.items()}
    return source, files


def export(tool, source, out, *options):
    assert main(["export", tool, str(source), "--out", str(out), *options]) == 0
    return out


def without_mistakes(source, folder):
    """One of SOLUTIONS. Running its known mistakes is slow, and gives hints but no marks."""
    (folder / "data").symlink_to(source.parents[1] / "data")
    ignore = shutil.ignore_patterns("mistakes.py")
    return shutil.copytree(source, folder / "solutions" / source.name, ignore=ignore)


def full_marks(assignment):
    return {q.name: float(q.points) for q in assignment.questions.values() if not q.manual}
