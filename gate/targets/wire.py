"""Posts JSON to a model's API through the OpenAI SDK's transport.

The address and the headers are worked out once. The SDK's `post` would work them out again for
every call, at nearly twice the processor time, and would read an endless answer.
"""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import SplitResult

import aiohttp
import httpx2
import openai

from gate.model.errors import Outage
from gate.targets.replies import read_body


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Wire:
    """Timeouts and retries belong to the runner, which has them for every target."""

    def __init__(self, base: SplitResult, path: str) -> None:
        self.http = openai.DefaultAioHttpClient(timeout=None)
        # Users also paste the whole address as the base.
        prefix = base.path.rstrip("/").removesuffix(f"/{path}")
        prefix = prefix.removesuffix("/v1") if path.startswith("v1/") else prefix
        address = base._replace(path=f"{prefix}/{path}", query="", fragment="")
        self.url = httpx2.URL(address.geturl()).copy_merge_params(base.query)
        self.headers = httpx2.Headers({"Content-Type": "application/json"})

    async def post(self, content: bytes) -> Answer:
        request = httpx2.Request("POST", self.url, headers=self.headers, content=content)
        try:
            response = await self.http.send(request, stream=True)
            try:
                body = await read_body(response.aiter_bytes())
            finally:
                await response.aclose()
        except (httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            raise Outage(f"cannot reach {self.url.host}: {error}") from None
        return Answer(response.status_code, response.headers, body)

    async def close(self) -> None:
        await self.http.aclose()
