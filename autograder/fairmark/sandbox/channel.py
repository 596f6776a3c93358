"""Messages over a socket."""

import socket
from collections.abc import Callable
from typing import Any

import msgspec

MAX_MESSAGE_BYTES = 2**28


class Message(msgspec.Struct, array_like=True):
    kind: str
    content: msgspec.Raw


_encode_into = msgspec.msgpack.Encoder().encode_into
_decode = msgspec.msgpack.Decoder(Message).decode


class Channel:
    def __init__(self, connection: socket.socket, wait: Callable[[bool], None] | None) -> None:
        """`wait` is called while a socket that doesn't block can't read, or (True) write."""
        self._connection, self._wait = connection, wait
        self._limit = MAX_MESSAGE_BYTES if wait else 2**40
        # Most messages arrive whole in one read. What came beyond the last lies in `_unread`.
        self._buffer = memoryview(bytearray(8192))
        self._unread = self._buffer[:0]

    def send(self, kind: str, content: Any = None) -> None:
        _encode_into((kind, content), data := bytearray(8), 8)
        data[:8] = (len(data) - 8).to_bytes(8, "little")
        rest = memoryview(data)
        while rest:
            rest = rest[self._transfer(self._connection.send, rest, True) :]

    def receive(self) -> Message:
        size = int.from_bytes(self._read(8), "little")
        if not 0 < size <= self._limit:
            raise msgspec.DecodeError("this is not a length")
        return _decode(self._read(size))

    def discard(self) -> None:
        """Forget what has arrived but is not yet read, since a fork will read it."""
        self._unread = self._buffer[:0]

    def _read(self, size: int) -> bytes | bytearray:
        while not self._unread:
            if self._wait:
                self._wait(False)
            self._unread = self._buffer[: self._transfer(self._connection.recv_into, self._buffer)]
        start, self._unread = self._unread[:size], self._unread[size:]
        if len(start) == size:
            return bytes(start)
        data = bytearray(size)
        data[: len(start)], rest = start, memoryview(data)[len(start) :]
        while rest:
            rest = rest[self._transfer(self._connection.recv_into, rest) :]
        return data

    def _transfer(
        self, move: Callable[[memoryview], int], data: memoryview, writing: bool = False
    ) -> int:
        try:
            if count := move(data):
                return count
        except BlockingIOError:
            if self._wait:
                self._wait(writing)
                return 0
        raise ConnectionResetError
