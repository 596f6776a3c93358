"""The untrusted end of the connection: it calls whichever function it is asked to."""

import contextlib
import errno
import functools
import importlib
import os
import signal
import socket
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import msgspec

from fairmark.sandbox.channel import Channel

_exit, _getpid = os._exit, os.getpid
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EAGAIN, errno.EIO}


class _State:
    channel: Channel
    pid: int  # Of the one process that may speak.
    interruption: type[BaseException] | None = None


def serve(connection: socket.socket) -> NoReturn:
    _State.channel, _State.pid = Channel(connection, None), _getpid()
    signal.signal(signal.SIGINT, _interrupt)
    try:
        _until_answered()
    except MemoryError:
        send("out of memory")
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            send("machine", error.errno)
        send("failed", "".join(traceback.format_exception(error)[-5:]))
    finally:
        _exit(1)


def send(kind: str, content: Any = None) -> None:
    if _getpid() != _State.pid:  # The code that we ran forked, and both processes returned.
        _exit(0)
    _State.channel.send(kind, content)


def begin_step(name: str) -> None:
    """Start the clock again, and name what is to blame if this process now hangs or dies."""
    if _getpid() == _State.pid:
        send("step", name)


def ask(question: Any) -> Any:
    """Put a question to the trusted side, which may make further requests before it answers."""
    with interruptible(None):
        send("question", question)
        return _until_answered()


@contextlib.contextmanager
def interruptible(interruption: type[BaseException] | None) -> Iterator[None]:
    """What the block raises if it runs out of time."""
    before, _State.interruption = _State.interruption, interruption
    try:
        yield
    finally:
        _State.interruption = before


def _interrupt(*_: object) -> None:
    if _State.interruption:
        raise _State.interruption


def _until_answered() -> Any:
    while True:
        message = _State.channel.receive()
        content = msgspec.msgpack.decode(message.content)
        if message.kind == "answer":
            return content
        if message.kind == "end":
            _exit(0)
        if message.kind == "fork":
            _fork()
        else:
            send("result", _function(message.kind)(*content))


@functools.cache
def _function(path: str) -> Callable[..., Any]:
    module, _, name = path.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    return function


def _fork() -> None:
    """The fork serves from now on. Its parent waits, and then says how it ended."""
    has_children()  # Any that the last fork left have been killed since.
    if (pid := os.fork()) == 0:
        _State.pid = _getpid()
        return
    _State.channel.discard()
    status = 0
    with contextlib.suppress(ChildProcessError):
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    send("ended", (status, has_children()))


def has_children() -> bool:
    """Reap the children that have ended, and say whether any remain."""
    try:
        while hasattr(os, "WNOHANG") and os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return hasattr(os, "WNOHANG")
