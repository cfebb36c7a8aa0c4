"""The trusted side of a conversation with untrusted code: its objects, seen from outside.

Equality, order, arithmetic and membership are never asked of the code itself.
"""

import builtins
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gate.code.sandbox.channel import Channel, Ended, pack, unpack


class Answer(NamedTuple):
    value: Any
    error: BaseException | None
    # The call's arguments afterwards, if it changed them.
    arguments: list[Any] | None
    lines: list[int]


class Remote:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._objects: dict[int, Any] = {}
        self._callbacks: list[Callable[..., Any]] = []
        # Stays set, so that a test cannot pass by swallowing the exception.
        self.ended: Ended | None = None
        self.requests = 0
        # The code's arrays arrive as lists, whose `==` is that of values.
        self.got_array = False
        self.last_call: tuple[Proxy, tuple[Any, ...], Answer] | None = None

    def ask(self, action: str, *operands: Any) -> Answer:
        if self.ended:
            raise self.ended
        self.requests += 1
        request = [action, pack(list(operands), self._export)]
        try:
            self._channel.send(request)
            while (message := self._receive())[0] == "callback":
                self._call_back(*message[1:])
            _, value, error, arguments, lines = message
            if not isinstance(error, BaseException | None):
                raise TypeError
            return Answer(value, error, arguments and list(arguments), [int(n) for n in lines])
        except Ended as ended:
            self.ended = ended
        except Exception:  # whatever a made-up message can cause
            self.ended = Ended("sent something other than a result")
        raise self.ended

    def get(self, action: str, *operands: Any) -> Any:
        return _value(self.ask(action, *operands))

    def _receive(self) -> Any:
        return unpack(self._channel.receive(), self._import)

    def _call_back(self, index: int, args: list[Any], keywords: dict[str, Any]) -> None:
        callback = self._callbacks[index]
        try:
            answer = [callback(*args, **keywords), None]
        except Exception as error:
            known = next(k for k in type(error).__mro__ if k.__module__ == "builtins")
            answer = [str(error), known.__name__]
        self._channel.send(["answer", pack(answer, self._export)])

    def _export(self, value: Any) -> Any:
        if isinstance(value, Proxy) or (isinstance(value, type) and "_gate_handle" in vars(value)):
            return {"yours": [vars(value)["_gate_handle"]]}
        if isinstance(value, range):
            return {"range": [value.start, value.stop, value.step]}
        if callable(value):
            self._callbacks.append(value)
            return {"callback": [len(self._callbacks) - 1]}
        raise Unsendable(f"a {type(value).__name__} made in a test cannot be given to the code")

    def _import(self, tag: str, parts: list[Any]) -> Any:
        if tag == "exception":
            return _exception(*parts)
        if tag == "array":
            self.got_array = True
            return parts[1]
        handle = int(parts[0])
        if tag == "coroutine":
            return self._awaited(Proxy(self, handle, "coroutine"))
        if handle not in self._objects:
            make = _exception_class if tag == "exception_class" else Proxy
            self._objects[handle] = make(self, handle, *parts[1:])
        return self._objects[handle]

    async def _awaited(self, coroutine: "Proxy") -> Any:
        return self.get("await", coroutine)


class Unsendable(BaseException):
    """A fault of the test, which must not look like a TypeError of the code."""


def _value(answer: Answer) -> Any:
    if answer.error:
        raise answer.error
    return answer.value


def _exception_class(_: Remote, handle: int, module: str, name: str, bases: list[type]) -> type:
    if module.partition(".")[0] in sys.stdlib_module_names:
        known = vars(sys.modules.get(module, builtins)).get(name)
        if isinstance(known, type) and issubclass(known, BaseException):
            return known
    if not all(issubclass(base, BaseException) for base in bases):
        raise TypeError
    return type(name, tuple(bases), {"_gate_handle": handle})


def _exception(kind: Any, text: str, args: list[Any], attributes: dict[str, Any]) -> BaseException:
    if not issubclass(kind, BaseException):
        raise TypeError
    if issubclass(kind, BaseExceptionGroup):
        return RuntimeError(text)
    error: BaseException = kind.__new__(kind)
    error.args = tuple(args)
    vars(error).update({k: v for k, v in attributes.items() if not k.startswith("_")})
    if str(error) != text and not hasattr(kind, "errno"):
        error.args = (str(text),)
    vars(error)["_gate_text"] = str(text)
    return error


class Proxy:
    """An object that stays in the code's process."""

    _gate_remote: Remote
    _gate_handle: int
    _gate_name: str

    def __init__(self, remote: Remote, handle: int, name: str) -> None:
        vars(self).update(_gate_remote=remote, _gate_handle=handle, _gate_name=str(name)[:100])

    def __repr__(self) -> str:
        return self._gate_name

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        answer = self._gate_remote.ask("call", self, list(args), keywords)
        self._gate_remote.last_call = (self, args, answer)
        for ours, theirs in zip([*args, *keywords.values()], answer.arguments or (), strict=False):
            _update(ours, theirs)
        return _value(answer)

    def __eq__(self, other: object) -> bool:
        """Whether the two are the same object, or two of one data class with equal fields."""
        if self is other or not isinstance(other, Proxy):
            return self is other
        ours, theirs = (self._gate_remote.get("fields", each) for each in (self, other))
        return ours is not None and bool(ours == theirs)

    def __hash__(self) -> int:
        return hash(self._gate_name.partition("(")[0])

    def __getattr__(self, name: str) -> Any:
        return self._gate_remote.get("getattr", self, name)

    def __dir__(self) -> list[str]:
        return list(self._gate_remote.get("dir", self))

    def __setattr__(self, name: str, value: Any) -> None:
        self._gate_remote.get("setattr", self, name, value)

    def __getitem__(self, key: Any) -> Any:
        return self._gate_remote.get("getitem", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._gate_remote.get("setitem", self, key, value)

    def __iter__(self) -> Iterator[Any]:
        iterator = self._gate_remote.get("iter", self)
        return iterator if isinstance(iterator, Proxy) else iter(iterator)

    def __next__(self) -> Any:
        return self._gate_remote.get("next", self)

    def __len__(self) -> int:
        return int(self._gate_remote.get("len", self))

    def __bool__(self) -> bool:
        return self._gate_remote.get("bool", self) is True

    def __str__(self) -> str:
        return str(self._gate_remote.get("str", self))

    def __instancecheck__(self, instance: Any) -> bool:
        return self._gate_remote.get("isinstance", instance, self) is True

    def __enter__(self) -> Any:
        return self.__getattr__("__enter__")()

    def __exit__(self, *_: object) -> None:
        self.__getattr__("__exit__")(None, None, None)


def _update(ours: Any, theirs: Any) -> None:
    """Repeats on the test's own list, dict or set what the code did to its copy."""
    is_array = type(ours).__name__ == "ndarray" and isinstance(theirs, list)
    if is_array or (isinstance(ours, list | bytearray) and isinstance(theirs, type(ours))):
        ours[:] = theirs
    elif isinstance(ours, dict | set) and isinstance(theirs, dict | set):
        ours.clear()
        ours.update(theirs)
