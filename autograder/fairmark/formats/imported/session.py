"""One submission's run, from the trusted side: a hang or a crash costs one cell or one test."""

import json
import os
import re
import signal
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import msgspec
from msgspec import Struct, structs

from fairmark.assignment.settings import Limits
from fairmark.records import Outcome, Problem, Test, Verdict
from fairmark.sandbox.client import Client
from fairmark.sandbox.interpreter import SandboxError
from fairmark.sandbox.meter import Cause, Meter, Stop
from fairmark.sandbox.process import Process

KERNEL = "fairmark.formats.imported.kernel"
GIVES_UP_AFTER = 40  # Cells and tests that hang or crash.
DENIED = re.compile("Operation not permitted|name resolution|urlopen error")
_KEPT_PRINTS = 2000
_BROKEN = "it broke the grader"
_STOPS = {Cause.TIME: Verdict.TIMED_OUT, Cause.MEMORY: Verdict.OUT_OF_MEMORY}
_ERRORS = {"AssertionError": Verdict.WRONG, "MemoryError": Verdict.OUT_OF_MEMORY}


class Ran(Struct):
    """What the worker says of one cell or test."""

    error: str = ""  # The exception's class.
    text: str = ""
    detail: str = ""
    frames: tuple[tuple[str, int, str], ...] = ()  # Place, line and code.
    package: str = ""  # That could not be imported.
    command: str = ""  # A shell command that was not run.
    shown: str | None = None  # The cell's last value, as Jupyter would show it.
    stdout: str = ""
    stderr: str = ""

    @property
    def message(self) -> str:
        return self.detail or ": ".join(filter(None, [self.error, self.text]))


class Interrupting(Meter):
    """Out of time, it first interrupts as Jupyter does, which keeps what the cell had defined."""

    overrun: Stop | None = None
    _grace: Meter

    def check(self, waited: bool) -> None:
        if self.overrun:
            try:
                return self._grace.check(waited)
            except Stop:
                raise self.overrun from None
        try:
            super().check(waited)
        except Stop as stop:
            if stop.cause is not Cause.TIME or os.name == "nt":
                raise
            self.overrun, self._grace = stop, Meter(self._processes, 1, self._memory)
            os.kill(self._processes[0].pid, signal.SIGINT)


class Connection(Client):
    stdout = stderr = ""

    def printed(self, stdout: str, stderr: str) -> None:
        self.stdout = (self.stdout + stdout)[:_KEPT_PRINTS]
        self.stderr = (self.stderr + stderr)[:_KEPT_PRINTS]


class Mishaps(Struct):
    """By step, so that no later worker waits for the same one."""

    interrupted: dict[str, Stop] = {}
    fatal: dict[str, Stop] = {}
    finished: set[str] = set()


