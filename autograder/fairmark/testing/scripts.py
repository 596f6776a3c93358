"""Running a script as a terminal would, and keeping the dialogue."""

import atexit
import contextlib
import gc
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import IO, Any, NamedTuple


class Finished(NamedTuple):
    """What `run_script` returns."""

    stdout: str
    stderr: str
    returncode: int
    dialogue: str  # The command, and the output with each line of input where it was read.


def run(path: str, arguments: Sequence[str], typed: str, *, fork: bool = False) -> Finished:
    """With `fork`, this interpreter stands in for a new one, which takes much longer to start."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]
        handle, log = tempfile.mkstemp()
        os.close(handle)
        stack.callback(os.unlink, log)
        files[0].write(typed.encode())
        files[0].seek(0)
        if fork:
            status = _in_fork(files, [log, path, *arguments])
        else:
            command = [sys.executable, "-B", __file__, log, path, *arguments]
            status = subprocess.call(command, stdin=files[0], stdout=files[1], stderr=files[2])
        for file in files[1:]:
            file.seek(0)
        out, err = files[1].read(), files[2].read()
        shown, start = [f"$ {shlex.join(['python', path, *arguments])}\n"], 0
        for end, line in map(json.loads, Path(log).read_bytes().splitlines()):
            shown += [_text(out[start:end]), line.removesuffix("\n") + "\n"]
            start = end
    return Finished(_text(out), _text(err), status, "".join(shown) + _text(out[start:] + err))


def _text(output: bytes) -> str:
    return output.decode("utf-8", "replace").replace("\r\n", "\n")


def _in_fork(files: Sequence[IO[bytes]], words: list[str]) -> int:
    if (pid := os.fork()) == 0:
        status = 1
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            atexit._clear()
            for descriptor, file in enumerate(files):
                os.dup2(file.fileno(), descriptor)
            status = _as_main(*words)
        finally:
            os._exit(status & 0xFF)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        raise


class _Keyboard(io.TextIOWrapper):
    """Standard input that notes how much had been printed when each part was read."""

    log: IO[str]

    def _echo(self, text: str) -> str:
        if text:
            sys.stdout.flush()
            print(json.dumps([os.lseek(1, 0, os.SEEK_CUR), text]), file=self.log, flush=True)
        return text

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return self._echo(super().readline(size))

    def read(self, size: int | None = -1, /) -> str:
        return self._echo(super().read(size))


def _as_main(log: str, path: str, *arguments: str) -> int:
    """Do what `python path arguments` does, up to its exit status."""
    streams = [open(n, "wb" if n else "rb", closefd=False) for n in range(3)]  # noqa: SIM115
    sys.stdin = keyboard = _Keyboard(streams[0], "utf-8")
    keyboard.log = open(log, "w", encoding="utf-8")  # noqa: SIM115
    sys.stdout, sys.stderr = outputs = [io.TextIOWrapper(s, "utf-8") for s in streams[1:]]
    sys.argv[:] = path, *arguments
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    sys.modules["__main__"] = module = ModuleType("__main__")
    module.__file__ = os.path.abspath(path)
    status: Any = 0
    try:
        exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException as error:
        own = error.__traceback__ and error.__traceback__.tb_next
        status = "".join(traceback.format_exception(type(error), error, own)).rstrip()
    if not isinstance(status, int):
        print(status, file=sys.stderr)
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    vars(module).clear()  # Files that it left open are written now.
    gc.collect()
    for stream in outputs:
        with contextlib.suppress(ValueError, OSError):
            stream.flush()
    return status if isinstance(status, int) else 1


if __name__ == "__main__":
    _this = sys.modules[__name__]  # It must outlive the script's taking its name.
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    sys.exit(_as_main(*sys.argv[1:]))
