"""Standard streams for code that may print without end."""

import io
import sys
from typing import Any

KEPT_BYTES = 2**20


class _Capture(io.RawIOBase):
    """An output stream that keeps only the start of what it is given."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._kept = descriptor, bytearray()
        self._text: Any = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open, whatever becomes of the wrappers."""

    def write(self, data: Any) -> int:
        self._kept += data[: KEPT_BYTES - len(self._kept)]
        return len(data)

    def stream(self) -> Any:
        self.size()
        if self._text is None:
            buffered = io.BufferedWriter(self, 2**16)
            self._text = io.TextIOWrapper(buffered, "utf-8", "replace", newline="\n")
        return self._text

    def size(self) -> int:
        try:
            self._text.flush()
        except (ValueError, AttributeError):  # Not made yet, or the student detached it.
            self._text = None
        return len(self._kept)

    def take(self) -> str:
        kept = self._kept.decode("utf-8", "replace") if self.size() else ""
        self._kept.clear()
        return kept


STDOUT, STDERR = _Capture(1), _Capture(2)


def capture() -> None:
    """Put the streams in place, again if other code has replaced them. Input is empty."""
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), STDOUT.stream(), STDERR.stream()
