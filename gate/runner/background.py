"""Runs a connection on an event loop of its own.

A user's check may block the run's loop for seconds. An answer would wait unread behind it, and the
wait would count as the answer's latency.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import cache
from threading import Thread
from typing import TypeVar

from gate.model.target import Connection

T = TypeVar("T")


@asynccontextmanager
async def in_background(
    opening: AbstractAsyncContextManager[Connection],
) -> AsyncIterator[Connection]:
    stack = AsyncExitStack()
    inner = await _there(stack.enter_async_context(opening))
    answer_tool, ready = inner.answer_tool, inner.ready
    try:
        yield Connection(
            lambda request: _there(inner.ask(request)),
            (lambda call: _there(answer_tool(call))) if answer_tool else None,
            inner.max_steps,
            (lambda: _there(ready())) if ready else None,
            inner.hang_is_crash,
        )
    finally:
        await _there(stack.aclose())


async def _there(work: Awaitable[T]) -> T:
    async def finish() -> T:
        return await work

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(finish(), _loop()))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="calls", daemon=True).start()
    return loop
