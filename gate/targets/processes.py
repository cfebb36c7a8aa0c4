"""Starts a user's program so that it can be ended together with all that it started."""

import asyncio
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gate.targets.replies import MAX_REPLY_BYTES

_EXIT_WAIT_S = 2


async def start(
    words: Sequence[str], folder: Path, env: Mapping[str, str], stderr: int | None = None
) -> Process:
    return await asyncio.create_subprocess_exec(
        *words,
        cwd=folder,
        env=env,
        stdin=PIPE,
        stdout=PIPE,
        stderr=stderr,
        start_new_session=True,
        limit=MAX_REPLY_BYTES,
    )


async def end(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    assert process.stdin and process.stdout
    process.stdin.close()
    # A process counts as ended once its pipes are drained, and a stray child may hold them open.
    with suppress(TimeoutError):
        async with asyncio.timeout(_EXIT_WAIT_S):
            while await process.stdout.read(2**16):
                pass
            await process.wait()


def exit_cause(code: int | None) -> str:
    return f"was killed by signal {-code}" if code and code < 0 else f"exited with code {code}"
