"""Starts a team's test tool, and takes nothing from it but a whole, fresh report."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from msgspec import structs

from gate.model.errors import GateError, Halt
from gate.model.options import Command
from gate.model.target import IDS, PATTERN, REPORT, OwnTestsTarget
from gate.model.text import clip, decoded, digest, printable, quote
from gate.output import redacted
from gate.targets.processes import exit_cause, last_words, run
from gate.tool_reports.junit import read_junit
from gate.tool_reports.promptfoo import read_promptfoo
from gate.tool_reports.results import MAX_REPORT_BYTES, MAX_TESTS, Attempt, BadReport, Report

MAX_NAME_CHARS = 200
# Linux takes 128 KiB in one argument.
_MAX_SELECTION_BYTES = 100_000
_CLOCK_SLACK_S = 5
# promptfoo picks its format by the ending, and the others do not mind.
_REPORT_NAME = "report.json"
_SETTINGS = {
    "PROMPTFOO_CACHE_ENABLED": "false",
    "ENABLE_DEEPEVAL_CACHE": "0",
    "JEST_JUNIT_ADD_FILE_ATTRIBUTE": "true",
    "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true",
    "NO_COLOR": "1",
}
_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|]")

_MAX_SOURCE_BYTES = 2**22
_PYTHON = re.compile(r"\s*(?:async\s+)?(?:def|class)\s+(\w+)")
_SCRIPT = re.compile(r"""\s*(?:await\s+)?(?:t\.)?(?:test|it)(?:\.\w+)*\(\s*(['"`])(.+?)(?<!\\)\1""")
_COMMENT = ("#", "//")
# What a formatter changes.
_LAYOUT = re.compile(r"""[\s'"`,;()]+""")


class NoResults(GateError):
    """The tool ran, but nothing can be taken from that run."""


class EvalTool:
    """Runs a team's test command in one checkout, and reads its report."""

    def __init__(
        self,
        target: OwnTestsTarget,
        root: Path,
        env: Mapping[str, str],
    ) -> None:
        self._target, self._root = target, root.resolve()
        self._folder = target.command.folder.resolve()
        self._env = {**env, **_SETTINGS, "PWD": str(self._folder)}
        self._modules = Modules(target.command, self._root)
        self._seen: set[str] = set()
        for key, command in (("command", target.command), ("rerun", target.rerun)):
            if command:
                self._require_program(key, command)

    def can_choose(self, tests: Sequence[Attempt]) -> bool:
        words = self._target.rerun.words if self._target.rerun else ()
        names = [test.argument for test in tests if IDS in words]
        # The tool would take these for an option, or for a file of them.
        if not words or any(name.startswith(("-", "@")) for name in names):
            return False
        names += [test.title for test in tests if any(PATTERN in word for word in words)]
        fit = all(name and printable(name) == name for name in names)
        return fit and 2 * len("".join(names).encode()) <= _MAX_SELECTION_BYTES

    async def run(self, chosen: Sequence[Attempt] = ()) -> list[Attempt]:
        """Runs every test, or by `rerun` the chosen ones. Raises NoResults, or Halt at the
        timeout."""
        key = "rerun" if chosen else "command"
        command: Command = getattr(self._target, key)
        with TemporaryDirectory(prefix="gate-") as folder, TemporaryFile() as output:
            started = time.time()
            words = _filled(command.words, Path(folder, _REPORT_NAME), chosen)
            code = await self._execute(key, words, output)
            try:
                if code < 0:
                    raise BadReport("may be incomplete")
                attempts = self._without_todos(self._read(Path(folder), started).attempts)
                _require_results(attempts)
                if code and all(each.status in ("pass", "skip") for each in attempts):
                    raise BadReport("has no failure, although the tool failed")
            except BadReport as flaw:
                cause = f"the report of `tests.{key}` {flaw}"
                ending = f"It {exit_cause(code)}{last_words(output)}"
                raise NoResults(f"tests.{key}", f"{clip(cause, 300)}. {ending}") from None
        return [self._with_fit_names(each) for each in attempts]

    def _without_todos(self, attempts: list[Attempt]) -> list[Attempt]:
        """Returns the attempts with each `it.todo` as skipped, where jest-junit has it pass."""
        definitions = Definitions(self._folder, self._root)
        return [
            structs.replace(each, status="skip", reason="it is a todo")
            if each.status == "pass" and not each.reply.latency_s and definitions.is_todo(each)
            else each
            for each in attempts
        ]

    def _require_program(self, key: str, command: Command) -> None:
        program = command.words[0]
        path = str(self._folder / program) if "/" in program else program
        if not shutil.which(path, path=self._env.get("PATH")):
            remedy = (
                "Install it, or give its path from the config file. "
                "On GitHub, run `gate action` on the runner, where your tools are"
            )
            raise GateError(f"tests.{key}", f"there is no program {quote(program)}", remedy)

    async def _execute(self, key: str, words: list[str], output: IO[bytes]) -> int:
        limit_s = self._target.timeout_s
        try:
            return await run(words, self._folder, self._env, output, limit_s)
        except TimeoutError:
            raise Halt(f"`tests.{key}` did not end within `timeout_s`, {limit_s:g} s") from None
        except OSError as error:
            cause = f"cannot be started: {error.strerror}"
            raise GateError(f"tests.{key}", cause, "Check its `#!` line") from None

    def _read(self, folder: Path, started: float) -> Report:
        """Reads the tool's report. The folder is new, so all that is in it is the report: one file,
        or one for each part."""
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        parts = [file for file in files if file.suffix in (".xml", ".json")] or files
        if not parts:
            raise BadReport("was not written")
        if sum(file.stat().st_size for file in parts) > MAX_REPORT_BYTES:
            raise BadReport(f"is larger than {MAX_REPORT_BYTES // 2**20} MiB")
        contents = [self._without_checkout(file.read_bytes()) for file in parts]
        if not all(content.strip() for content in contents):
            raise BadReport("is empty")
        if contents[0].lstrip().startswith((b"{", b"[")):
            if contents[1:]:
                raise BadReport("is several files of JSON, and only one is read")
            report = read_promptfoo(contents[0])
        else:
            report = read_junit(contents, self._modules.find)
        moments = [*report.timestamps, *(file.stat().st_mtime for file in parts)]
        if min(moments) < started - _CLOCK_SLACK_S:
            raise BadReport("is stale: it dates from before this run")
        # Tests do not take the very same times twice, unless the tool does not measure them.
        is_timed = len({each.reply.latency_s for each in report.attempts} - {0}) > 2
        if (name := hashlib.sha256(b"".join(contents)).hexdigest()) in self._seen and is_timed:
            raise BadReport("is stale: it is a copy of an earlier one")
        self._seen.add(name)
        return report

    def _without_checkout(self, content: bytes) -> bytes:
        """Returns the report without the checkout's path, so that a path in an id is the same in
        every checkout."""
        for folder in dict.fromkeys([self._folder, self._root]):
            if folder != folder.parent:
                way = os.path.relpath(folder, self._folder)
                start = re.compile(rb"(?<![\w.-])" + re.escape(os.fsencode(f"{folder}/")))
                content = start.sub(b"" if way == "." else os.fsencode(f"{way}/"), content)
        return content

    def _with_fit_names(self, attempt: Attempt) -> Attempt:
        """Returns the attempt with its names as the history can keep them."""

        def fit(name: str) -> str:
            name = printable(redacted(name)).replace("\n", "\\n").replace("\t", "\\t").strip()
            is_short = len(name) <= MAX_NAME_CHARS
            return name if is_short else f"{clip(name, MAX_NAME_CHARS - 9)} {digest(name)[:8]}"

        return structs.replace(
            attempt,
            id=fit(attempt.id),
            group=fit(attempt.group),
            category=fit(attempt.category),
            numbers={fit(name): number for name, number in attempt.numbers.items() if name.strip()},
        )


def _filled(words: Sequence[str], report: Path, chosen: Sequence[Attempt]) -> list[str]:
    titles = dict.fromkeys(_SPECIAL.sub(r"\\\g<0>", test.title) for test in chosen)
    # Runners match a name with those of its suites before it.
    pattern = f"(?:{'|'.join(titles)})$"
    filled: list[str] = []
    for word in words:
        if word == IDS:
            filled += dict.fromkeys(test.argument for test in chosen)
        else:
            filled.append(word.replace(REPORT, str(report)).replace(PATTERN, pattern))
    return filled


def _require_results(attempts: list[Attempt]) -> None:
    if not attempts:
        raise BadReport("has no tests")
    if len(attempts) > MAX_TESTS:
        raise BadReport(f"has more than {MAX_TESTS:,} tests")
    if all(each.status == "skip" for each in attempts):
        raise BadReport(f"has only skipped tests ({attempts[0].reason})")


# Finds a test's own code, so that an edited or renamed test is known for what it is.


class Modules:
    """pytest names a file by its dotted path from a root that its report does not give."""

    def __init__(self, command: Command, root: Path) -> None:
        self._folder = folder = command.folder.resolve()
        named = [Path(os.path.normpath(folder / w.partition("::")[0])) for w in command.words[1:]]
        starts = [*(path for path in named if os.path.exists(path)), folder]  # noqa: PTH110
        above = (each for start in starts for each in (start, *start.parents))
        self._roots = [each for each in dict.fromkeys(above) if each.is_relative_to(root)]
        self._found: dict[str, tuple[str, tuple[str, ...]] | None] = {}

    def find(self, dotted: str) -> tuple[str, tuple[str, ...]] | None:
        """Returns where the test is defined: the file from the command's folder, and the classes in
        it."""
        if dotted not in self._found:
            self._found[dotted] = next(self._candidates(dotted.split(".")[:50]), None)
        return self._found[dotted]

    def _candidates(self, parts: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
        # Node calls every class `test`.
        if parts == ["test"] or not all(part and "/" not in part for part in parts):
            return
        for length in range(len(parts), 0, -1):
            for root in self._roots:
                if os.path.isfile(file := f"{root.joinpath(*parts[:length])}.py"):  # noqa: PTH113
                    yield os.path.relpath(file, self._folder), tuple(parts[length:])


class Definitions:
    """Goes by indentation, which needs no parser of the language or of its version."""

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder, self._root = folder.resolve(), root
        self._files: dict[str, dict[tuple[str, ...], tuple[int, str]]] = {}
        self._titles: dict[str, list[tuple[str, bool]]] = {}

    def of(self, test: Attempt) -> tuple[int, str]:
        """Returns the test's line, and a digest of its code without its name. If its code is not
        found, that is 0 and a digest of its name."""
        if test.is_data:
            return 0, digest(test.parameters)
        if test.file not in self._files:
            self._files[test.file] = _definitions(self._lines(test.file))
        line, code = self._files[test.file].get(test.path or (test.title,), (0, ""))
        name = test.id.removeprefix(f"{test.file}::")
        return line, digest([code, test.parameters] if code else name)

    def is_todo(self, test: Attempt) -> bool:
        if test.path or not test.file:
            return False
        if test.file not in self._titles:
            found = filter(None, map(_SCRIPT.match, self._lines(test.file)))
            self._titles[test.file] = [(each[2], ".todo(" in each[0]) for each in found]
        # Jest puts the titles of its `describe` blocks before a test's own.
        fitting = [each for each in self._titles[test.file] if test.title.endswith(each[0])]
        return bool(fitting) and max(fitting, key=lambda each: (len(each[0]), not each[1]))[1]

    def other_digests(self, test: Attempt) -> set[str]:
        """Returns the digests that the test would have had in or out of a class, and with a tool
        that does not name its file."""
        digests = {digest(test.id.removeprefix(f"{test.file}::"))}
        if test.path and (line := self.of(test)[0]):
            lines = self._lines(test.file)
            named = _PYTHON.match(lines[line - 1])
            assert named
            code = _block(lines, line - 1, named.end())
            # `_block` leaves out brackets and commas.
            other = code.removeprefix("self") if test.path[1:] else f"self{code}"
            digests.add(digest([digest(other), test.parameters]))
        return digests

    def _lines(self, name: str) -> list[str]:
        file = Path(os.path.realpath(self._folder / name))
        try:
            fits = file.is_file() and file.stat().st_size <= _MAX_SOURCE_BYTES
            if fits and file.is_relative_to(self._root):
                return decoded(file.read_bytes(), "replace").split("\n")
        except OSError:
            pass
        return []


def _definitions(lines: Sequence[str]) -> dict[tuple[str, ...], tuple[int, str]]:
    """Returns the file's tests, by a function's classes and name or by a script's title."""
    found: dict[tuple[str, ...], tuple[int, str]] = {}
    around: list[tuple[int, str]] = []
    for at, line in enumerate(lines):
        if named := _PYTHON.match(line):
            around = [*takewhile(lambda each: each[0] < _indent(line), around)]  # noqa: B023
            around.append((_indent(line), named[1]))
            key = tuple(name for _, name in around)
            found[key] = at + 1, digest(_block(lines, at, named.end()))
        elif titled := _SCRIPT.match(line):
            key = (re.sub(r"\\(.)", r"\1", titled[2]),)
            first, twins = found.get(key, (at + 1, ""))
            found[key] = first, twins + digest(_block(lines, at, titled.end()))
    return found


def _block(lines: Sequence[str], at: int, start: int) -> str:
    """Returns the block that starts at this line. It ends at the next line that is indented no
    further, and neither closes a bracket nor lies in a text of several lines."""
    indent, kept, in_text = _indent(lines[at]), [lines[at][start:]], False
    for position in range(at + 1, len(lines)):
        text = (line := lines[position]).strip()
        if not in_text and (not text or text.startswith(_COMMENT)):
            continue
        if not in_text and _indent(line) <= indent and text[0] not in ")]}":
            break
        in_text ^= (line.count('"""') + line.count("'''")) % 2 == 1
        kept.append(text)
        if not in_text and _indent(line) <= indent and text.startswith("}"):
            break
    return _LAYOUT.sub("", "".join(kept))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
