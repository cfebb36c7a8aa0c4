"""Starts a team's test tool, and takes nothing from it but a whole, fresh report."""

import asyncio
import hashlib
import os
import re
import shutil
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, STDOUT
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from msgspec import structs

from gate.model.errors import GateError, Halt
from gate.model.options import Command
from gate.model.own_tests import IDS, PATTERN, REPORT, OwnTestsTarget
from gate.model.text import clip, digest, printable, quote
from gate.output import redacted
from gate.targets.own_tests.definitions import Modules
from gate.targets.processes import exit_cause
from gate.tool_reports.junit import read_junit
from gate.tool_reports.promptfoo import read_promptfoo
from gate.tool_reports.results import (
    MAX_REPORT_BYTES,
    MAX_TESTS,
    Attempt,
    BadReport,
    Report,
)

MAX_NAME_CHARS = 200
# Linux takes 128 KiB in one argument.
_MAX_SELECTION_BYTES = 100_000
_CLOCK_SLACK_S = 5
_OUTPUT_BYTES = 2**16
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
        # How the tool ended, if it once failed with no failure in its report.
        self.unexplained_exit = ""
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
        """Every test, or by `rerun` the chosen ones. Raises NoResults, or Halt at the timeout."""
        key = "rerun" if chosen else "command"
        command: Command = getattr(self._target, key)
        with TemporaryDirectory(prefix="gate-") as folder, TemporaryFile() as output:
            started = time.time()
            words = _filled(command.words, Path(folder, _REPORT_NAME), chosen)
            code = await self._execute(key, words, output)
            try:
                if code < 0:
                    raise BadReport("may be incomplete")
                attempts = self._read(Path(folder), started).attempts
                _require_results(attempts)
            except BadReport as flaw:
                cause = f"the report of `tests.{key}` {flaw}"
                ending = f"It {exit_cause(code)}{self._last_words(output)}"
                raise NoResults(f"tests.{key}", f"{clip(cause, 300)}. {ending}") from None
            if code and all(each.status in ("pass", "skip") for each in attempts):
                self.unexplained_exit = exit_cause(code)
        return [self._with_fit_names(each) for each in attempts]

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
        try:
            process = await asyncio.create_subprocess_exec(
                *words,
                cwd=self._folder,
                env=self._env,
                stdin=DEVNULL,
                stdout=output,
                stderr=STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            cause = f"cannot be started: {error.strerror}"
            raise GateError(f"tests.{key}", cause, "Check its `#!` line") from None
        try:
            async with asyncio.timeout(limit_s := self._target.timeout_s):
                return await process.wait()
        except TimeoutError:
            raise Halt(f"`tests.{key}` did not end within `timeout_s`, {limit_s:g} s") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()

    def _read(self, folder: Path, started: float) -> Report:
        """The folder is new, so all that is in it is the report: one file, or one for each part."""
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
        """So that a path in an id is the same in every checkout."""
        for folder in dict.fromkeys([self._folder, self._root]):
            if folder != folder.parent:
                way = os.path.relpath(folder, self._folder)
                start = re.compile(rb"(?<![\w.-])" + re.escape(os.fsencode(f"{folder}/")))
                content = start.sub(b"" if way == "." else os.fsencode(f"{way}/"), content)
        return content

    def _last_words(self, output: IO[bytes]) -> str:
        output.seek(max(0, output.seek(0, 2) - _OUTPUT_BYTES))
        text = redacted(output.read().decode(errors="replace"))
        lines = [line for each in text.splitlines() if (line := each.strip(" \t=-!"))]
        return f": {clip(' '.join(' '.join(lines[-4:]).split()), 300)}" if lines else ""

    def _with_fit_names(self, attempt: Attempt) -> Attempt:
        """As the history can keep them."""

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
