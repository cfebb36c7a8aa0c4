"""The options of the `code` check: what the model is given, and what it is held to."""

import os
import re
from collections.abc import Iterator

from gate.code.analysis.hazards import Hazard
from gate.code.analysis.syntax import definitions, describe, parse, tree_of
from gate.code.calls import Call, Comparison, Growth
from gate.code.differential import Differential
from gate.code.replies.paths import is_writable
from gate.model.check import Check
from gate.model.options import AtLeastOne, Folder, Positive, Source
from gate.model.text import quote, suggestion

Tests = tuple[Source | Call, ...]
MAX_EDITABLE_CHARS = 2_000_000
COMMAND_TIMEOUT_S = 120


class _Default(int):
    """Tells a limit that was left out from the same number written out."""


class Task(Check):
    file: str = "solution.py"
    """The one file that the reply may write, unless there is a `repository`."""
    starter: Source | None = None
    """What `file` holds at the start. The model is shown it."""
    repository: Folder | None = None
    """A folder of code for the model to edit, in place of `file` and `starter`."""
    editable: tuple[str, ...] = ()
    """The files of the `repository` that the reply may write, by path or by a glob such as
    `src/*.py`. By default all."""
    function: str = ""
    """The function that calls, `differential` and `growth` test. In a `repository`, write it like
    `package.module:name`."""

    tests: Tests = ()
    """The basic tests: calls like `{args: [2], expected: 4}`, or Python test scripts. The model is
    not shown them, but a repair round tells it which failed."""
    edge_tests: Tests = ()
    """Like `tests`, for edge cases. They are reported and scored apart, as `edge`."""
    hidden_tests: Tests = ()
    """Like `tests`, but the model is never told that they fail."""
    test_command: str = ""
    """A shell line that runs the `repository`'s own tests in the sandbox, like `python -m pytest
    -q`. It also runs the `hidden_tests` that lie there."""
    differential: Differential | None = None
    """Also compare the function with a brute-force solution, on generated inputs."""
    growth: Growth | None = None
    """Also fail a function whose time grows too fast with the size of its input."""
    compare: Comparison = Comparison()
    """How a returned value is compared with the expected one, in calls and in `differential`."""
    keep_input: bool = False
    """Fail a function that changes its arguments, in calls and in `differential`."""

    packages: tuple[str, ...] = ()
    """The packages that the code may import besides the standard library, like `[numpy]`. With
    `test_command` it has no effect on imports."""
    allow: tuple[Hazard, ...] = ()
    """What the code may do that would otherwise fail it unrun: run commands, use the network, open
    files or delete them. The sandbox still confines it."""
    keep_signatures: bool = False
    """Fail a reply that removes a public function of the given code, or changes its signature."""
    forbid: tuple[str, ...] = ()
    """What the code must not use: names such as `sorted` or `.sort`, or constructs such as `while`
    or `recursion`."""
    reuse: tuple[str, ...] = ()
    """The existing helpers that the code must use. The model is not told which they are."""
    may_change: tuple[str, ...] | None = None
    """The only existing functions and other definitions that the reply may edit, though it may add
    new ones. By default it may edit any."""
    prohibitions: tuple[str, ...] = ()
    """Further rules in words, which end the prompt. This check does not enforce them: leave that to
    tests or a judge."""

    plain: bool = False
    """Grade as public benchmarks do: nothing is added to the prompt, the reply may continue the
    `starter`, and the tests alone decide."""
    timeout_s: Positive = _Default(10)
    """The most seconds that one call or test script may take. For `test_command` it covers the
    whole command, and is 120 by default."""
    memory_mb: AtLeastOne = 1024
    """The most memory that the code may use, in MiB. For `test_command` it covers all its processes
    together."""

    def __post_init__(self) -> None:
        if self.repository and self.starter:
            raise ValueError("has both a `starter` and a `repository`. Keep one")
        if self.test_command and not self.repository:
            raise ValueError("`test_command` needs a `repository` to run in")
        editable = (text for path, text in self.given.items() if self.may_write(path))
        if sum(map(len, editable)) > MAX_EDITABLE_CHARS:
            raise ValueError("has more code than fits a prompt. Name the files under `editable`")
        if not re.fullmatch(r"(\w+/)*\w+\.py", self.file):
            raise ValueError(
                f"`file`: {quote(self.file)} is no module. Write it like `solution.py`"
            )
        has_calls = any(isinstance(test, Call) for tests in self.groups.values() for test in tests)
        if (has_calls or self.differential or self.growth) and not self.function:
            raise ValueError("`function` is missing. Name the function that the tests call")
        if self.repository and self.function and ":" not in self.function:
            raise ValueError("`function` lacks its module. Write it like `package.module:name`")
        for name, text in self._sources():
            if isinstance(error := parse(text), SyntaxError):
                raise ValueError(f"{name} is not valid Python: {describe(error)}")
        if (self.keep_signatures or self.may_change is not None) and not self.given:
            raise ValueError("has no code to compare with. Give a `starter` or a `repository`")
        known = [
            name
            for text in self.given.values()
            if self.may_change
            for name in definitions(tree_of(text))
        ]
        for name in self.may_change or ():
            if name not in known:
                raise ValueError(
                    f"`may_change`: the code has no {quote(name)}. {suggestion(name, known)}"
                )

    def _sources(self) -> Iterator[tuple[str, str]]:
        oracles = self.differential.oracles if self.differential else ()
        for kind, sources in (("a test", self.scripts), ("an oracle", oracles)):
            yield from (
                (quote(each.file.name) if each.file else kind, each.text) for each in sources
            )
        if self.growth:
            yield "`growth.args`", self.growth.source

    @property
    def groups(self) -> dict[str, Tests]:
        """The tests that our own runner runs."""
        hidden = tuple(t for t in self.hidden_tests if not (self.test_command and self._path_of(t)))
        groups = {"basic": self.tests, "edge": self.edge_tests, "hidden": hidden}
        return {name: tests for name, tests in groups.items() if tests}

    @property
    def scripts(self) -> list[Source]:
        return [
            test for tests in self.groups.values() for test in tests if isinstance(test, Source)
        ]

    @property
    def given(self) -> dict[str, str]:
        """The files that the model may be shown, and that its edits are laid over."""
        if self.repository:
            withheld = self.withheld
            return {p: text for p, text in self.repository.files.items() if p not in withheld}
        return {self.file: self.starter.text} if self.starter else {}

    @property
    def writable(self) -> tuple[str, ...]:
        return (self.editable or ("*",)) if self.repository else (self.file,)

    def may_write(self, path: str) -> bool:
        return is_writable(path, self.writable)

    @property
    def withheld(self) -> set[str]:
        """The repository's files that are hidden tests or oracles."""
        oracles = self.differential.oracles if self.differential else ()
        return set(filter(None, map(self._path_of, (*self.hidden_tests, *oracles))))

    def _path_of(self, test: Source | Call) -> str:
        if not (self.repository and isinstance(test, Source) and test.file):
            return ""
        path = os.path.relpath(test.file.resolve(), self.repository.path.resolve())
        return path if path in self.repository.contents else ""

    @property
    def command_group(self) -> str:
        """The group that the test command counts in. A command's output may quote any test, so with
        hidden ones none of it is fed back."""
        return "hidden" if any(map(self._path_of, self.hidden_tests)) else "basic"

    @property
    def command_timeout_s(self) -> float:
        return COMMAND_TIMEOUT_S if isinstance(self.timeout_s, _Default) else self.timeout_s

    @property
    def needs_sandbox(self) -> bool:
        return bool(self.test_command or self.groups or self.differential or self.growth)
