"""Posts to the chat completions endpoint through the OpenAI SDK's client.

The SDK gives the address, the headers and the transport once. Its `post` would work them out
again for every call, at nearly twice the processor time, and would read an endless answer.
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

    def __init__(self, url: SplitResult, key: str) -> None:
        self._http = openai.DefaultAioHttpClient(timeout=None)
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        sdk = openai.AsyncOpenAI(
            api_key=key or "none",
            base_url=url._replace(path=path, query="").geturl(),
            http_client=self._http,
        )
        self._url = sdk.base_url.join("chat/completions").copy_merge_params(url.query)
        azure = "api-version" in self._url.params or self._url.host.endswith(".azure.com")
        signature = {} if not key else {"api-key": key} if azure else sdk.auth_headers
        usual = {
            name: value for name, value in sdk.default_headers.items() if isinstance(value, str)
        }
        # The SDK's facts about this machine are nobody's business, and each costs time.
        wanted = {n: v for n, v in usual.items() if not n.startswith(("X-Stainless", "Authoriz"))}
        self._headers = httpx2.Headers(wanted | signature)

    async def post(self, content: bytes) -> Answer:
        request = httpx2.Request("POST", self._url, headers=self._headers, content=content)
        try:
            response = await self._http.send(request, stream=True)
            try:
                body = await read_body(response.aiter_bytes())
            finally:
                await response.aclose()
        except (httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            raise Outage(f"cannot reach {self._url.host}: {error}") from None
        return Answer(response.status_code, response.headers, body)

    async def close(self) -> None:
        await self._http.aclose()
