"""Sets the engine's verdicts beside plain pytest's, for the suites in engine/suites/.

A suite is one text file, cut into parts by lines that begin with three dashes:

    --- hw.py            the reference. Any other name with a dot is a file too
    --- settings         the top of assignment.toml
    --- right: WHY       definitions that replace the reference's, and pass every test
    --- wrong: WHY       the same, but some test fails
    --- unaudited        the tests that need not be audited
"""

import ast
import json
import os
import random
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from fairmark.records import Verdict
from grader import Graded, engine_for, script, write

SUITES = Path(__file__).with_name("engine") / "suites"
MARK = '\nimport pytest\npytestmark = pytest.mark.question("all")\n'
DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
SLOW_TO_IMPORT = (
    "hypothesis.stateful",
    "matplotlib.pyplot",
    "numpy",
    "pandas",
    "sympy",
    "torch",
    "unittest.mock",
)


class Suite(NamedTuple):
    files: dict[str, str]
    submissions: dict[str, str]
    unaudited: list[str]


def read_suite(path, mixtures=0, seed=0):
    """`mixtures` adds submissions whose definitions are drawn from all of the others."""
    words = re.split(r"(?m)^--- (.+)\n", path.read_text(encoding="utf-8"))
    parts = dict(zip(words[1::2], words[2::2], strict=True))
    reference, settings = parts["hw.py"], parts.pop("settings", "")
    changes = {name: parts.pop(name) for name in [*parts] if name.startswith(("right", "wrong"))}
    unaudited = parts.pop("unaudited", "").split()
    provided = tomllib.loads(settings).get("provided", [])
    graded = [name for name in map(_name, ast.parse(reference).body) if name not in ("", *provided)]
    files = {name: text + MARK * name.startswith("test_") for name, text in parts.items()}
    files["assignment.toml"] = (
        f'module = "hw"\n{settings}\n[questions.all]\npoints = 1\nfunctions = {graded}\n'
    )
    rng = random.Random(f"{path.stem} {seed}")
    trees = [ast.parse(change).body for change in changes.values()]
    for number in range(mixtures):
        rng.shuffle(trees)
        kept = (node for tree in trees for node in tree if not _name(node) or rng.random() < 0.4)
        changes[f"mixture {number}"] = "\n".join(map(ast.unparse, kept))
    changes = {"right: the reference": "", **changes}
    return Suite(files, {name: reference + text for name, text in changes.items()}, unaudited)


def _name(node):
    return node.name if isinstance(node, DEFINITIONS) and not node.name.startswith("_") else ""


def plain_verdicts(suite, folder):
    """For each submission, whether each test passes."""
    folders = [
        write(folder / str(number), suite.files | {"hw.py": code})
        for number, code in enumerate(suite.submissions.values())
    ]
    text = "".join(suite.files.values())
    slow = [name for name in SLOW_TO_IMPORT if name.partition(".")[0] in text]
    command = [sys.executable, "-B", Path(__file__).with_name("plain_pytest.py"), ",".join(slow)]
    plugins = tomllib.loads(suite.files["assignment.toml"]).get("packages", [])
    steady = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
    steady["HYPOTHESIS_STORAGE_DIRECTORY"] = str(folder / "hypothesis")  # One cache for them all.
    if not any(name.startswith("pytest") for name in plugins):
        steady["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    done = subprocess.run([*command, *folders], capture_output=True, env=os.environ | steady)
    found = json.loads(done.stdout or "null")
    assert found and all(found), done.stderr.decode()
    return dict(zip(suite.submissions, found, strict=True))


def differences(suite, folder):
    """Each way in which the engine falls short of plain pytest, as a sentence."""
    expected, found = plain_verdicts(suite, folder / "plain"), []
    with engine_for(write(folder / "source", suite.files)) as engine:
        for test in engine.tests:
            if test.unaudited and re.split(r"::|\[", test.id)[1] not in suite.unaudited:
                found.append(f"{test.id} is not audited: {test.unaudited}")
        for name, code in suite.submissions.items():
            plain, graded = expected[name], Graded(engine, script(code))
            if name.startswith("wrong" if all(plain.values()) else "right"):
                found.append(f"{name}: plain pytest fails {[t for t in plain if not plain[t]]}")
            outcomes = {outcome.test: outcome for outcome in graded.runs["all"].outcomes}
            found += (f"{name}: only one ran {test}" for test in plain.keys() ^ outcomes.keys())
            for test in sorted(plain.keys() & outcomes.keys()):
                ours = outcomes[test]
                if ours.verdict is Verdict.UNCONFIRMED or ours.passed != plain[test]:
                    said = ours.audit or f"{ours.reason} {ours.detail} {ours.traceback}"
                    found.append(f"{name}: {test} is {ours.verdict}: {said}")
            found += (f"{name}: {refusal}" for refusal in graded.result.refused)
    return found