class Session:
    """One pass through a submission. If a step raises Stop, the pass must be made again."""

    def __init__(
        self, launch: Callable[[], Process], limits: Limits, mishaps: Mishaps, public: bool
    ) -> None:
        """A `public` pass is sent nothing hidden, so students may read all that it says."""
        assert limits.seconds
        self._seconds, self._memory = limits.seconds, limits.memory_mb * 2**20
        self._launch, self._mishaps, self.public = launch, mishaps, public
        self._connection: Connection | None = None
        self._meters: list[Meter] = []
        self._keys: list[str] = []
        self.outcomes: dict[str, Outcome] = {}
        self.problems: list[Problem] = []
        self.commands: dict[str, str] = {}  # By test: a shell command that it tried to run.
        self.told_secrets = False
        self.owes_feedback = False  # Something went wrong once the worker knew a hidden test.

    def close(self) -> None:
        if self._connection:
            self._connection.process.stop()
            self._connection = None

    def new_kernel(self, **variables: str) -> None:
        self.close()
        self._connection = Connection(self._launch(), lambda: self._meters[-1])
        self.prepare(KERNEL, "start", tuple(variables.items()))

    def prepare(self, *call: Any) -> None:
        """Make a request before any of the student's code has run."""
        assert self._connection
        self._meters = [Meter([self._connection.process], 60, self._memory)]
        try:
            self._connection.request("library", "", call)
        except (Stop, Exception) as error:
            raise SandboxError(f"IPython did not start in a worker: {error!r}") from None

    def _step(self, name: str, call: tuple[Any, ...], *, graded: bool) -> Ran | Stop:
        connection, mishaps, key = self._connection, self._mishaps, " ".join([*self._keys, name])
        assert connection
        if key in mishaps.fatal:
            return mishaps.fatal[key]
        count = 0 if key in mishaps.finished else len(mishaps.fatal) + len(mishaps.interrupted)
        if count >= GIVES_UP_AFTER and not graded:
            return Stop(Cause.CRASH, f"{GIVES_UP_AFTER} cells or tests had hung or crashed")
        # Only a step that has already run out of time is hurried, when the pass is made again.
        hurried = min(self._seconds, max(3, self._seconds / 10))
        seconds = hurried if key in mishaps.interrupted else self._seconds
        meter = Interrupting([connection.process], seconds, self._memory)
        connection.stdout = connection.stderr = ""
        with self._meters[-1].paused() if self._keys else nullcontext():
            self._meters.append(meter)
            self._keys.append(name)
            try:
                ran = _believed(connection.request("library", "", call))
            except SandboxError:
                raise
            except (Stop, Exception) as error:
                stop = error if isinstance(error, Stop) else Stop(Cause.CRASH, _BROKEN)
                # A test that a cell called for takes the blame, and the cell does not.
                if not any(known is stop for known in mishaps.fatal.values()):
                    mishaps.fatal[key] = stop
                raise stop from None
            finally:
                self._meters.pop()
                self._keys.pop()
        if meter.overrun:
            return mishaps.interrupted.setdefault(key, meter.overrun)
        mishaps.finished.add(key)
        return structs.replace(ran, stdout=connection.stdout, stderr=connection.stderr)

    def was_lost(self, place: str) -> bool:
        """Whether this cell ended an earlier worker."""
        return place in self._mishaps.fatal

    def cell(self, place: str, source: str, prefix: str = "") -> None:
        """Run a cell that earns nothing itself."""
        ran = self._step(place, (KERNEL, "cell", place, prefix, source, False), graded=False)
        if isinstance(ran, Stop):
            self.problems.append(Problem(place, f"It was stopped: {ran.reason}."))
        elif ran.error:
            _, line, code = ran.frames[0] if ran.frames else ("", 1, "")
            where = f"{place}, line {line}"
            # As a package, it is counted in the summary: staff's own cell may be the cause.
            lacked = "the network or a program" if DENIED.search(ran.text) else ran.package[:100]
            self.problems.append(Problem(where, ran.message[:400], code[:200], lacked))
        elif ran.command:
            self.problems.append(Problem(place, "Shell commands are not run.", ran.command[:200]))
        else:
            return
        self.owes_feedback |= self.told_secrets

    def test(self, test: Test, judge: Callable[[Ran], Outcome | None], *call: Any) -> Outcome:
        """Run a test. It passes unless it raises, or `judge` has another outcome for it."""
        self.told_secrets |= not test.public
        ran = self._step(test.id, call, graded=True)
        outcome: Outcome | None
        if isinstance(ran, Stop):
            outcome = Outcome(test.id, _STOPS.get(ran.cause, Verdict.CRASHED), ran.reason)
        elif not (outcome := judge(ran)) and ran.error:
            lines = (f"{place}, line {line}\n    {code}" for place, line, code in ran.frames)
            verdict = _ERRORS.get(ran.error, Verdict.RAISED)
            printed = ran.stdout + ran.stderr
            outcome = Outcome(test.id, verdict, "", ran.message, "\n".join(lines), printed)
        if isinstance(ran, Ran) and ran.command:
            self.commands[test.id] = ran.command
        return self.record(test, outcome or Outcome(test.id, Verdict.PASSED))

    def record(self, test: Test, outcome: Outcome) -> Outcome:
        self.owes_feedback |= self.told_secrets and test.public and not outcome.passed
        self.outcomes[test.id] = outcome
        return outcome


def _believed(reply: Any) -> Ran:
    """The reply as a small record of text that can be stored."""
    data = json.dumps(dict(reply[0]), ensure_ascii=False).encode("utf-8", "replace")
    return msgspec.json.decode(data if len(data) < 2**16 else b"", type=Ran)
