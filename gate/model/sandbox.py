"""What a check may ask of the sandbox, and what it gets back."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from gate.model.records import Record

T = TypeVar("T")


class Tree(Record):
    """A repository as it is laid out in the sandbox."""

    contents: dict[str, bytes]
    executables: frozenset[str] = frozenset()

    @property
    def import_roots(self) -> list[str]:
        """The folders that its Python is imported from. A `src` that is a package is none."""
        has_src = any(path.startswith("src/") for path in self.contents)
        return ["src", ""] if has_src and "src/__init__.py" not in self.contents else [""]


class Program(Record):
    """Python to be run: `main`, which is one of `files`, or the modules of a `tree`."""

    files: dict[str, str]
    main: str | None
    # Whether installed packages can be imported, besides the standard library.
    packages: bool = False
    timeout_s: float = 10
    memory_mb: int = 1024
    tree: Tree | None = None
    # The top-level modules that tests take from the program, whether or not it has them.
    modules: frozenset[str] = frozenset()


class CommandRun(Record):
    """A shell command, to be run in a copy of a repository."""

    line: str
    tree: Tree
    # The repository itself, and the paths from there that the command may read where they are.
    origin: Path
    needs: tuple[str, ...] = ()
    timeout_s: float = 120
    memory_mb: int = 1024


class Finished(Record):
    """How a command ended. With a `fault` it was stopped, and has no exit code."""

    code: int | None
    fault: str = ""
    output: str = ""
    # What it wrote to `{report}`.
    report: bytes = b""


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
        """Returns a call whose value is the processor time that it took."""

    def test(self, script: str) -> list[Tested]:
        """Runs asserts, test functions or unittest classes from a second process."""


OpenBox = Callable[[Program], AbstractContextManager[Box]]


class Sandbox(Protocol):
    async def run(self, work: Callable[[OpenBox], T]) -> T:
        """Waits for a free place, then does the work, which may block, in a thread."""

    async def run_command(self, run: CommandRun, remember: bool = False) -> Finished:
        """Runs a test command on these files. With `remember`, the same command on the same files
        is run only once."""

    @property
    def package_folders(self) -> Sequence[str]: ...
