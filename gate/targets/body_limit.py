"""Stops the SDK from reading an endless answer into memory."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2

from gate.core.errors import Crash
from gate.targets.replies import MAX_REPLY_BYTES, TOO_LONG


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise Crash(TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def limit_body(response: httpx2.Response) -> None:
    response.stream = _Limited(response.stream)
