"""Makes and times the HTTP calls of targets. Timeouts and retries are the session's job."""

import os
import ssl
from collections.abc import Mapping
from contextlib import aclosing
from functools import cache
from importlib import import_module
from time import monotonic
from typing import NamedTuple

import certifi
import httpx2

from gate.model.errors import Crash, Outage
from gate.targets.replies import read_body

# All that follows a redirect to another origin. Any other header may hold a key.
_HARMLESS_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length")


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    latency_s: float


def trusted_authorities() -> ssl.SSLContext:
    """Returns the public authorities and those of `SSL_CERT_FILE`, for a client's `verify`."""
    return _context_for(os.environ.get("SSL_CERT_FILE"))


@cache
def _context_for(private: str | None) -> ssl.SSLContext:
    # Reading the certificates takes longer than all else in opening a client.
    if not private:
        return httpx2.create_ssl_context()
    context = ssl.create_default_context(cafile=certifi.where())
    context.load_verify_locations(private)
    return context


class SdkClient:
    """Posts bodies as they are to one address, through the client of a provider's SDK."""

    def __init__(self, client_class: str, url: str, headers: Mapping[str, str]) -> None:
        module, _, name = client_class.partition(".")
        sdk, address = import_module(module), httpx2.URL(url)
        self._origin, self._url = address.origin, str(address.copy_with(userinfo=b""))
        http = sdk.DefaultAioHttpClient(
            auth=(address.username, address.password) if address.userinfo else None,
            verify=trusted_authorities(),
            event_hooks={"request": [self._keep_keys_at_origin]},
        )
        # The SDK gets no key of its own, so that it cannot pick one up from the environment.
        self._client = getattr(sdk, name)(
            api_key="unused", base_url=self._url, max_retries=0, timeout=None, http_client=http
        )
        self._options = {"headers": {"Authorization": sdk.omit, **headers}}

    async def _keep_keys_at_origin(self, request: httpx2.Request) -> None:
        if request.url.origin != self._origin:
            for name in request.headers.keys() - _HARMLESS_HEADERS:
                del request.headers[name]

    async def close(self) -> None:
        await self._client.close()

    async def post(self, content: bytes) -> Answer:
        started = monotonic()
        try:
            # Streamed, so that an endless answer can be cut off.
            response = await self._client.post(
                self._url,
                cast_to=httpx2.Response,
                content=content,
                options=self._options,
                stream=True,
            )
            async with aclosing(response):
                body = await read_body(response.aiter_bytes())
        except Crash:
            raise
        except Exception as error:
            # Each SDK has errors of its own, and those for a status all carry the response.
            if isinstance(refusal := getattr(error, "response", None), httpx2.Response):
                return Answer(refusal.status_code, refusal.headers, refusal.content, 0)
            raise unreachable(self._url, error.__cause__ or error) from None
        return Answer(response.status_code, response.headers, body, monotonic() - started)


def unreachable(url: str | httpx2.URL, error: BaseException) -> Outage:
    return Outage(f"cannot reach {httpx2.URL(url).host}: {str(error) or type(error).__name__}")
