"""JSON messages over a socket, with a limit on their size, and the plain data that they carry."""

import array
import json
import socket
from collections import Counter, OrderedDict, deque, namedtuple
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

MAX_MESSAGE_BYTES = 16 * 2**20
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_AS_THEY_ARE = frozenset({str, float, bool, type(None)})
_SMALL = range(-(2**63), 2**63)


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
        """Returns the next message. Any descriptors that came with the message are left in
        `self.descriptors`."""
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


# Typed plain data as JSON. A subclass travels as its base, so its own methods stay behind.


def _pairs(mapping: dict[Any, Any]) -> list[Any]:
    return [each for pair in dict.items(mapping) for each in pair]


def _paired(items: tuple[Any, ...]) -> Any:
    return zip(items[::2], items[1::2], strict=True)


@lru_cache(maxsize=100)
def _named_tuple(name: str, fields: str) -> Any:
    return namedtuple(name, fields, rename=True)


# For each type, how to take a value apart and put it together. Subclasses stand before bases.
_KINDS: dict[type, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    int: (lambda v: [hex(v)], lambda digits: int(digits, 16)),
    float: (lambda v: [float.__float__(v)], float),
    str: (lambda v: [str.__str__(v)], str),
    list: (list, lambda *items: list(items)),
    tuple: (list, lambda *items: items),
    set: (list, lambda *items: set(items)),
    frozenset: (list, lambda *items: frozenset(items)),
    deque: (list, lambda *items: deque(items)),
    Counter: (_pairs, lambda *items: Counter(dict(_paired(items)))),
    OrderedDict: (
        lambda v: [each for pair in v.items() for each in pair],
        lambda *items: OrderedDict(_paired(items)),
    ),
    dict: (_pairs, lambda *items: dict(_paired(items))),
    bytes: (lambda v: [v.hex()], bytes.fromhex),
    bytearray: (lambda v: [v.hex()], bytearray.fromhex),
    complex: (lambda v: [v.real, v.imag], complex),
    slice: (lambda v: [v.start, v.stop, v.step], slice),
    Decimal: (lambda v: [str(v)], Decimal),
    Fraction: (lambda v: [v.numerator, v.denominator], lambda a, b: Fraction(int(a), int(b))),
    datetime: (lambda v: [v.isoformat()], datetime.fromisoformat),
    date: (lambda v: [v.isoformat()], date.fromisoformat),
    time: (lambda v: [v.isoformat()], time.fromisoformat),
    timedelta: (lambda v: [v.days, v.seconds, v.microseconds], timedelta),
}
_BUILDERS = {kind.__name__: build for kind, (_, build) in _KINDS.items()}
_BUILDERS["named"] = lambda name, fields, *items: _named_tuple(name, fields)(*items)


def pack(value: Any, other: Callable[[Any], Any]) -> Any:
    """Returns a value in the form that is sent. `other` gives the form, `{tag: [parts]}`, of
    whatever is not plain data."""
    kind = type(value)
    if kind in _AS_THEY_ARE or (kind is int and value in _SMALL):
        return value
    if kind is list:
        return [pack(item, other) for item in value]
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        plain = pack(value.tolist(), other)
        return {"array": [value.dtype.str, plain]} if kind.__name__ == "ndarray" else plain
    if issubclass(kind, tuple) and hasattr(value, "_fields"):
        return {"named": pack([kind.__name__, " ".join(value._fields), *value], other)}
    for base in [kind] if kind in _KINDS else _KINDS:
        if issubclass(kind, base):
            return {base.__name__: pack(_KINDS[base][0](value), other)}
    return other(value)


def unpack(data: Any, other: Callable[[str, list[Any]], Any]) -> Any:
    if type(data) is list:
        return [unpack(item, other) for item in data]
    if type(data) is not dict:
        return data
    [(tag, parts)] = data.items()
    parts = unpack(parts, other)
    return _BUILDERS[tag](*parts) if tag in _BUILDERS else other(tag, parts)
