"""Waits for what async code gives."""

from collections.abc import AsyncIterable, Awaitable, Iterable
from functools import cache
from typing import Any


def awaited(value: Any) -> Any:
    while isinstance(value, Awaitable):
        value = _loop().run_until_complete(_result(value))
    return value


def drained(stream: Iterable[Any] | AsyncIterable[Any]) -> list[Any]:
    async def gather(items: AsyncIterable[Any]) -> list[Any]:
        return [item async for item in items]

    return list(awaited(gather(stream)) if isinstance(stream, AsyncIterable) else stream)


async def _result(value: Awaitable[Any]) -> Any:
    return await value


@cache
def _loop() -> Any:
    """One loop for all calls, because async clients stay tied to their first."""
    import asyncio  # slow to load, and most agents are sync

    return asyncio.new_event_loop()
