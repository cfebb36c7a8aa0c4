"""JSON messages over a socket, with a limit on their size."""

import array
import json
import socket
from collections.abc import Callable, Sequence
from typing import Any

MAX_MESSAGE_BYTES = 16 * 2**20
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Ended(BaseException):
    """The other side is gone or has broken the rules. Not an Exception, so that a test's
    `except Exception` cannot take it for the code's own."""


class Channel:
    """`waiting` is called before each step on a socket with a timeout, and may raise Ended."""

    def __init__(self, link: socket.socket) -> None:
        self.link = link
        self.waiting: Callable[[], None] = lambda: None
        self.descriptors: list[int] = []
        self._buffer = bytearray()

    def send(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        body = _encode(message).encode()
        rest = memoryview(len(body).to_bytes(4) + body)
        if descriptors:
            rest = rest[self._step(socket.send_fds, self.link, [rest], descriptors) :]
        while rest:
            rest = rest[self._step(self.link.send, rest) :]

    def receive(self, descriptors: int = 0) -> Any:
        """Any descriptors that came with the message are left in `self.descriptors`."""
        self.descriptors = []
        if (size := int.from_bytes(self._take(4, descriptors))) > MAX_MESSAGE_BYTES:
            raise Ended(f"gave a value of more than {MAX_MESSAGE_BYTES // 2**20} MiB")
        try:
            return json.loads(self._take(size, 0).decode())
        except (ValueError, RecursionError):
            raise Ended("sent something other than a result") from None

    def _take(self, size: int, descriptors: int) -> bytearray:
        while len(self._buffer) < size:
            if descriptors:
                room = socket.CMSG_SPACE(4 * descriptors)
                data, extras, *_ = self._step(self.link.recvmsg, 2**14, room)
                self.descriptors += [n for *_, packed in extras for n in array.array("i", packed)]
            else:
                data = self._step(self.link.recv, 2**16)
            if not data:
                raise Ended
            self._buffer += data
        taken = self._buffer[:size]
        del self._buffer[:size]
        return taken

    def _step(self, action: Callable[..., Any], *arguments: Any) -> Any:
        while True:
            self.waiting()
            try:
                return action(*arguments)
            except TimeoutError:
                continue
            except OSError:
                raise Ended from None
