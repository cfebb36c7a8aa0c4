"""Calls a user's Python object in processes of its own, so that a hang or crash costs one call."""

import asyncio
import sys
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import msgspec

from gate.model.errors import Crash, GateError, Outage
from gate.model.options import EntryPoint
from gate.model.reply_json import decode_reply
from gate.targets import processes
from gate.targets.replies import TOO_LONG

MIN_IMPORT_TIMEOUT_S = 60
_WORKER = Path(__file__).with_name("worker_main.py")


class Workers:
    """Grows to as many processes as there are calls at once. Each takes one call at a time."""

    def __init__(self, entry: EntryPoint, env: Mapping[str, str]) -> None:
        self._entry, self._env = entry, env
        self._idle: list[Process] = []

    async def add(self) -> None:
        entry = self._entry
        words = [sys.executable, "-B", "-P", str(_WORKER), entry.module, entry.name]
        process = await processes.start(words, entry.folder, self._env)
        if "error" in (greeting := await self._exchange(process, b"")):
            await processes.end(process)
            raise Crash(greeting["error"])
        self._idle.append(process)

    async def ready(self) -> None:
        """Have a process waiting, so that its start is not counted as a call's time."""
        while not self._idle:
            await self.add()

    async def call(self, /, *arguments: Any, **keywords: Any) -> Any:
        await self.ready()
        process = self._idle.pop()
        answer = await self._exchange(process, msgspec.json.encode([arguments, keywords]) + b"\n")
        self._idle.append(process)
        if "error" in answer:
            raise (Outage if answer["outage"] else Crash)(answer["error"])
        return answer["value"]

    async def _exchange(self, process: Process, line: bytes) -> Any:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(line)
            return decode_reply(await process.stdout.readuntil())
        except BaseException as error:
            await processes.end(process)
            if isinstance(error, asyncio.LimitOverrunError):
                raise Crash(TOO_LONG) from None
            if isinstance(error, asyncio.IncompleteReadError):
                raise Crash(f"its process {processes.exit_cause(process.returncode)}") from None
            raise

    async def close(self) -> None:
        await asyncio.gather(*map(processes.end, self._idle))


@asynccontextmanager
async def open_workers(
    entry: EntryPoint, timeout_s: float, env: Mapping[str, str]
) -> AsyncIterator[Workers]:
    workers = Workers(entry, env)
    try:
        try:
            async with asyncio.timeout(max(timeout_s, MIN_IMPORT_TIMEOUT_S)):
                await workers.add()
        except (Crash, TimeoutError) as error:
            remedy = "Its path is relative to the config file, and its imports must be installed"
            raise GateError(
                entry, f"cannot be loaded: {str(error) or 'it hangs'}", remedy
            ) from None
        yield workers
    finally:
        await workers.close()
