"""Writing so that a full disk or a kill leaves nothing half done."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairmark.errors import FairmarkError

# Its input ends however we do. Slurm sends SIGTERM to every process of a job, and workers may
# write for a moment after we have gone.
_REMOVER = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.read()
for attempt in range(50):
    if not os.path.exists(sys.argv[1]):
        break
    time.sleep(0.1 * bool(attempt))
    __import__("shutil").rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def scratch_folder(prefix: str = "fairmark-") -> Iterator[Path]:
    """A private temporary folder that goes even if this process is killed."""
    folder = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
    command = [sys.executable, "-IS", "-c", _REMOVER, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def write_whole(path: Path, content: bytes) -> None:
    """Write one of the files that the gradebook gives, whole or not at all."""
    target = Path(os.path.realpath(path))  # A link stays a link.
    draft = target.with_name(f".{target.name}.draft")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):  # Marks that were private must stay so.
                shutil.copymode(target, draft)
            file.write(content)
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise FairmarkError(
            f"{path}: {error.strerror}. The marks are safe in the gradebook. "
            "Free some space or close the file, and run the same command again."
        ) from None
