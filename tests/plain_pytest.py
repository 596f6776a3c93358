"""Plain pytest's verdicts, as JSON: python plain_pytest.py MODULE,... FOLDER...

A test passes if it passes in the suite's order or else alone. This uses nothing of fairmark's.
Forks stand in for new processes, and the modules are imported first, only to save time.
"""

import contextlib
import importlib
import json
import os
import signal
import sys
import tempfile
import traceback

import pytest

SECONDS = 120


def in_fork(work, *arguments):
    """What `work` returns, or None if its process ends."""
    with tempfile.TemporaryFile("w+") as file:
        if (pid := os.fork()) == 0:
            try:
                os.setpgid(0, 0)
                signal.alarm(SECONDS)
                json.dump(work(*arguments), file)
                file.flush()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGTERM)  # Such as joblib's idle workers.
        file.seek(0)
        return json.loads(file.read() or "null")


class Verdicts:
    def __init__(self):
        self.passed, self._failed = {}, set()

    def pytest_runtest_logreport(self, report):
        if not report.passed:
            self._failed.add(report.nodeid)

    def _run(self, items):
        for item, following in zip(items, [*items[1:], None], strict=True):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return [item.nodeid for item in items if item.nodeid not in self._failed]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        in_order = in_fork(self._run, session.items) or []
        for item in session.items:
            self.passed[item.nodeid] = item.nodeid in in_order or bool(in_fork(self._run, [item]))
        return True


def verdicts(folder):
    os.chdir(folder)
    sys.path.insert(0, folder)
    os.dup2(2, 1)
    options = ["-q", "--tb=no", "--assert=plain", "-c", os.devnull, "--rootdir", folder]
    pytest.main([*options, "--confcutdir", folder, folder], [found := Verdicts()])
    return found.passed


if __name__ == "__main__":
    for name in filter(None, sys.argv[1].split(",")):
        importlib.import_module(name)
    print(json.dumps([in_fork(verdicts, folder) for folder in sys.argv[2:]]))
