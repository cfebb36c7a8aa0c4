"""What a check may ask of the sandbox, and what it gets back."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from gate.model.records import Record

T = TypeVar("T")


class Program(Record):
    """Python files to be run. `main` is the one that is loaded first, if any is."""

    files: dict[str, str]
    main: str | None
    # Whether installed packages can be imported, besides the standard library.
    packages: bool = False
    timeout_s: float = 10
    memory_mb: int = 1024


class Called(Record):
    """How a call ended. With a `fault` it gave no value."""

    value: Any = None
    fault: str = ""
    # The names of the exception's class and of its bases, where the fault is an exception.
    raised: tuple[str, ...] = ()
    changed_input: bool = False
    lines: frozenset[int] = frozenset()


class Tested(Record):
    """One test's result. It passed if there is no `failure`."""

    name: str
    failure: str = ""


class BrokenTest(Exception):
    """A test or an oracle is at fault, which says nothing about the code under test."""


class Box(Protocol):
    """A program in a process of its own. Only plain data ever comes out of it."""

    def call(self, function: str, args: Sequence[Any], trace: bool = False) -> Called: ...

    def cpu_s(self, function: str, args: Sequence[Any]) -> Called:
        """A call whose value is the processor time that it took."""

    def test(self, script: str) -> list[Tested]:
        """Runs asserts, test functions or unittest classes from a second process."""


OpenBox = Callable[[Program], AbstractContextManager[Box]]


class Sandbox(Protocol):
    async def run(self, work: Callable[[OpenBox], T]) -> T:
        """Waits for a free place, then does the work, which may block, in a thread."""

    @property
    def package_folders(self) -> Sequence[str]: ...
