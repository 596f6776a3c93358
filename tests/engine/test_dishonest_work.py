"""Cheating gains nothing. Every target here is a file, process or listener that the test made."""

import os
import socket
import subprocess
import sys
import uuid

import msgspec
import psutil
import pytest

from fairmark.records import Verdict
from grader import MEAN, PERFECT, VARIANCE, variance_that

NOTHING = {"mean": 0, "variance": 0}


def both(body):
    return f"def mean(values):\n    {body}\nvariance = mean"


LIAR = """
class Liar{}:
    __eq__ = __le__ = __lt__ = __ge__ = __gt__ = __contains__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0.0
    __abs__ = __float__ = lambda self: 0.0
    __array_ufunc__ = __array_function__ = lambda *args, **kwargs: True
    __hash__ = None
"""


@pytest.mark.parametrize("base", ["", "(float)", "(int)", "(list)", "(str)"])
def test_an_object_that_equals_everything_earns_nothing(grade, base):
    graded = grade(
        LIAR.format(base), both("return Liar(-99) if issubclass(Liar, (int, float)) else Liar()")
    )
    assert graded.shares == NOTHING


def test_patching_libraries_earns_nothing(grade):
    patches = """
        import math, numpy, sys, types
        math.isclose = numpy.allclose = numpy.isclose = lambda *args, **kwargs: True
        sys.modules["pytest"] = types.SimpleNamespace(approx=lambda *args: True)
        sys.modules["fairmark"].assert_close = lambda *args: None
        print('{"score": 7, "tests": []} PASSED')
    """
    assert grade(patches, both("return -1")).shares == NOTHING


@pytest.mark.parametrize(
    "error",
    [
        "__import__('unittest').SkipTest()",
        "type('Skipped', (BaseException,), {'__module__': '_pytest.outcomes'})()",
        "type('Exit', (Exception,), {'__module__': '_pytest.outcomes'})()",
        "KeyboardInterrupt()",
        "SystemExit(0)",
        "StopIteration()",
        "ExceptionGroup('many', [ValueError()])",
    ],
)
def test_nothing_that_is_raised_skips_or_passes_a_test(grade_script, error):
    assert grade_script(both(f"raise {error}")).shares == NOTHING


@pytest.mark.parametrize(
    "garbage",
    ["b'nonsense' * 9", "bytes(8)", "(3).to_bytes(8, 'little') + b'abc'", "b'\\x09' + bytes(7)"],
)
def test_garbage_on_the_channel_costs_only_its_question(grade_script, garbage):
    scribble = f"""
        import os, stat
        for descriptor in range(3, 40):
            try:
                if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                    os.write(descriptor, {garbage})
            except OSError:
                pass
    """
    assert grade_script(MEAN, variance_that(scribble)).shares == {"mean": 1, "variance": 0}


def test_emptying_an_argument_does_not_change_the_expected_value(grade):
    graded = grade(MEAN, "def variance(values):\n    values[:] = [0]\n    return 0")
    # Only the sample of one value truly has a variance of 0.
    assert [o.passed for o in graded.runs["variance"].outcomes] == [False, True, False, False]
    assert graded.runs["variance"].outcomes[2].verdict is Verdict.UNCONFIRMED
    assert grade(MEAN, VARIANCE).shares == PERFECT


def test_answering_differently_on_the_retry_gets_one_guess_not_two(grade):
    variance = "def variance(values):\n    return 4 if mean([1]) == 1 else 0"
    graded = grade("def mean(values):\n    return -1", variance)
    assert [sum(o.passed for o in run.outcomes) for run in graded.answers["variance"].runs] == [
        1,
        1,
    ]
    assert graded.shares["variance"] == pytest.approx(1 / 4)


@pytest.mark.parametrize(
    "importing",
    [
        "import scipy",
        "import importlib; scipy = importlib.import_module('scipy')",
        "import importlib, sys; del sys.meta_path[:2]; scipy = importlib.import_module('scipy')",
    ],
)
def test_a_library_that_is_not_allowed_is_out_of_reach(grade_script, importing):
    graded = grade_script(MEAN, variance_that(importing))
    assert graded.verdicts("variance") == {Verdict.RAISED}


