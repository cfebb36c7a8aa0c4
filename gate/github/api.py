"""Requests to one repository's REST API, within GitHub's rate limits."""

import os
import ssl
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from time import sleep, time
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import HTTPError

from gate.model.errors import GitHubError
from gate.model.release import VERSION
from gate.output import redacted_data

ATTEMPTS = 4
TIMEOUT_S = 30
PAGE_SIZE = 100
# What GitHub asks for after a secondary rate limit that names no time.
DEFAULT_WAIT_S = 60
MAX_WAIT_S = 300
_UNTRUSTED = (
    "no trusted connection to GitHub could be made (for a private certificate authority, "
    "set `SSL_CERT_FILE` to its certificate, in the workspace)"
)


class _WithSystemTrust(HTTPAdapter):
    """Trusts `SSL_CERT_FILE`, as the models' client does, besides the bundle of `requests`."""

    def __init__(self) -> None:
        super().__init__()
        self._context = ssl.create_default_context()

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._context}


class GitHub:
    def __init__(self, api_url: str, repository: str, token: str) -> None:
        # Joined as text, because Enterprise Server's address has a path of its own.
        self._api_url = api_url.rstrip("/")
        self._repository = repository
        self._session = requests.Session()
        # Commits and trees never change, so each is asked for once.
        self._objects: dict[str, Any] = {}
        self.parents: dict[str, list[str]] = {}
        if self._api_url.startswith("https:"):
            self._session.mount("https://", _WithSystemTrust())
        self._session.headers.update(
            {
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": f"gate/{VERSION}",
                **({"Authorization": f"Bearer {token}"} if token else {}),
            }
        )

    def call(
        self, method: str, path: str, /, body: Any = None, *, repeatable: bool = True, **query: Any
    ) -> Any:
        """Pass `repeatable=False` where a request that timed out may have taken effect."""
        # Git's objects hold the history, which is packed and must stay as it is.
        body = body if path.startswith("git/") else redacted_data(body)
        return self._send(method, f"/repos/{self._repository}/{path}", body, repeatable, query)

    def git_object(self, path: str, **query: Any) -> Any:
        """Gets a commit or a tree by its path under `git/`."""
        if (key := f"{path}{query}") not in self._objects:
            self._objects[key] = self.call("GET", f"git/{path}", **query)
        return self._objects[key]

    def find(self, path: str, /, **query: Any) -> Any:
        """Returns a resource, or None if it does not exist."""
        try:
            return self.call("GET", path, **query)
        except GitHubError as error:
            if error.status == 404:
                return None
            raise

    def pages(self, path: str, **query: Any) -> Iterator[Any]:
        page = 1
        while True:
            items = self.call("GET", path, per_page=PAGE_SIZE, page=page, **query)
            yield from items
            if len(items) < PAGE_SIZE:
                return
            page += 1

    def archive(self, commit: str) -> Iterator[bytes]:
        """Yields the content of each file in a commit's tarball, which takes one request. It ends
        early if the download fails."""
        url = f"{self._api_url}/repos/{self._repository}/tarball/{commit}"
        with (
            suppress(requests.RequestException, HTTPError, tarfile.TarError, EOFError),
            self._session.get(url, stream=True, timeout=TIMEOUT_S) as answer,
        ):
            answer.raise_for_status()
            with tarfile.open(fileobj=answer.raw, mode="r|gz") as archive:
                for member in archive:
                    if member.issym():
                        yield os.fsencode(member.linkname)
                    elif member.isfile() and (file := archive.extractfile(member)):
                        yield file.read()

    def own_login(self) -> str | None:
        """Returns the user whose token this is. An app's token, such as the default one, has
        none."""
        try:
            return str(self._send("GET", "/user", None, True, {})["login"])
        except GitHubError as error:
            if error.status in (401, 403, 404):
                return None
            raise

    def _send(
        self, method: str, path: str, body: Any, repeatable: bool, query: dict[str, Any]
    ) -> Any:
        for attempt in range(ATTEMPTS):
            wait_s: float | None = 0.5 * 2**attempt if repeatable else None
            try:
                answer = self._session.request(
                    method, self._api_url + path, json=body, params=query, timeout=TIMEOUT_S
                )
                if answer.ok:
                    return answer.json() if answer.content or method == "GET" else None
            except requests.exceptions.SSLError:
                failure = GitHubError(0, _UNTRUSTED)
            except requests.RequestException as error:
                failure = GitHubError(0, f"GitHub gave no usable answer ({type(error).__name__})")
            else:
                failure = GitHubError(answer.status_code, _message(answer))
                if answer.status_code < 500:
                    wait_s = _rate_limit_wait_s(answer, failure.message)
            if wait_s is None or wait_s > MAX_WAIT_S or attempt == ATTEMPTS - 1:
                break
            sleep(wait_s)
        raise failure


def _message(answer: requests.Response) -> str:
    try:
        return " ".join(str(answer.json()["message"]).split())
    except (ValueError, LookupError, TypeError):
        return answer.reason


def _rate_limit_wait_s(answer: requests.Response, message: str) -> float | None:
    """Returns how long to wait before trying again. None unless the request was refused for its
    rate, and so is safe to repeat."""
    headers = answer.headers
    if answer.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if (
        headers.get("x-ratelimit-remaining") == "0"
        and headers.get("x-ratelimit-reset", "").isdecimal()
    ):
        return max(0, int(headers["x-ratelimit-reset"]) - time()) + 1
    return DEFAULT_WAIT_S if answer.status_code == 429 or "rate limit" in message.lower() else None
