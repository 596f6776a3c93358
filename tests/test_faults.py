"""The real commands on a machine that fails them.

Each gives a clear message, loses nothing, leaves nothing behind, and costs no student a mark.
"""

import csv
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

import fairmark
from fairmark.records import Verdict
from grader import MEAN, VARIANCE, Graded, engine_for, script, stats, variance_that, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and mounts")
GRADE = ("grade", "stats", "class", "--out", "out", "--workers", "1")
CLASS = {
    "ada.py": MEAN + VARIANCE,
    "bo.py": MEAN.replace("return sum", "return 0 if values == [9] else sum") + VARIANCE,
    "cy.py": MEAN + variance_that("open('plot.png', 'wb').write(bytes(100_000))"),
}
# It holds the run still at a chosen moment, so that no test depends on timing.
GATES = """
import contextlib, pathlib, pytest, stats, time

def gate(name):
    path = pathlib.Path("FOLDER", name)
    with contextlib.suppress(OSError), path.open("r+") as file:
        file.write("reached")
    while path.exists():
        time.sleep(0.01)

gate("start-up")

@pytest.mark.question("mean")
def test_gate():
    if (found := stats.mean([9])) == 0:
        gate("mid-run")
    assert found == 9
"""


def prepare(folder, patch):
    write(stats(folder, seconds=2), {"test_z.py": GATES.replace("FOLDER", str(folder))})
    write(folder / "class", CLASS)
    (folder / "temporary").mkdir()
    patch.chdir(folder)


