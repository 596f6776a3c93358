"""What lets libraries that start processes work under confinement.

Each would use /dev/shm, which the whole machine shares.
"""

import functools
import os
import sys
from typing import Any


def adapt_libraries() -> None:
    """Call this once they are imported."""
    _adapt_utime()
    if "multiprocessing" in sys.modules:
        _adapt_multiprocessing()
    if "torch" in sys.modules:
        _adapt_torch(sys.modules["torch"])


@functools.cache
def _adapt_utime() -> None:
    """Confined, it does nothing and succeeds, from which `Path.touch` infers that the file exists."""
    real = os.utime

    def utime(path: Any, *args: Any, **kwargs: Any) -> None:
        os.stat(path, **{k: v for k, v in kwargs.items() if k in ("dir_fd", "follow_symlinks")})
        real(path, *args, **kwargs)

    os.utime = utime


def _adapt_torch(torch: Any) -> None:
    """A DataLoader's workers then send tensors through their pipes."""
    from multiprocessing.reduction import ForkingPickler

    reducers = ForkingPickler._extra_reducers  # type: ignore[attr-defined]
    for cls in [cls for cls in reducers if cls.__module__.startswith("torch")]:
        del reducers[cls]
    torch.UntypedStorage._new_shared = classmethod(lambda cls, size, **options: cls(size))


@functools.cache
def _adapt_multiprocessing() -> None:
    """Start processes by fork, and keep locks in memory that they inherit."""
    import _multiprocessing
    import ctypes
    import mmap
    import multiprocessing.context
    import multiprocessing.heap

    contexts = multiprocessing.context._concrete_contexts  # type: ignore[attr-defined]
    contexts.update(dict.fromkeys(contexts, contexts["fork"]))
    multiprocessing.context._default_context._default_context = contexts["fork"]  # type: ignore[attr-defined]
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    native: Any = _multiprocessing.SemLock
    pages = []

    class SemLock:
        SEM_VALUE_MAX = native.SEM_VALUE_MAX

        def __new__(cls, kind: int, value: int, maximum: int, *name: object) -> Any:
            pages.append(page := mmap.mmap(-1, 64))
            address = ctypes.addressof(ctypes.c_char.from_buffer(page))
            ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
            return native._rebuild(address, kind, maximum, None)

    _multiprocessing.SemLock = SemLock
