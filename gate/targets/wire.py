"""Posts JSON to a model's API.

The address, the proxy and the headers are worked out once. The OpenAI SDK's own `post` works them
out for every call, at three times the processor time, and would read an endless answer.
"""

from base64 import b64encode
from collections.abc import Mapping
from ssl import SSLContext, create_default_context
from typing import NamedTuple
from urllib.parse import SplitResult, unquote
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from gate.model.errors import Outage
from gate.targets.certificates import authorities_file
from gate.targets.replies import read_body
from gate.targets.timing import TimedResponse, latency_of


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    latency_s: float


def address_of(base: SplitResult, path: str) -> URL:
    # Users also paste the whole address as the base.
    prefix = base.path.rstrip("/").removesuffix(f"/{path}")
    prefix = prefix.removesuffix("/v1") if path.startswith("v1/") else prefix
    return URL(base._replace(path=f"{prefix}/{path}", fragment="").geturl())


class Wire:
    """Timeouts and retries belong to the runner, which has them for every target."""

    def __init__(self, url: URL, headers: Mapping[str, str]) -> None:
        self._url, self._proxy = url.with_user(None), _proxy_for(url)
        headers = dict(headers)
        if url.raw_user or url.raw_password:
            login = unquote(f"{url.raw_user or ''}:{url.raw_password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        self._headers = headers
        trusted = trusted_certificates() if url.scheme == "https" else True
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trusted, keepalive_timeout=5),
            timeout=aiohttp.ClientTimeout(),
            response_class=TimedResponse,
            middlewares=[self._sign],
        )

    async def _sign(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Adds the headers at each hop of a redirect, but only where it stays at the origin."""
        if request.url.origin() == self._url.origin():
            request.headers.update(self._headers)
        request.headers["Content-Type"] = "application/json"
        return await send(request)

    async def post(self, content: bytes) -> Answer:
        try:
            async with self._session.post(self._url, data=content, proxy=self._proxy) as response:
                body = await read_body(response.content.iter_any())
        except (aiohttp.ClientError, OSError) as error:
            raise Outage(f"cannot reach {self._url.host}: {error}") from None
        return Answer(response.status, response.headers, body, latency_of(response))

    async def close(self) -> None:
        await self._session.close()


def trusted_certificates() -> SSLContext:
    import httpx2  # slow to load, as are the certificates

    file = authorities_file()
    return create_default_context(cafile=file) if file else httpx2.create_ssl_context()


def _proxy_for(url: URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
