"""fairmark beside otter, nbgrader, plain pytest and the floor, on one homework and the same cores.

    python benchmarks/speed.py ENVIRONMENTS [--size light] [--style numpy] [--only-pytest]

Each peer gets an environment of its own under ENVIRONMENTS, with compiled bytecode. fairmark and
the floor grade 200 distinct submissions. The slower peers grade the first of them, and their time
for each doesn't depend on how many there are. Every mark must agree.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import homework
import peers
from measuring import grade

UNAUDITED = "fairmark, audit = false"
TOOLS = ("fairmark", UNAUDITED, "plain pytest", "otter", "nbgrader", "floor")
FLOOR = """
import pathlib, sys
set_up, *checks = [compile(text, "", "exec") for text in {code!r}]
for file in sys.argv[1:]:
    exec(pathlib.Path(file).read_text(), names := {{}})
    for code in (set_up, *checks):
        exec(code, names)
"""


def plain_pytest(python: Path, source: Path, files: list[Path]) -> tuple[float, dict[str, int]]:
    """One unconfined run for each submission, each core with a copy of the suite."""

    def share(core: int) -> dict[str, int]:
        passed = {}
        for file in files[core :: peers.CORES]:
            shutil.copy(file, copies[core] / f"{homework.MODULE}.py")
            for stale in copies[core].glob(f"__pycache__/{homework.MODULE}.*"):
                stale.unlink()
            command = [python, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider"]
            run = subprocess.run(command, cwd=copies[core], capture_output=True, text=True)
            passed[file.stem] = int(re.findall(r"(\d+) passed", run.stdout)[-1])
        return passed

    copies = [shutil.copytree(source, source.with_name(f"copy{n}")) for n in range(peers.CORES)]
    for copy in copies:
        (copy / "pytest.ini").write_text("[pytest]\nmarkers = question\n")
    began = time.monotonic()
    with ThreadPoolExecutor(peers.CORES) as threads:
        shares = list(threads.map(share, range(peers.CORES)))
    return time.monotonic() - began, {name: n for part in shares for name, n in part.items()}


def floor(source: Path, size: str, files: list[Path]) -> float:
    """The students' code and the checks alone, in one warm interpreter for each core."""
    checks = [line for lines in homework.checks(source, size).values() for line in lines]
    script = FLOOR.format(code=[homework.SET_UP, *checks])
    commands = [(source, ["-c", script, *files[n :: peers.CORES]]) for n in range(peers.CORES)]
    return peers.timed(sys.executable, commands)[0]


def agree(tool: str, theirs: dict[str, float], ours: dict[str, dict[str, str]]) -> None:
    for student, total in theirs.items():
        if float(ours[student]["total"]) != total:
            sys.exit(f"{student}: {tool} gave {total}, and fairmark {ours[student]['total']}")


def one_round(
    kind: homework.Homework, folder: Path, options: argparse.Namespace
) -> dict[str, float]:
    """Each grader's seconds for a submission, and the MiB of our largest process."""
    source = homework.write_assignment(folder / "source", kind.size)
    files = sorted(homework.write_class(folder / "class", options.students, kind).iterdir())
    students = [file.stem for file in files]
    native = grade(source, folder / "class", folder / "out")
    sample, python = files[: 2 * options.peer_students], peers.environment(options.envs, "pytest")
    seconds, passed = plain_pytest(python, source, sample)
    agree("pytest", dict(passed), native.marks)
    found = {
        "MiB": native.largest_mib,
        "fairmark": native.seconds / len(files),
        "plain pytest": seconds / len(sample),
        "floor": floor(source, kind.size, files) / len(files),
    }
    if kind.size == "compute":
        settings = source / "assignment.toml"
        settings.write_text(settings.read_text().replace("uses = []", "uses = []\naudit = false"))
        found[UNAUDITED] = grade(source, folder / "class", folder / "bare").seconds / len(files)
    for peer in () if options.only_pytest else (peers.nbgrader, peers.otter):
        name, few = peer.__name__, students[: options.peer_students]
        (course := folder / name).mkdir()
        python = peers.environment(options.envs, name)
        (seconds, _), marks, arguments = peer(python, course, kind, students, few)
        totals = {student: sum(scores.values()) for student, scores in marks.items()}
        imported = grade(*(course / argument for argument in arguments), course / "out")
        agree(name, totals, native.marks)
        agree(name, totals, imported.marks)
        found |= {name: seconds / len(few), f"{name}'s format": imported.seconds / len(students)}
    return found


def compare(kind: homework.Homework, options: argparse.Namespace) -> None:
    """A machine's speed drifts, so the graders take turns, and each ratio is within a round."""
    rounds = []
    for _ in range(options.runs):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(kind, Path(folder), options))

    def ratio(tool: str, base: str) -> str:
        if base not in rounds[0] or tool == base:
            return ""
        ratios = [each[tool] / each[base] for each in rounds]
        return f"{median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"

    for tool in (tool for tool in TOOLS if tool in rounds[0]):
        ratios = " | ".join(ratio(tool, base) for base in ("fairmark", f"{tool}'s format"))
        seconds = median(each[tool] for each in rounds)
        print(f"| {kind.size}, {kind.style} | {tool} | {seconds:.3f} | {ratios} |")
    print(f"Largest process: {max(each['MiB'] for each in rounds):.0f} MiB", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("envs", type=Path, metavar="ENVIRONMENTS")
    parser.add_argument("--size", choices=homework.SIZES, action="append")
    parser.add_argument("--style", choices=homework.STYLES, action="append")
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--peer-students", type=int, default=20)
    parser.add_argument("--runs", type=int, default=3, help="the median counts")
    parser.add_argument("--only-pytest", action="store_true")
    options = parser.parse_args()
    print("| homework | grader | s per submission | ÷ fairmark | ÷ fairmark on its format |")
    print("|---|---|--:|--:|--:|")
    for size in options.size or homework.SIZES:
        for style in options.style or homework.STYLES[: 1 if size == "compute" else None]:
            compare(homework.Homework(size, style), options)


if __name__ == "__main__":
    main()
