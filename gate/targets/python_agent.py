"""The `python` target: a function, an object or class with `.run`, or a framework's agent."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from msgspec import structs

from gate.model.errors import Crash, GateError
from gate.model.messages import as_dicts
from gate.model.options import EntryPoint, Interpreter
from gate.model.replies import Reply, Request, Step
from gate.model.target import Connection
from gate.model.text import quote
from gate.targets.api_errors import BLOCKED
from gate.targets.processes import LocalProgram
from gate.targets.replies import passages, reply_from, reply_with, with_calls
from gate.targets.sessions import Session, Sessions
from gate.targets.workers import Refused, open_workers


class Python(LocalProgram, kw_only=True):
    """A Python function, sync or async, an object or class with `.run(input)`, or an agent, chain
    or engine of LangChain, LangGraph, Pydantic AI, the OpenAI Agents SDK or LlamaIndex."""

    digest_name = "Python"
    # Where the packages are installed differs from machine to machine.
    operational = LocalProgram.operational | {"python"}

    entry: EntryPoint
    """The function, class or agent to call, like `agent.py:run` or `package.module:run`."""
    python: Interpreter | None = None
    """The interpreter or virtual environment to run it in, like `.venv/bin/python`. By default the
    gate's own."""

    @property
    def label(self) -> str:
        return str(self.entry)

    def address(self, env: Mapping[str, str]) -> str:
        return super().address(env) + (self.python.program if self.python else "")

    def interpreter(self, env: Mapping[str, str]) -> str:
        if self.python is None:
            return sys.executable
        program = self.python.program
        for name in (program, f"{program}/bin/python"):
            if found := shutil.which(name, path=env.get("PATH")):
                return str(Path(found).absolute())
        if Path(program).is_symlink() and not Path(program).exists():
            cause = f"{quote(program, 300)} is a link to a Python that is not here"
            remedy = "Make the environment where the gate runs, and not outside its container"
            raise GateError("python", cause, remedy)
        remedy = "Make the environment first. Its path is relative to the config file"
        raise GateError("python", f"there is no interpreter {quote(program, 300)}", remedy)

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        async def start() -> Session:
            process, session_id = await workers.take(), str(uuid4())

            async def ask(request: Request) -> Reply:
                messages = as_dicts(request.messages)
                turn = {"messages": messages, "vars": request.vars, "heard": request.heard}
                try:
                    returned, latency_s = await workers.timed_call(
                        process, session_id=session_id, **turn
                    )
                except Refused:
                    return BLOCKED
                return structs.replace(_reply(returned), latency_s=latency_s)

            return Session(
                ask, lambda: workers.give_back(process), lambda: process.returncode is None
            )

        async def ask_anew(request: Request) -> Reply:
            session = await start()
            try:
                return await session.ask(request)
            finally:
                session.end()

        python, env = self.interpreter(env), self.environment(env)
        if self.python:
            env = _activated(env, Path(python))
        async with open_workers(self.entry, self.timeout_s, env, python, "agent") as workers:
            sessions = Sessions(start)
            ask, end = (sessions.ask, sessions.end) if workers.remembers else (ask_anew, None)
            yield Connection(ask, ready=workers.ready, hang_is_crash=True, end=end)


def _activated(env: Mapping[str, str], python: Path) -> dict[str, str]:
    """Returns the environment with the interpreter's own activated. So that what the agent starts,
    such as an MCP server, is of its environment too."""
    kept = {name: value for name, value in env.items() if name not in ("PYTHONHOME", "VIRTUAL_ENV")}
    kept["PATH"] = os.pathsep.join([str(python.parent), env.get("PATH", os.defpath)])
    if (python.parent.parent / "pyvenv.cfg").is_file():
        kept["VIRTUAL_ENV"] = str(python.parent.parent)
    return kept


def _reply(returned: Mapping[str, Any]) -> Reply:
    if answer := returned.get("answer"):
        earlier = tuple(Step(*step) for step in answer["earlier"])
        reply = structs.replace(reply_with(answer["text"], answer), earlier=earlier)
        return with_calls(reply, answer["billed"])
    if returned["data"] is None:
        raise Crash("it returned None")
    reply = reply_from(returned["data"])
    if reply.context is None:
        return structs.replace(reply, context=passages(returned["context"]))
    return reply
