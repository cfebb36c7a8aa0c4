"""The `command` target: a program in any language, started once a call."""

import asyncio
import shlex
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import Literal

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

# EX_TEMPFAIL of sysexits.h: the program's way to say that a service it needs is down.
OUTAGE_EXIT_CODE = 75
_STDERR_BYTES = 2**16
_SCRIPT_ENDINGS = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".php", ".pl", ".jar")


class CommandTarget(LocalProgram, kw_only=True):
    """A program that reads the input on stdin and writes its reply to stdout."""

    digest_name = "Program"

    command: Command
    """The program and its arguments, like `node bot.js`. It is started for each call, in the
    config's folder, with no shell."""
    format: Literal["text", "json"] = "text"
    """`text` is plain text both ways. With `json` the program reads `{input, messages, vars}` and
    writes `{text, tool_calls, context}`."""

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

        async def ask(request: Request) -> Reply:
            messages = as_dicts(request.messages)
            if self.format == "text":
                given = as_text(input_of(messages))
                return Reply((await self._run(given, env)).removesuffix("\n"))
            envelope = {
                "input": messages[-1]["content"],
                "messages": messages,
                "vars": request.vars,
            }
            try:
                return reply_from(decode_reply(output := await self._run(as_text(envelope), env)))
            except msgspec.DecodeError:
                raise Crash(f"its output is not JSON: {output}") from None

        yield Connection(ask, hang_is_crash=True)

    async def _run(self, given: str, env: Mapping[str, str]) -> str:
        with TemporaryFile() as errors:
            try:
                process = await processes.start(
                    self.command.words, self.command.folder, env, errors.fileno()
                )
            except OSError as error:
                raise GateError(
                    "command", f"cannot be started: {error.strerror}", "Check its `#!` line"
                ) from None
            assert process.stdin and process.stdout
            try:
                process.stdin.write(given.encode())
                process.stdin.close()
                await process.stdout.readexactly(MAX_REPLY_BYTES + 1)
                raise Crash(TOO_LONG)
            except asyncio.IncompleteReadError as ended:
                output, code = ended.partial, await process.wait()
            finally:
                await processes.end(process)
            if code == 0:
                return output.decode(errors="replace")
            errors.seek(max(0, errors.seek(0, 2) - _STDERR_BYTES))
            last_lines = errors.read().decode(errors="replace").strip().splitlines()[-3:]
        cause = ": ".join(filter(None, [f"it {processes.exit_cause(code)}", " ".join(last_lines)]))
        raise Outage(cause) if code == OUTAGE_EXIT_CODE else Crash(cause)
