"""The `http` target: any service, through a templated request and a path into its answer."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cache
from time import monotonic
from typing import Any, Literal
from urllib.parse import quote as percent_encoded
from uuid import uuid4

import httpx2
import msgspec
from msgspec import structs

from gate.model.errors import Crash, GateError
from gate.model.messages import as_dicts
from gate.model.release import VERSION
from gate.model.replies import Reply, Request
from gate.model.reply_json import decode_reply
from gate.model.secrets import secrets_in
from gate.model.target import Connection, Target
from gate.model.templates import TemplateFault, compile_template
from gate.model.text import as_text, quote
from gate.targets import streams
from gate.targets.api_errors import describe, error_object, passing_fault
from gate.targets.network import trusted_authorities, unreachable
from gate.targets.replies import read_body, reply_with
from gate.targets.sessions import Session, Sessions
from gate.targets.streams import at_path, found_at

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
    is_remote = True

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
    """The path to the list of tool calls in that JSON."""
    usage: str | None = None
    """The path to the token counts in that JSON."""
    session: str | None = None
    """The path in that JSON to an id that the service issues for the conversation, like
    `thread.id`. `session_id` is then empty in the first turn, and that id afterwards."""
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
        if self.session and not self._remembers:
            raise ValueError("`session` is never sent back. Put `{{ session_id }}` in the request")
        if isinstance(self.body, str) and not _WHOLE_VALUE.fullmatch(self.body):
            raise ValueError('`body` is text. Write it as YAML, like `{question: "{{ input }}"}`')

    @property
    def label(self) -> str:
        return self.url.partition("?")[0].rpartition("@")[2]

    @property
    def _remembers(self) -> bool:
        return bool(_SESSION.search(as_text([self.url, self.headers, self.body])))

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

        async def send(request: Request, session_id: Any) -> tuple[Reply, Any]:
            url, headers, data = self._compose(request, env, session_id)
            # Made without the client, so that it has no cookies: no trial may remember another.
            sent = httpx2.Request(self.method, url, headers=headers, content=data)
            return await self._exchange(client, sent)

        async def start() -> Session:
            session_id: Any = "" if self.session else str(uuid4())

            async def ask(request: Request) -> Reply:
                nonlocal session_id
                if request.starts and session_id == "":
                    raise Crash(f"its answer has no {quote(self.session or '')} to go on with")
                reply, issued = await send(request, session_id)
                session_id = session_id if issued in (None, "") else issued
                return reply

            return Session(ask)

        async def ask(request: Request) -> Reply:
            # A case may name a session of its own.
            if self._remembers and "session_id" not in request.vars:
                return await sessions.ask(request)
            return (await send(request, ""))[0]

        sessions = Sessions(start)
        # It follows no redirect, which would take the headers and any key in them to another host.
        limits = httpx2.Limits(max_connections=None)
        verify = trusted_authorities()
        async with httpx2.AsyncClient(verify=verify, timeout=None, limits=limits) as client:
            yield Connection(ask, end=sessions.end)

    async def _exchange(
        self, client: httpx2.AsyncClient, request: httpx2.Request
    ) -> tuple[Reply, Any]:
        """Returns the reply, and the session's id if the service issued one."""
        started = monotonic()
        try:
            async with aclosing(await client.send(request, stream=True)) as answer:
                kind = answer.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                # A stream that was not announced must not be graded raw either.
                is_stream = self.stream or kind in (*streams.JSON_LINES, streams.SSE)
                chunks = answer.aiter_bytes()
                body = await read_body(streams.until_done(chunks) if is_stream else chunks)
        except httpx2.HTTPError as error:
            raise unreachable(request.url, error) from None
        latency_s = monotonic() - started
        self._check_status(answer.status_code, answer.headers, body)
        issued = None
        if is_stream:
            reply = self._read_stream(
                events := streams.read_events(body, kind in streams.JSON_LINES)
            )
            issued = [None, *streams.values_at(events, self.session)][-1] if self.session else None
        else:
            reply = self._read(body, answer.charset_encoding)
            with suppress(ValueError):
                issued = found_at(decode_reply(body), self.session) if self.session else None
        return structs.replace(reply, latency_s=latency_s), issued

    def _compose(
        self, request: Request, env: Mapping[str, str], session_id: Any
    ) -> tuple[httpx2.URL, httpx2.Headers, bytes | None]:
        messages = as_dicts(request.messages)
        given = {"input": messages[-1]["content"], "messages": messages}
        given |= {"session_id": session_id, **request.vars}
        settings = {"env": {name: env[name].strip() for name in self._env_names()}}
        values = given | settings
        default_body = None if self.method == "GET" else {"input": "{{ input }}"}
        try:
            url = httpx2.URL(_template(self.url)(_for_url(given) | settings))
            headers = {name: _template(value)(values) for name, value in self.headers.items()}
            body = _filled(default_body if self.body is None else self.body, values)
        except (TemplateFault, ValueError, httpx2.InvalidURL) as fault:
            raise Crash(f"the request cannot be made: {fault}") from None
        if url.scheme not in ("http", "https") or not url.host:
            raise Crash("`url` is not a web address")
        if broken := [name for name, value in headers.items() if not (name + value).isprintable()]:
            raise Crash(
                f"the header {quote(broken[0])} would hold a line break or control character"
            )
        sent = httpx2.Headers(headers, encoding="utf-8")
        sent.setdefault("Accept", streams.SSE if self.stream else "*/*")
        sent.setdefault("User-Agent", f"gate/{VERSION}")
        if body is None:
            return url, sent, None
        sent.setdefault("Content-Type", "application/json")
        return url, sent, msgspec.json.encode(body)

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
        if self.reply is None and not (self.tool_calls or self.usage):
            return Reply(_decoded(body, charset or "utf-8"))
        try:
            answer = decode_reply(body)
            text = at_path(answer, self.reply) if self.reply else body.decode(errors="replace")
        except (ValueError, LookupError):
            lacking = quote(self.reply) if self.reply else "JSON"
            raise Crash(f"its answer has no {lacking}: {body.decode(errors='replace')}") from None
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
        return reply_with(streams.joined_reply(events, self.reply, bool(calls)), details)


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
