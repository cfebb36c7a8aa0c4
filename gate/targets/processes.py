"""Starts a user's program so that it can be ended together with all that it started."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gate.output import harmless, show
from gate.targets.replies import MAX_REPLY_BYTES

_EXIT_WAIT_S = 2
_relays: dict[Process, asyncio.Task[None]] = {}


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


def exit_cause(code: int | None) -> str:
    return f"was killed by signal {-code}" if code and code < 0 else f"exited with code {code}"
