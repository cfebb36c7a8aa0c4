"""The `http` target: any service, through a templated request and a path into its answer."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any, Literal
from urllib.parse import quote as percent_encoded

import aiohttp
import msgspec
from msgspec import structs
from yarl import URL

from gate.model.errors import Crash, GateError, Outage
from gate.model.messages import as_dicts
from gate.model.replies import Reply, Request
from gate.model.reply_json import decode_reply
from gate.model.secrets import secrets_in
from gate.model.target import Connection, Target
from gate.model.templates import TemplateFault, compile_template
from gate.model.text import as_text, quote
from gate.targets import streams
from gate.targets.answer_paths import at_path, found_at
from gate.targets.certificates import authorities_file
from gate.targets.replies import read_body, reply_with
from gate.targets.sessions import Sessions
from gate.targets.statuses import describe, error_object, passing_fault
from gate.targets.timing import TimedResponse, latency_of
from gate.targets.wire import trusted_certificates

_ENV_NAME = re.compile(r"\benv\.([A-Za-z_]\w*)")
_WHOLE_VALUE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_SESSION = re.compile(r"\{\{[^{}]*\bsession_id\b")
_SIZES = ("full", "short")
_template = cache(compile_template)


class Http(Target, kw_only=True):
    """A web service. `url`, `headers` and the texts in `body` are templates over `input`,
    `messages`, `session_id`, the case's variables and `env`."""

    digest_name = "Http"
    exists_once = True

    url: str
    """The address to call, like `https://shop.example/chat?q={{ input }}`."""
    method: Literal["POST", "GET", "PUT"] = "POST"
    """The HTTP method of each request."""
    headers: dict[str, str] = {}
    """The request's headers, like `{Authorization: "Bearer {{ env.TOKEN }}"}`."""
    body: Any = None
    """The request's body, written as YAML and sent as JSON. By default `{input: "{{ input }}"}`, or
    none with `GET`."""
    reply: str | None = None
    """The path to the reply's text in the JSON that comes back, like `data.0.text`. By default the
    whole body is the reply."""
    tool_calls: str | None = None
    """The path to the list of tool calls in that JSON. Unless it is a stream, this needs `reply`
    too."""
    usage: str | None = None
    """The path to the token counts in that JSON. Unless it is a stream, this needs `reply` too."""
    stream: Literal["sse"] | None = None
    """`sse` reads the answer as server-sent events. Paths then lead into each event, and the pieces
    of the reply are joined."""
    context: str = "full"  # type: ignore[assignment]
    """The path to the retrieved passages in the JSON that comes back, for the checks `retrieved`
    and `faithful`. Or `full` or `short`, as on every target."""

    def __post_init__(self) -> None:
        if (size := self.context.strip().lower()) in _SIZES:
            structs.force_setattr(self, "context", size)
        if self._context_path and not (self.reply or self.stream):
            raise ValueError("`context` is a path, so `reply` has to be one too")
        if isinstance(self.body, str) and not _WHOLE_VALUE.fullmatch(self.body):
            raise ValueError('`body` is text. Write it as YAML, like `{question: "{{ input }}"}`')

    @property
    def label(self) -> str:
        return self.url.partition("?")[0].rpartition("@")[2]

    @property
    def unread_paths(self) -> list[str]:
        is_text = self.reply is None and not self.stream
        return [name for name in ("tool_calls", "usage") if is_text and getattr(self, name)]

    @property
    def _context_path(self) -> str | None:
        return None if self.context in _SIZES else self.context

    def _env_names(self, *parts: Any) -> list[str]:
        return _ENV_NAME.findall(as_text(parts or [self.url, self.headers, self.body]))

    def address(self, env: Mapping[str, str]) -> str:
        return " ".join(env.get(name, "") for name in self._env_names(self.url))

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        written = secrets_in({"url": self.url, "headers": self.headers, "body": self.body})
        return [*(env.get(name, "") for name in self._env_names()), *written]

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        return next((name for name in self._env_names() if not env.get(name)), None)

    def preflight(self, requests: list[Request], env: Mapping[str, str]) -> None:
        for request in requests if not self.missing_key(env) else ():
            try:
                self._compose(request, env, "session")
            except Crash as error:
                raise GateError(
                    f"case {quote(request.case)}", str(error), "Change the case or the target"
                ) from None

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        if name := self.missing_key(env):
            raise GateError(name, "is not set", "The target's request needs it")

        async def send(request: Request, session_id: str) -> Reply:
            url, headers, data = self._compose(request, env, session_id)
            try:
                # A redirect would take the headers, and any key in them, to another host.
                async with session.request(
                    self.method, url, headers=headers, data=data, allow_redirects=False
                ) as answer:
                    # A stream that was not announced must not be graded raw either.
                    as_lines = answer.content_type in streams.JSON_LINES
                    is_stream = self.stream or as_lines or answer.content_type == streams.SSE
                    chunks = answer.content.iter_any()
                    body = await read_body(streams.until_done(chunks) if is_stream else chunks)
            except aiohttp.ClientError as error:
                raise Outage(f"cannot reach {url.host}: {error}") from None
            self._check_status(answer.status, answer.headers, body)
            latency_s = latency_of(answer)
            if is_stream:
                reply = self._read_stream(streams.read_events(body, as_lines))
            else:
                reply = self._read(body, answer.charset)
            return structs.replace(reply, latency_s=latency_s)

        trusted = trusted_certificates() if authorities_file() else True
        connector, timeout = aiohttp.TCPConnector(limit=0, ssl=trusted), aiohttp.ClientTimeout()
        # No cookies, so that no trial remembers another.
        async with aiohttp.ClientSession(
            connector=connector,
            timeout=timeout,
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=True,
            response_class=TimedResponse,
        ) as session:
            remembers = _SESSION.search(as_text([self.url, self.headers, self.body]))
            yield Connection(Sessions(send).ask if remembers else partial(send, session_id=""))

    def _compose(
        self, request: Request, env: Mapping[str, str], session_id: str
    ) -> tuple[URL, dict[str, str], bytes | None]:
        messages = as_dicts(request.messages)
        given = {"input": messages[-1]["content"], "messages": messages}
        given |= {"session_id": session_id, **request.vars}
        settings = {"env": {name: env[name].strip() for name in self._env_names()}}
        values = given | settings
        default_body = None if self.method == "GET" else {"input": "{{ input }}"}
        try:
            url = URL(_template(self.url)(_for_url(given) | settings), encoded=True)
            headers = {name: _template(value)(values) for name, value in self.headers.items()}
            body = _filled(default_body if self.body is None else self.body, values)
        except (TemplateFault, ValueError) as fault:
            raise Crash(f"the request cannot be made: {fault}") from None
        if url.scheme not in ("http", "https") or not url.host:
            raise Crash("`url` is not a web address")
        if broken := [name for name, value in headers.items() if not (name + value).isprintable()]:
            raise Crash(
                f"the header {quote(broken[0])} would hold a line break or control character"
            )
        if self.stream and not any(name.lower() == "accept" for name in headers):
            headers["Accept"] = streams.SSE
        if body is None:
            return url, headers, None
        if not any(name.lower() == "content-type" for name in headers):
            headers["Content-Type"] = "application/json"
        return url, headers, msgspec.json.encode(body)

    def _check_status(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        if status < 300:
            return
        cause = describe(status, error_object(body))
        # From one's own service a 500 is an uncaught exception; 502 to 504 come from a proxy.
        if status != 500 and (outage := passing_fault(status, headers, cause)):
            raise outage
        if status < 400 or status in (401, 405):
            raise GateError(
                self.label, f"refuses the request ({cause})", "Check `url`, `method` and `headers`"
            )
        raise Crash(cause)

    def _read(self, body: bytes, charset: str | None) -> Reply:
        if self.reply is None:
            return Reply(_decoded(body, charset or "utf-8"))
        try:
            answer = decode_reply(body)
            text = at_path(answer, self.reply)
        except (ValueError, LookupError):
            raise Crash(
                f"its answer has no {quote(self.reply)}: {body.decode(errors='replace')}"
            ) from None
        details = {
            "tool_calls": self.tool_calls and found_at(answer, self.tool_calls),
            "usage": self.usage and found_at(answer, self.usage),
            "context": self._context_path and (found_at(answer, self._context_path) or []),
        }
        return reply_with(text, details)

    def _read_stream(self, events: list[streams.Event]) -> Reply:
        calls = streams.items_at(events, self.tool_calls) if self.tool_calls else []
        usage = streams.values_at(events, self.usage) if self.usage else []
        details = {
            "tool_calls": streams.whole_calls(calls),
            "usage": {k: v for each in usage if isinstance(each, dict) for k, v in each.items()},
            "context": self._context_path and streams.items_at(events, self._context_path),
        }
        return reply_with(streams.joined_reply(events, self.reply), details)


def _decoded(body: bytes, charset: str) -> str:
    try:
        # Some character sets, such as UTF-7, can spell half a surrogate pair.
        return body.decode(charset, errors="replace").encode(errors="replace").decode()
    except (LookupError, ValueError):
        return body.decode(errors="replace")


def _for_url(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _for_url(item) for key, item in value.items()}
    text = percent_encoded(as_text(value), safe="")
    return text if text.strip(".") else text.replace(".", "%2E")


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Templates are filled in inside the parsed body, so that a value can never become syntax."""
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _WHOLE_VALUE.fullmatch(template)
    return values[whole[1]] if whole and whole[1] in values else _template(template)(values)
