"""Calls a user's Python object in processes of its own, so that a hang or crash costs one call."""

import asyncio
import sys
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec

from gate.model.errors import Crash, GateError, Outage
from gate.model.options import EntryPoint
from gate.model.reply_json import decode_reply
from gate.targets import processes
from gate.targets.api_errors import is_refusal
from gate.targets.replies import TOO_LONG

MIN_IMPORT_TIMEOUT_S = 60
# An agent is given a turn, and its reply is picked out. A tool's arguments and result pass as is.
Role = Literal["agent", "tool"]
_WORKER = Path(__file__).with_name("worker_main.py")


class Refused(Crash):
    """An exception by which a provider or a guardrail declined. From an agent it is a reply."""


class Workers:
    """Grows to as many processes as are wanted at once. Each takes one call at a time."""

    def __init__(self, entry: EntryPoint, env: Mapping[str, str], python: str, role: Role) -> None:
        self._entry, self._env = entry, env
        self._words = [python, "-B", str(_WORKER), role, entry.module, entry.name]
        self._idle: list[Process] = []
        self._taken: set[Process] = set()
        # Whether the object keeps what it was told from one turn to the next.
        self.remembers = False

    async def add(self) -> None:
        process = await processes.start(self._words, self._entry.folder, self._env)
        if "error" in (greeting := await self._exchange(process, b"")):
            await processes.end(process)
            raise self._failure(greeting)
        self.remembers = greeting.get("remembers", False)
        self._idle.append(process)

    async def ready(self) -> None:
        """Has a process waiting, so that its start is not counted as a call's time."""
        while self._idle and self._idle[-1].returncode is not None:
            await processes.end(self._idle.pop())
        while not self._idle:
            await self.add()

    async def take(self) -> Process:
        """Returns a process that serves no one else until it is given back."""
        await self.ready()
        self._taken.add(process := self._idle.pop())
        return process

    def give_back(self, process: Process) -> None:
        if process in self._taken:
            self._taken.remove(process)
            self._idle.append(process)

    async def call(self, /, **keywords: Any) -> Any:
        process = await self.take()
        try:
            return (await self.timed_call(process, **keywords))[0]
        finally:
            self.give_back(process)

    async def timed_call(self, process: Process, /, **keywords: Any) -> tuple[Any, float]:
        """Returns what the object returned, and the seconds that it took."""
        answer = await self._exchange(process, msgspec.json.encode(keywords) + b"\n")
        if "error" in answer:
            raise self._failure(answer)
        return answer["value"], answer["latency_s"]

    def _failure(self, answer: Mapping[str, Any]) -> Exception:
        if "remedy" in answer:
            return GateError(self._entry, answer["error"], answer["remedy"])
        if answer.get("outage"):
            return Outage(answer["error"], throttled=answer["throttled"])
        if is_refusal(answer.get("kinds", ()), answer.get("codes", ()), answer["error"]):
            return Refused(answer["error"])
        return Crash(answer["error"])

    async def _exchange(self, process: Process, line: bytes) -> Any:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(line)
            return decode_reply(await process.stdout.readuntil())
        except BaseException as error:
            self._taken.discard(process)
            await processes.end(process)
            if isinstance(error, asyncio.LimitOverrunError):
                raise Crash(TOO_LONG) from None
            if isinstance(error, msgspec.DecodeError):
                raise Crash("its interpreter printed something else than an answer") from None
            if isinstance(error, asyncio.IncompleteReadError):
                raise Crash(f"its process {processes.exit_cause(process.returncode)}") from None
            raise

    async def close(self) -> None:
        await asyncio.gather(*map(processes.end, [*self._idle, *self._taken]))


@asynccontextmanager
async def open_workers(
    entry: EntryPoint,
    timeout_s: float,
    env: Mapping[str, str],
    python: str = sys.executable,
    role: Role = "tool",
) -> AsyncIterator[Workers]:
    workers = Workers(entry, env, python, role)
    try:
        try:
            async with asyncio.timeout(max(timeout_s, MIN_IMPORT_TIMEOUT_S)):
                await workers.add()
        except (Crash, Outage, OSError) as error:
            remedy = "Its path is relative to the config file, and its imports must be installed"
            if isinstance(error, Outage):
                remedy = "A service that it calls on import is down. Try again"
            elif role == "agent" and python == sys.executable and "ModuleNotFound" in str(error):
                remedy += ". If they are in another environment, set `python: .venv/bin/python`"
            raise GateError(
                entry, f"cannot be loaded: {str(error) or 'it hangs'}", remedy
            ) from None
        yield workers
    finally:
        await workers.close()
