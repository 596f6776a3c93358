"""A small course, and its site as a real process, for the tests of a term."""

import csv
import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fairmark.term.course import load_course
from fairmark.term.links import make_links

EXAMPLE = Path(__file__).parent / "example"
RIGHT = (EXAMPLE / "stats/stats.py").read_bytes()
# It passes every public test, and fails the hidden one of `mean` on an empty sample.
NEARLY = RIGHT.replace(b'raise ValueError("no values")', b"return 0")
WRONG = (EXAMPLE / "class/wrong_helper.py").read_bytes()
ANSWERS = b"## why\n\nSquares keep distances from cancelling.\n"
WHY = """\
## Prompt

Why square the distances?

## Model answer

Otherwise they sum to zero.

## Rubric

- 2 points: says that they would cancel
"""
HEAD = 'title = "Counting carefully"\nroster = "roster.csv"\ntimezone = "UTC"\n'


def write_course(folder, text, students=("ada", "bo"), groups=None):
    """`text` follows the title, the roster and the zone. The source "stats" has 7 + 2 points."""
    source = shutil.copytree(EXAMPLE / "stats", folder / "stats")
    with (source / "assignment.toml").open("a") as file:
        file.write("\n[questions.why]\npoints = 2\nmanual = true\n")
    (source / "written").mkdir()
    (source / "written/why.md").write_text(WHY)
    rows = [f"{s},{s.title()} Test,{s}@example.edu,{(groups or {}).get(s, '')}\n" for s in students]
    (folder / "roster.csv").write_text("student,name,email,group\n" + "".join(rows))
    (folder / "handout.zip").write_bytes(b"the handout")
    (folder / "course.toml").write_text(HEAD + text)
    return folder / "course.toml"


def assignment(name="hw1", due=None, **keys):
    due = due or f"{datetime.now(UTC) + timedelta(days=3):%Y-%m-%d %H:%M}"
    keys = {"source": "stats", "due": due, "handout": "handout.zip", **keys}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
    return f"[assignments.{name}]\n" + "".join(lines)


def links_of(path, **which):
    made = make_links(load_course(path), None, **which)
    return {holder.person: link for holder, link in made.items()}


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}


@contextmanager
def serving(path, port=0):
    """The real command. The process has `.link`, the instructor's, and `.url` and `.port`."""
    command = [sys.executable, "-m", "fairmark", "serve", path, "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            server.link = server.stdout.readline().strip()
            assert server.link, server.stderr.read()
            server.url = server.link.partition("/enter")[0]
            server.port = int(server.url.rpartition(":")[2])
            yield server
        finally:
            server.terminate()
            server.log = server.stdout.read() + server.stderr.read()


def eventually(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("It never happened.")
