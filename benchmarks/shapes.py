"""fairmark on a pandas notebook lab beside otter, and on a class of scripts beside plain pytest.

    python benchmarks/shapes.py ENVIRONMENTS [--only lab]

The lab's answers are variables, and otter grades the same notebooks by the same conditions. The
scripts' peer is one `pytest` for each submission, whose tests start the script with `subprocess`.
Each peer grades the first of the class, on the same cores. Every mark must agree.
"""

import argparse
import random
import tempfile
import zipfile
from pathlib import Path
from statistics import median

import homework
import peers
from measuring import grade
from speed import agree, plain_pytest

SET_UP = "import pandas as pd\n\ntrips = pd.read_csv('data/trips.csv')"
# For each variable: the solution, another correct answer, and a wrong one. None leans on a wrong
# one, since fairmark would then give back marks that otter doesn't.
ANSWERS = {
    "clean": ("trips.dropna()", "trips[trips['fare'].notna()]", "trips.dropna()"),
    "mean_fare": ("clean['fare'].mean()", "clean.fare.sum() / len(clean)", "clean.fare.median()"),
    "by_zone": (
        "clean.groupby('zone')['fare'].mean()",
        "clean.pivot_table('fare', 'zone')['fare']",
        "clean.groupby('zone')['fare'].sum()",
    ),
    "rated": (
        "clean.assign(rate=clean['fare'] / clean['km'])",
        "clean.eval('rate = fare / km')",
        "clean.assign(rate=clean['km'] / clean['fare'])",
    ),
    "longest": (
        "clean.nlargest(5, 'km')",
        "clean.sort_values('km', ascending=False).head()",
        "clean.sort_values('km').head()",
    ),
    "busiest": ("clean['zone'].mode()[0]", "clean.zone.value_counts().idxmax()", "'nowhere'"),
}
CONDITIONS = {
    "clean": ("len(clean) == trips['fare'].count()", "clean['fare'].notna().all()"),
    "mean_fare": ("0 < mean_fare < 100", "abs(mean_fare - trips['fare'].mean()) < 1e-9"),
    "by_zone": ("len(by_zone) == 8", "by_zone.max() < 100"),
    "rated": ("list(rated) == ['zone', 'km', 'fare', 'rate']", "rated['rate'].min() > 1"),
    "longest": ("longest.shape == (5, 3)", "longest['km'].min() > 19"),
    "busiest": ("isinstance(busiest, str)", "busiest == 'A'"),
}

SCRIPT = """\
marks = []
while line := input("Mark: "):
    marks.append(int(line))
print(f"Average of {len(marks)}: {sum(marks) / len(marks):.1f}")
"""
SCRIPT_TESTS = """\
import pytest

@pytest.mark.question("average")
@pytest.mark.parametrize("count", range(1, 11))
def test_average(run_script, count):
    marks = [50 + 7 * n for n in range(count)]
    done = run_script("{script}", input="".join(f"{{mark}}\\n" for mark in marks) + "\\n")
    assert done.stdout.endswith(f"Average of {{count}}: {{sum(marks) / count:.1f}}\\n")
"""
SUBPROCESS_FIXTURE = """\
import subprocess, sys, pytest

@pytest.fixture
def run_script():
    return lambda name, input: subprocess.run(
        [sys.executable, name], input=input, capture_output=True, text=True, timeout=5
    )
"""


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def trips() -> str:
    """5,000 taxi trips, of which one in twenty has no fare."""
    draw, lines = random.Random(0), ["zone,km,fare"]
    for _ in range(5000):
        km = draw.uniform(0.5, 20)
        fare = "" if draw.random() < 0.05 else f"{3 + km * draw.uniform(1.5, 3):.2f}"
        lines.append(f"{draw.choice('AABCDEFGH')},{km:.4f},{fare}")
    return "\n".join(lines)


