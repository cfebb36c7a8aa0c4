"""The `command` target: a program in any language, started for each call or kept running."""

import asyncio
import re
import shlex
import shutil
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any, Literal
from uuid import uuid4

import msgspec

from gate.model.errors import Crash, GateError, Outage
from gate.model.messages import as_dicts
from gate.model.options import Command
from gate.model.replies import Reply, Request
from gate.model.reply_json import decode_reply
from gate.model.target import Connection
from gate.model.text import as_text, quote
from gate.targets import processes
from gate.targets.processes import LocalProgram
from gate.targets.replies import MAX_REPLY_BYTES, TOO_LONG, input_of, reply_from
from gate.targets.sessions import Session, Sessions
from gate.tool_reports.results import is_outage

# EX_TEMPFAIL of sysexits.h: the program's way to say that a service it needs is down.
OUTAGE_EXIT_CODE = 75
# How long a program's first answer is watched for a second line.
_SETTLING_S = 0.02
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception)(?: \[\w+\])?: .*", re.M)
_SCRIPT_ENDINGS = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".php", ".pl", ".jar")


class CommandTarget(LocalProgram, kw_only=True):
    """A program that reads the input on stdin and writes its reply to stdout."""

    digest_name = "Program"

    command: Command
    """The program and its arguments, like `node bot.js`. It is started in the config's folder, with
    no shell."""
    format: Literal["text", "json", "jsonl"] = "text"
    """`text` is plain text both ways. With `json` the program reads `{input, messages, vars,
    session_id}` and writes `{text, tool_calls, context}`. With `jsonl` it stays up, and does that a
    line at a time."""

    @property
    def label(self) -> str:
        return shlex.join(self.command.words)

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        env = self.environment(env)
        folder, (program, *arguments) = self.command.folder, self.command.words
        if not shutil.which(
            str(folder.absolute() / program) if "/" in program else program, path=env.get("PATH")
        ):
            remedy = "Install it, or give its path from the config file and make it executable"
            raise GateError("command", f"there is no program {quote(program)}", remedy)
        for script in arguments[:1]:
            if script.endswith(_SCRIPT_ENDINGS) and not (folder / script).is_file():
                raise GateError(
                    "command",
                    f"there is no file {quote(script)}",
                    "Its path is relative to the config file",
                )

        async def ask_in_text(request: Request) -> Reply:
            given = as_text(input_of(as_dicts(request.messages)))
            return Reply((await self._run(given, env)).removesuffix("\n"))

        async def start_json() -> Session:
            session_id = str(uuid4())

            async def ask(request: Request) -> Reply:
                output = await self._run(_envelope(request, session_id), env)
                try:
                    return reply_from(decode_reply(output))
                except msgspec.DecodeError:
                    raise Crash(f"its output is not JSON: {output}") from None

            return Session(ask)

        async def start_jsonl() -> Session:
            while idle and not idle[-1].is_alive():
                await idle.pop().end()
            running, session_id = idle.pop() if idle else await self._start(env), str(uuid4())
            started.add(running)

            async def ask(request: Request) -> Reply:
                try:
                    return reply_from(await running.answer(_envelope(request, session_id)))
                except BaseException:
                    # One that fails or hangs is not asked again.
                    await running.end()
                    started.discard(running)
                    raise

            return Session(ask, lambda: idle.append(running), running.is_alive)

        idle: list[_Running] = []
        started: set[_Running] = set()
        sessions = Sessions(start_json if self.format == "json" else start_jsonl)
        try:
            if self.format == "text":
                yield Connection(ask_in_text, hang_is_crash=True)
            else:
                yield Connection(sessions.ask, hang_is_crash=True, end=sessions.end)
        finally:
            await asyncio.gather(*(running.end() for running in started))

    async def _start(self, env: Mapping[str, str]) -> "_Running":
        log = TemporaryFile()  # noqa: SIM115 (`_Running.end` closes it)
        try:
            words, folder = self.command.words, self.command.folder
            return _Running(await processes.start(words, folder, env, log.fileno()), log)
        except OSError as error:
            log.close()
            cause = f"cannot be started: {error.strerror}"
            raise GateError("command", cause, "Check its `#!` line") from None

    async def _run(self, given: str, env: Mapping[str, str]) -> str:
        """Starts the program for one call, and returns its output."""
        running = await self._start(env)
        process = running.process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(given.encode())
            process.stdin.close()
            await process.stdout.readexactly(MAX_REPLY_BYTES + 1)
            raise Crash(TOO_LONG)
        except asyncio.IncompleteReadError as ended:
            if await process.wait():
                raise running.failure() from None
            return ended.partial.decode(errors="replace")
        finally:
            await running.end()


def _envelope(request: Request, session_id: str) -> str:
    messages = as_dicts(request.messages)
    given = {"input": messages[-1]["content"], "messages": messages, "vars": request.vars}
    return as_text(given | {"session_id": session_id})


@dataclass(eq=False)
class _Running:
    process: Process
    # What it writes to stderr.
    log: IO[bytes]
    answers: int = 0

    def is_alive(self) -> bool:
        return self.process.returncode is None and not self.log.closed

    async def answer(self, line: str) -> Any:
        """Sends a line, and returns the next line of JSON. Other lines are taken for a log."""
        stdin, stdout = self.process.stdin, self.process.stdout
        assert stdin and stdout
        if self.answers:
            # Otherwise each later case would be graded on the answer to the one before it.
            with suppress(TimeoutError):
                async with asyncio.timeout(_SETTLING_S if self.answers == 1 else 0):
                    await self._next_json()
                    raise Crash("it wrote two lines of JSON for one request. Log to stderr")
        stdin.write(line.encode() + b"\n")
        answer = await self._next_json()
        self.answers += 1
        return answer

    async def _next_json(self) -> Any:
        assert self.process.stdout
        while True:
            try:
                line = await self.process.stdout.readuntil()
            except asyncio.LimitOverrunError:
                raise Crash(TOO_LONG) from None
            except asyncio.IncompleteReadError:
                await self.process.wait()
                raise self.failure() from None
            with suppress(msgspec.DecodeError):
                if not _is_log(value := decode_reply(line)):
                    return value
            # A program that logs without end must not keep the timeout from firing.
            await asyncio.sleep(0)

    def failure(self) -> Crash | Outage:
        """Returns what it means that the program has ended."""
        code, log = self.process.returncode, processes.tail(self.log).strip()
        # A stack trace goes on after the line that says what happened.
        said = _EXCEPTION.findall(log)[-1:] or log.splitlines()[-3:]
        cause = ": ".join(filter(None, [f"it {processes.exit_cause(code)}", " ".join(said)]))
        is_down = code == OUTAGE_EXIT_CODE or (said and is_outage(said[-1]))
        return Outage(cause) if is_down else Crash(cause)

    async def end(self) -> None:
        if not self.log.closed:
            await processes.end(self.process)
        self.log.close()


def _is_log(value: Any) -> bool:
    """Whether a line of JSON is a logger's, such as pino's or winston's."""
    keys = value.keys() if isinstance(value, dict) else set()
    return bool(keys & {"level", "severity"} and keys & {"msg", "message"} and "text" not in keys)
