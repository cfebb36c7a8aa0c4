"""The `python` target: a function, or an object or class with `.run(input)`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from gate.model.errors import Crash
from gate.model.messages import as_dicts
from gate.model.options import EntryPoint
from gate.model.replies import Reply, Request
from gate.model.target import Connection, Target
from gate.targets.replies import input_of, reply_from
from gate.targets.workers import open_workers


class Python(Target, kw_only=True):
    """A Python function, sync or async, or an object or class with `.run(input)`."""

    digest_name = "Python"

    entry: EntryPoint

    @property
    def label(self) -> str:
        return str(self.entry)

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        async def ask(request: Request) -> Reply:
            if (value := await workers.call(input_of(as_dicts(request.messages)))) is None:
                raise Crash("it returned None")
            return reply_from(value)

        async with open_workers(self.entry, self.timeout_s, env) as workers:
            yield Connection(ask, ready=workers.ready, hang_is_crash=True)
