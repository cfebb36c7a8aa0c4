"""What the `python` and `command` targets share: their variables, and how they start and end."""

import asyncio
import os
import re
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, STDOUT
from typing import IO

from gate.model.errors import GateError
from gate.model.options import Command
from gate.model.secrets import secrets_in
from gate.model.target import Target, check_setup
from gate.model.text import clip, quote
from gate.output import harmless, redacted, show
from gate.targets.replies import MAX_REPLY_BYTES

_EXIT_WAIT_S = 2
_TAIL_BYTES = 2**16
_relays: dict[Process, asyncio.Task[None]] = {}

_INHERITED = re.compile(r"\{\{\s*env\.([A-Za-z_]\w*)\s*\}\}")


async def start(
    words: Sequence[str], folder: Path, env: Mapping[str, str], stderr: int | None = None
) -> Process:
    """Starts the program. Unless `stderr` is a file, what it logs is passed on, redacted."""
    process = await asyncio.create_subprocess_exec(
        *words,
        cwd=folder,
        env=env,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE if stderr is None else stderr,
        start_new_session=True,
        limit=MAX_REPLY_BYTES,
    )
    if process.stderr:
        _relays[process] = asyncio.create_task(_relay(process.stderr))
    return process


async def _relay(log: asyncio.StreamReader) -> None:
    while not log.at_eof():
        # A line past the limit is dropped, and a closed log of ours must not stall the program.
        with suppress(ValueError, OSError):
            if line := await log.readline():
                show(harmless(line.decode(errors="replace").rstrip("\r\n")), sys.stderr)


async def end(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    assert process.stdin and process.stdout
    process.stdin.close()
    relay = _relays.pop(process, None)
    # A process counts as ended once its pipes are drained, and a stray child may hold them open.
    with suppress(TimeoutError):
        async with asyncio.timeout(_EXIT_WAIT_S):
            while await process.stdout.read(2**16):
                pass
            await process.wait()
            if relay:
                await relay


async def run(
    words: Sequence[str], folder: Path, env: Mapping[str, str], output: IO[bytes], limit_s: float
) -> int:
    """Runs a program that takes no input, and returns its exit code. Raises TimeoutError."""
    process = await asyncio.create_subprocess_exec(
        *words,
        cwd=folder,
        env=env,
        stdin=DEVNULL,
        stdout=output,
        stderr=STDOUT,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(limit_s):
            return await process.wait()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


def tail(output: IO[bytes]) -> str:
    """Returns the end of what a program has written to a file."""
    size = os.fstat(output.fileno()).st_size
    content = os.pread(output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
    return redacted(content.decode(errors="replace"))


def last_words(output: IO[bytes]) -> str:
    """Returns a program's last lines, to go on from a sentence on how it ended."""
    lines = [line for each in tail(output).splitlines() if (line := each.strip(" \t=-!"))]
    return f": {clip(' '.join(' '.join(lines[-4:]).split()), 300)}" if lines else ""


def exit_cause(code: int | None) -> str:
    return f"was killed by signal {-code}" if code and code < 0 else f"exited with code {code}"


def variables_in(settings: Mapping[str, str]) -> list[str]:
    """Returns the names that the values take from the environment, as `{{ env.NAME }}`."""
    return [name for value in settings.values() for name in _INHERITED.findall(value)]


def with_variables(settings: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: _INHERITED.sub(lambda found: env.get(found[1], ""), value)
        for name, value in settings.items()
    }


class LocalProgram(Target, kw_only=True):
    operational = Target.operational | {"setup"}

    env: dict[str, str] = {}
    """Environment variables for the program, added to the gate's own. `{{ env.NAME }}` in a value
    stands for one of the gate's."""
    setup: tuple[Command, ...] = ()
    """A command, or a list of them, that installs the packages and builds the files of another
    version, like `uv sync --frozen` or `npm ci`. It runs in that version's checkout, with no
    shell."""

    @property
    def setup_commands(self) -> tuple[Command, ...]:
        return self.setup

    def __post_init__(self) -> None:
        check_setup(self.setup)
        for name, value in self.env.items():
            if not name or "=" in name or "\0" in name + value:
                raise ValueError(f"{quote(name)} cannot be set. Write `env: {{NAME: value}}`")

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        if name := self.missing_key(env):
            raise GateError(name, "is not set", "The target's `env` needs it")
        filled = with_variables(self.env, env)
        # The base finds its own sources through the inherited path, so that has to stay.
        if filled.get("PYTHONPATH") and env.get("PYTHONPATH"):
            filled["PYTHONPATH"] += os.pathsep + env["PYTHONPATH"]
        return {**env, **filled}

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        return next((name for name in variables_in(self.env) if not env.get(name)), None)

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        return list(secrets_in(with_variables(self.env, env)))

    def address(self, env: Mapping[str, str]) -> str:
        return " ".join(env.get(name, "") for name in variables_in(self.env))
