"""The untrusted side: loads the code under test and does with it what it is asked to.

It knows no expected value and decides nothing, so the code gains nothing by tampering with it.
"""

import builtins
import importlib
import operator
import os
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from types import CoroutineType, FrameType, ModuleType
from typing import Any

from gate.code.sandbox.channel import Channel, pack, unpack

MAX_MESSAGE_CHARS = 2000


class Worker:
    def __init__(self, channel: Channel, packages: list[str]) -> None:
        self._channel, self._packages = channel, packages
        self._objects: list[Any] = []
        self._handles: dict[int, int] = {}
        self._main = ModuleType("solution")
        self._lines: set[int] = set()
        self._held: list[Any] = []

    def serve(self) -> None:
        while True:
            self._do(*self._channel.receive())

    def _do(self, action: str, packed: list[Any]) -> None:
        value = error = changed = None
        self._lines.clear()
        operands = unpack(packed, self._import)
        given = [*operands[1], *operands[2].values()] if action in ("call", "run") else []
        before = pack(given, self._export)
        try:
            value = pack(_ACTIONS[action](self, *operands), self._export)
        except BaseException as raised:
            error = self._export(raised)
        # As text, because a NaN differs from itself.
        if (after := pack(given, self._export)) != before and repr(after) != repr(before):
            changed = after
        self._channel.send(["done", value, error, changed, list(self._lines)])

    def load(
        self, files: dict[str, str], main: str | None, packages: bool, roots: list[str] | None
    ) -> None:
        sys.path += self._packages if packages else []
        sys.path[:0] = map(os.path.abspath, roots or ())
        if main:
            self._main.__name__ = main.removesuffix(".py").replace("/", ".")
            self._main.__file__, self._main.__package__ = (
                main,
                self._main.__name__.rpartition(".")[0],
            )
            sys.modules[self._main.__name__] = self._main
            exec(compile(files[main], main, "exec", dont_inherit=True), vars(self._main))

    def find(self, name: str) -> Any:
        """Returns the object that has this name in the main file, or at `package.module:name`."""
        module, _, path = name.rpartition(":")
        home = importlib.import_module(module) if module else self._main
        if path and path.partition(".")[0] not in vars(home):
            raise NameError(f"name {path!r} is not defined")
        return reduce(getattr, path.split("."), home) if path else home

    def run(self, name: str, args: list[Any], keywords: dict[str, Any], trace: bool) -> Any:
        function = self.find(name)
        sys.settrace(self._trace if trace else None)
        try:
            value = function(*args, **keywords)
            return _finish(value) if isinstance(value, CoroutineType) else value
        finally:
            sys.settrace(None)

    def hold(self, args: list[Any]) -> None:
        self._held = args

    def run_held(self, name: str) -> None:
        """Calls the function with the arguments that were held ready. There is nothing to decode or
        encode, so the time is the function's own."""
        self.run(name, self._held, {}, False)

    def _trace(self, frame: FrameType, *_: object) -> Any:
        if frame.f_code.co_filename != self._main.__file__:
            return None
        self._lines.add(frame.f_lineno or 0)
        return self._trace

    def _export(self, value: Any) -> Any:
        if isinstance(value, BaseException):
            text = str(value)[:MAX_MESSAGE_CHARS]
            parts = [type(value), text, list(value.args), vars(value)]
            return {"exception": pack(parts, self._export)}
        if (handle := self._handles.setdefault(id(value), len(self._objects))) == len(
            self._objects
        ):
            self._objects.append(value)
        if isinstance(value, type) and issubclass(value, BaseException):
            bases = [self._export(b) for b in value.__bases__ if issubclass(b, BaseException)]
            return {"exception_class": [handle, value.__module__, value.__name__, bases]}
        if isinstance(value, CoroutineType):
            return {"coroutine": [handle]}
        name = getattr(value, "__name__", None) if callable(value) else None
        return {"object": [handle, name or _label(value)]}

    def _import(self, tag: str, parts: list[Any]) -> Any:
        def callback(*args: Any, **keywords: Any) -> Any:
            self._channel.send(pack(["callback", parts[0], list(args), keywords], self._export))
            while (message := self._channel.receive())[0] != "answer":
                self._do(*message)
            value, error = unpack(message[1], self._import)
            if error:
                raise getattr(builtins, error)(value)
            return value

        if tag == "array":
            return _array(*parts)
        if tag == "range":
            return range(*parts)
        return self._objects[parts[0]] if tag == "yours" else callback


def _array(dtype: str, items: Any) -> Any:
    try:
        return importlib.import_module("numpy").array(items, dtype)
    except ImportError:  # the task declares no packages
        return items


def _finish(coroutine: Any) -> Any:
    import asyncio

    return asyncio.run(coroutine)


def _label(value: Any) -> str:
    """Returns a short name for the object in a message. A data class shows those of its fields that
    are short to spell."""
    kind = type(value)
    if not (names := getattr(kind, "__dataclass_fields__", None)):
        return f"<{kind.__name__} object>"
    given = ((name, getattr(value, name, None)) for name in names)
    plain = [
        f"{name}={v!r}"
        for name, v in given
        if type(v) in (str, bool, float, Decimal) or (type(v) is int and abs(v) < 10**20)
    ]
    if len(plain) < len(names):
        plain.append("...")
    return f"{kind.__name__}({', '.join(plain)})"


def _fields(value: Any) -> Any:
    names = getattr(type(value), "__dataclass_fields__", None)
    return names and [type(value), *(getattr(value, name) for name in names)]


def _plainly(action: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *operands: action(*operands)


_ACTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(Worker, name) for name in ("load", "find", "run", "hold", "run_held")},
    **{
        action.__name__: _plainly(action)
        for action in (getattr, setattr, dir, iter, next, len, bool, str, isinstance)
    },
    "getitem": _plainly(operator.getitem),
    "setitem": _plainly(operator.setitem),
    "call": lambda _, function, args, keywords: function(*args, **keywords),
    "await": _plainly(_finish),
    "fields": _plainly(_fields),
}