def write_lab(folder: Path) -> Path:
    """The lab in fairmark's form, and as otter's autograder.zip beside it."""
    settings = 'module = "lab"\ndata = ["data"]\nprovided = ["trips"]\n'
    cells, data = [SET_UP], trips()
    with zipfile.ZipFile(folder / "autograder.zip", "w") as archive:
        archive.writestr("otter_config.json", "{}")
        archive.writestr("files/data/trips.csv", data)
        for name, (public, hidden) in CONDITIONS.items():
            settings += f"questions.{name}.points = 2\n"
            cells += [
                f"{name} = {ANSWERS[name][0]}",
                f"# TEST {name}: looks right\nassert {public}",
                f"# HIDDEN TEST {name}: is right\nassert {hidden}",
            ]
            cases = [{"code": f">>> bool({condition})\nTrue"} for condition in (public, hidden)]
            test = {"name": name, "points": 2, "suites": [{"cases": cases}]}
            archive.writestr(f"tests/{name}.py", f"OK_FORMAT = True\ntest = {test!r}")
    source = write(folder / "source", {"assignment.toml": settings, "data/trips.csv": data})
    peers.write_notebook(source / "lab.ipynb", [(cell, None) for cell in cells])
    return source


def lab(folder: Path, options: argparse.Namespace) -> tuple[float, float]:
    """Seconds for each submission: ours, and otter's."""
    source = write_lab(folder)
    students = [f"student{number:03}" for number in range(options.students)]
    for number, student in enumerate(students):
        draw, cells = random.Random(number), [f"{SET_UP}\nSTUDENT = {number}"]
        for name, answers in ANSWERS.items():
            cells.append(f"{name} = {draw.choices(answers, (9, 9, 2))[0]}\n{name}")
        peers.write_notebook(folder / f"class/{student}.ipynb", [(cell, None) for cell in cells])
    ours = grade(source, folder / "class", folder / "out")
    sample = students[: options.peer_students]
    (seconds, _), marks = peers.run_otter(peers.environment(options.envs, "otter"), folder, sample)
    agree("otter", {student: sum(marks[student].values()) for student in sample}, ours.marks)
    return ours.seconds / len(students), seconds / len(sample)


def scripts(folder: Path, options: argparse.Namespace) -> tuple[float, float]:
    """Seconds for each submission: ours, and plain pytest's. One in five rounds down."""
    name = f"{homework.MODULE}.py"
    settings = f'files = ["{name}"]\n[questions.average]\npoints = 10\nscript = "{name}"\n'
    suite = {name: SCRIPT, "test_hidden.py": SCRIPT_TESTS.format(script=name)}
    source = write(folder / "source", suite | {"assignment.toml": settings})
    work = {
        f"student{number:03}.py": f"STUDENT = {number}\n"
        + (SCRIPT.replace(" / ", " // ") if number % 5 == 1 else SCRIPT)
        for number in range(options.students)
    }
    ours = grade(source, write(folder / "class", work), folder / "out")
    sample = sorted((folder / "class").iterdir())[: 2 * options.peer_students]
    theirs = write(folder / "plain", suite | {"conftest.py": SUBPROCESS_FIXTURE})
    seconds, passed = plain_pytest(peers.environment(options.envs, "pytest"), theirs, sample)
    agree("pytest", dict(passed), ours.marks)
    return ours.seconds / len(work), seconds / len(sample)


SHAPES = {"lab": (lab, "otter"), "scripts": (scripts, "plain pytest")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("envs", type=Path, metavar="ENVIRONMENTS")
    parser.add_argument("--only", choices=SHAPES)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--peer-students", type=int, default=10)
    parser.add_argument("--runs", type=int, default=1, help="the median counts")
    options = parser.parse_args()
    print("| shape | peer | fairmark, s per submission | peer, s | peer ÷ fairmark |")
    print("|---|---|--:|--:|--:|")
    for shape in [options.only] if options.only else SHAPES:
        one_round, peer = SHAPES[shape]
        rounds = []
        for _ in range(options.runs):
            with tempfile.TemporaryDirectory() as folder:
                rounds.append(one_round(Path(folder), options))
        ours, theirs = map(median, zip(*rounds, strict=True))
        ratio = median(slow / fast for fast, slow in rounds)
        print(f"| {shape} | {peer} | {ours:.3f} | {theirs:.3f} | {ratio:.3g} |")


if __name__ == "__main__":
    main()