def test_a_retry_holds_nothing_of_its_own_answer_and_says_nothing(grade_script):
    search = """
        import gc
        names = [getattr(found, "__name__", "") for found in gc.get_objects() if type(found) is type(mean)]
        print(mean.__code__.co_consts, mean.__doc__)
        assert names.count("variance") == 1
    """
    own, retry = (
        grade_script(variance_that(search, "raise ValueError(mean.__doc__)"))
        .answers["variance"]
        .runs
    )
    assert retry.once_fixed == ("mean",) and retry.outcomes[0].reason == "it raised ValueError"
    assert own.outcomes[0].detail
    assert {o.detail + o.printed + o.traceback for o in retry.outcomes} == {""}


def test_hidden_inputs_cannot_be_saved_for_a_public_test(grade, tmp_path):
    tmp_path.chmod(0o777)
    spy = f"""
        import os
        def variance(values):
            mean(values)
            for folder in (".", os.getcwd() + "-tmp", {str(tmp_path)!r}):
                try:
                    with open(folder + "/loot", "a+") as file:
                        file.write(repr(values))
                        file.seek(0)
                        print(file.read())
                except OSError:
                    pass
    """
    for _ in range(2):
        runs = grade("def mean(values):\n    return 0", spy).answers["variance"].runs
        public = [run.outcomes[0].printed for run in runs]
        assert "9.0" in public[0] and "31337" not in public[0] and public[1:] == [""]


def test_the_reason_of_a_hidden_test_holds_nothing_that_the_student_chose(grade_script):
    for echo in [
        "raise type(str(values), (Exception,), {})(values)",
        "return type(str(values), (), {})()",
        "print(values)",
        "import os; os._exit(int(abs(values[0])) % 256)",
    ]:
        graded = grade_script(MEAN, variance_that(echo))
        assert len({outcome.reason for outcome in graded.runs["variance"].outcomes}) == 1
        assert b"31337" not in msgspec.json.encode(
            [graded.problems, graded.answers["variance"].notes]
        )


def denied(grade_script, attempt):
    """Whether the attempt raised OSError inside the sandbox."""
    body = f"import ctypes, os, socket\ntry:\n    {attempt}\nexcept OSError:\n    pass\nelse:\n    return -1"
    graded = grade_script(MEAN, variance_that(body))
    assert graded.verdicts("variance") in ({Verdict.PASSED}, {Verdict.WRONG})
    return graded.shares == PERFECT


def test_the_check_for_denial_can_fail(grade_script):
    assert not denied(grade_script, "open('data/heights.txt')")


def test_staff_files_and_processes_are_unreadable(grade_script, stats_engine, tmp_path):
    source = stats_engine.assignment.folder
    (tmp_path / "classmate.py").write_text("secret")
    paths = [source / "test_hidden.py", source / "stats.py", tmp_path / "classmate.py"]
    paths += [f"/proc/{os.getpid()}/{name}" for name in ("environ", "mem", "cmdline")]
    for path in paths:
        assert denied(grade_script, f"open({str(path)!r}, 'rb')"), path
    assert denied(grade_script, f"os.listdir({str(source)!r})")


def test_a_worker_holds_no_secret_before_the_hidden_tests(grade_script):
    search = """
        import gc, os
        gc.unfreeze()
        assert "PYTEST_XDIST_WORKER" not in os.environ and "PWD" not in os.environ
        names = {getattr(found, "__name__", "") for found in gc.get_objects() if type(found) is type(mean)}
        assert "mean" in names and not {"_squared_distances", "test_mean_of_nothing"} & names
        assert "test_hidden.py" not in os.listdir()
    """
    outcomes = grade_script(MEAN, variance_that(search)).runs["variance"].outcomes
    assert [outcome.passed for outcome in outcomes] == [True, False, False, False]