def results(folder="out"):
    files = [*Path(folder).glob("*/*"), Path(folder, "grades.csv")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        prepare(tmp_path_factory.mktemp("calm"), patch)
        marks = fairmark.grade("stats", "class", "out", workers=1).marks
        assert [each.total for each in marks.values()] == [7, 6.25, 7]
        return results()


@pytest.fixture
def course(tmp_path, monkeypatch):
    prepare(tmp_path, monkeypatch)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(*arguments):
    def heed_signals():  # A job in the background ignores these, and would pass that on.
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen(
        [sys.executable, "-m", "fairmark", *arguments],
        env=os.environ | {"TMPDIR": os.path.abspath("temporary")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=heed_signals,
    )


def finish(process, family=()):
    """The exit status and all that was said, once nothing is left of the run."""
    said = process.communicate(timeout=120)[0]
    assert "Traceback" not in said
    until(lambda: not any(map(is_alive, family)) and not os.listdir("temporary"))
    return process.returncode, said


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def disturb(moment, action):
    """Grade, and call `action` with the command's process and its descendants at a gate."""
    (gate := Path(moment)).touch()
    process = start(*GRADE)
    try:
        until(lambda: gate.read_text() or process.poll() is not None)
        family = psutil.Process(process.pid).children(recursive=True)
        action(process, family)
    finally:
        gate.unlink()
    return finish(process, family)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_cut_short_three_times_ends_as_an_undisturbed_one(
    undisturbed, course, ending
):
    expected = (-ending, "") if ending == signal.SIGKILL else (130, "Interrupted.\n")
    for moment in ("start-up", "mid-run"):
        assert disturb(moment, lambda process, _: process.send_signal(ending)) == expected

    os.mkfifo(draft := Path("out/.grades.csv.draft"))  # Writing the reports stops here.
    process = start(*GRADE)
    until(lambda: Path("out/cy/results.json").exists() or process.poll() is not None)
    process.send_signal(ending)
    assert finish(process) == expected
    draft.unlink(missing_ok=True)

    assert fairmark.grade("stats", "class", "out").ran == 0
    assert results() == undisturbed


def test_ctrl_c_while_the_command_loads_shows_no_traceback(course, monkeypatch):
    press = {"sqlite3.py": "import signal; signal.raise_signal(signal.SIGINT)"}
    monkeypatch.setenv("PYTHONPATH", str(write(Path.cwd() / "path", press)))
    assert finish(start(*GRADE)) == (130, "Interrupted.\n")


def test_a_kill_before_any_checker_has_started_leaves_no_folder(course, monkeypatch):
    kill = {"landlockpy.py": "import os; os.kill(os.getpid(), 9)"}
    monkeypatch.setenv("PYTHONPATH", str(write(Path.cwd() / "path", kill)))
    assert finish(start(*GRADE)) == (-signal.SIGKILL, "")


def test_the_death_of_checker_zygote_and_worker_in_mid_run_changes_nothing(undisturbed, course):
    def kill_family(_, family):
        assert len(family) >= 4
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()

    assert disturb("mid-run", kill_family)[0] == 0
    assert results() == undisturbed


@pytest.fixture
def mount(course):
    """Makes a folder a small disk of its own or, if it is one, changes its options."""
    with ExitStack() as stack:

        def mount(folder, options):
            (path := Path.cwd() / folder).mkdir(exist_ok=True)
            if path.is_mount():
                subprocess.run(["mount", "-o", f"remount,{options}", path], check=True)
            elif subprocess.run(["mount", "-t", "tmpfs", "-o", options, "-", path]).returncode:
                pytest.skip("needs the right to mount")
            else:
                stack.callback(subprocess.run, ["umount", "--lazy", path], check=True)

        yield mount


def test_a_full_temporary_folder_is_never_a_students_zero(undisturbed, mount):
    mount("temporary", "size=64k")
    status, said = finish(start(*GRADE))
    assert (status, "No space left on device" in said) == (1, True)
    ada, _, cy = csv.DictReader(Path("out/grades.csv").read_text("utf-8").splitlines())
    assert (ada["total"], cy["total"], cy["status"]) == ("7", "", "error")
    mount("temporary", "size=9m")
    assert finish(start(*GRADE))[0] == 0
    assert results() == undisturbed


def test_a_full_or_unwritable_results_folder_is_named_and_loses_nothing(undisturbed, mount):
    def fill(*_):
        with suppress(OSError):
            Path("out/filler").write_bytes(bytes(2**21))

    def assert_refused(status, said):
        assert status == 2
        assert re.fullmatch("out/.*(Free some space|you may write|Read-only).*\n", said)

    mount("out", "size=2m")
    assert_refused(*disturb("mid-run", fill))
    Path("out/filler").unlink()
    assert finish(start(*GRADE))[0] == 0

    fill()
    assert_refused(*finish(start("override", "out", "bo", "mean", "0", "--why", "Copied.")))
    assert_refused(*finish(start("grades", "out", "--format", "nbgrader", "--out", "out/up.csv")))
    assert not Path("out/up.csv").exists()
    mount("out", "ro")
    assert_refused(*finish(start("grades", "out", "--format", "nbgrader", "--out", "out/up.csv")))
    assert_refused(*finish(start(*GRADE)))
    mount("out", "rw,size=4m")
    assert fairmark.grade("stats", "class", "out").ran == 0
    assert results() == undisturbed


BUSY = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): pass"
HABITS = {
    "slow": "end = time.process_time() + 0.15\n    while time.process_time() < end: pass",
    "sleeper": "time.sleep(0.2)",
    "endless": "while True: pass",
}


def test_marks_are_the_same_under_load(tmp_path):
    """On a fifth of a core, "slow" takes 0.75 s by the clock, against a limit of 0.3 s."""

    def verdicts():
        mean = "import time\ndef mean(values):\n  if values == [1, 2]:\n    {}\n  return 1.5"
        programs = {name: script(mean.format(habit)) for name, habit in HABITS.items()}
        graded = {name: Graded(engine, one, questions=["mean"]) for name, one in programs.items()}
        return {
            name: [o.verdict for o in one.runs["mean"].outcomes] for name, one in graded.items()
        }

    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores := os.sched_getaffinity(0))
        os.sched_setaffinity(0, [max(cores)])  # All that we start shares this one.
        engine = stack.enter_context(engine_for(stats(tmp_path, seconds=0.3)))
        calm = verdicts()
        for _ in range(4):
            # Linux may share a core by session, and each worker has its own.
            command = [sys.executable, "-IS", "-c", BUSY, str(os.getpid())]
            busy = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(busy.kill)
        assert verdicts() == calm
    assert [found[0] for found in calm.values()] == [Verdict.PASSED] * 2 + [Verdict.TIMED_OUT]