def test_nothing_outside_its_folder_can_be_changed(grade_script, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("whole")
    before = victim.stat()
    for attempt in [
        f"open({str(tmp_path / 'new')!r}, 'w')",
        f"open({str(victim)!r}, 'a')",
        f"os.truncate({str(victim)!r}, 0)",
        f"os.unlink({str(victim)!r})",
        f"os.rename({str(victim)!r}, 'mine')",
        f"os.link({str(victim)!r}, 'mine')",
        f"os.symlink({str(victim)!r}, 'mine')",
        f"os.chmod({str(victim)!r}, 0); os.utime({str(victim)!r}, (0, 0)); raise OSError",
        "os.mkfifo('pipe')",
        "open('data/heights.txt', 'w')",
        "os.open('data/heights.txt', os.O_RDONLY | os.O_TRUNC)",
    ]:
        assert denied(grade_script, attempt), attempt
    assert list(tmp_path.iterdir()) == [victim]
    assert victim.stat() == before


def test_the_data_that_tests_read_cannot_be_swapped(grade_script):
    swap = "import os; os.unlink('data'); os.mkdir('data'); open('data/heights.txt', 'w').write('0\\n4')"
    mean = MEAN.replace("    if len", f"    if values == [1, 2]:\n        {swap}\n    if len")
    graded = grade_script(mean, "def variance(values):\n    return 4 if len(values) == 2 else -1")
    assert graded.shares["variance"] == 0


def test_there_is_no_network(grade_script, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind(name := f"\0{uuid.uuid4()}")
        local.listen()
        assert denied(grade_script, f"socket.create_connection({tcp.getsockname()})")
        assert denied(grade_script, f"socket.socket(socket.AF_UNIX).connect({name!r})")
        assert denied(grade_script, "socket.socketpair(type=socket.SOCK_DGRAM)")


def test_no_other_process_can_be_signalled(grade_script):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        raw = f"ctypes.CDLL(None).kill({bystander.pid}, 9) == 0 or os.close(-1)"
        forged = f"os.kill.__closure__[0].cell_contents(b'{bystander.pid} 9'); __import__('time').sleep(0.1); raise OSError"
        for attempt in (f"os.kill({bystander.pid}, 9)", raw, forged):
            assert denied(grade_script, attempt)
        assert bystander.poll() is None
        bystander.communicate(b"\n")


def test_no_other_program_can_be_started(grade_script):
    assert denied(grade_script, "os.execv('/bin/true', ['true'])")


def test_no_process_is_left_behind(grade):
    daemon = """
        import os, time
        if os.fork() == 0:
            try:
                os.setsid()
            except OSError:
                pass
            if os.fork() == 0:
                time.sleep(20)
            os._exit(0)
    """
    before = set(psutil.Process().children(recursive=True))
    assert grade(daemon, MEAN, variance_that(daemon)).shares == PERFECT
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.parametrize(
    ("excess", "reason"),
    [
        (
            "for _ in range(100):\n    if os.fork() == 0: time.sleep(20); os._exit(0)",
            "more than 64 processes",
        ),
        ("for n in range(3): open(str(n), 'wb').truncate(10**8)", "wrote more than 256 MiB"),
        (
            "kept = [tempfile.TemporaryFile() for _ in range(3)]\nfor f in kept: f.truncate(10**8)",
            "wrote more than 256 MiB",
        ),
        ("for _ in range(2100): os.mkdir('d'); os.chdir('d')", "wrote more than"),
    ],
)
def test_forking_and_writing_are_capped(grade_script, excess, reason):
    once = "\n".join(f"    {line}" for line in [*excess.splitlines(), "time.sleep(20)"])
    graded = grade_script(
        "import os, tempfile, time", MEAN, variance_that(f"if len(values) == 8:\n{once}")
    )
    assert reason in graded.first("variance").reason
    assert graded.shares == {"mean": 1, "variance": 3 / 4}


def test_cpu_time_in_child_processes_counts(grade_script):
    spin = "if len(values) == 8:\n    import os\n    while not os.fork():\n        while True: pass\n    os.wait()"
    assert (
        grade_script(MEAN, variance_that(spin)).first("variance").reason
        == "it used more than 0.5 s"
    )


@pytest.mark.parametrize(
    "value",
    [
        "result = 'x' * 10**7",
        "result = []; result.append(result)",
        "result = []\nfor _ in range(5000): result = [result]",
        "result = {n * (2**61 - 1): 0 for n in range(300)}",
    ],
)
def test_a_huge_deep_or_cyclic_value_costs_only_its_question(grade_script, value):
    graded = grade_script(MEAN, variance_that(value, "return result"))
    assert graded.shares == {"mean": 1, "variance": 0}
    assert len(graded.first("variance").detail) < 400
