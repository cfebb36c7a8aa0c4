"""The base of the targets that call a model's API: all that does not depend on which API it is."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import SplitResult, urlsplit

import msgspec
from msgspec import structs

from gate.model.errors import Crash, GateError, Halt, Outage
from gate.model.messages import Message, TextContent
from gate.model.options import AtLeastOne
from gate.model.providers import issuer_of, provider_at
from gate.model.replies import Reply, Request
from gate.model.reply_json import decode_reply
from gate.model.secrets import secrets_in
from gate.model.target import Connection, Target
from gate.model.text import quote
from gate.targets.api_errors import (
    BLOCKED,
    UNBILLED,
    ApiError,
    ErrorKind,
    FailedReply,
    common_kind,
    describe,
    error_object,
    passing_fault,
    rate_limits,
)
from gate.targets.processes import variables_in, with_variables
from gate.targets.tools import Tool, open_toolbox

if TYPE_CHECKING:
    from gate.targets.network import SdkClient

# Stands in for a reply that had no text, since servers refuse an empty message.
NO_REPLY = "(no reply)"
_JWT = re.compile(r"eyJ[\w-]*\.[\w-]+\.[\w-]*")


class ChatModel(Target, kw_only=True):
    """A model behind an API. A subclass sets the class variables and a default for `api_key_env`,
    and writes `path`, `key_headers`, `encode`, `decode` and, for its own codes, `classify_error`.
    """

    reports_cost: ClassVar[bool] = False
    is_application: ClassVar[bool] = False
    is_remote: ClassVar[bool] = True
    # The class of the client that makes the calls, such as "openai.AsyncOpenAI".
    sdk_client: ClassVar[str]
    default_base_url: ClassVar[str]
    base_url_env: ClassVar[str]

    model: str
    """The model's name, as its API spells it."""
    base_url: str | None = None
    """The API's address, without an ending such as `/chat/completions` or `/v1/messages`. By
    default the provider's own, unless its variable, `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, is
    set."""
    api_key_env: str = "none"
    """The name of the environment variable that holds the API key, or `none` for a server that
    needs no key."""
    headers: dict[str, str] = {}
    """Further headers of each request, like `{anthropic-workspace-id: "{{ env.WORKSPACE }}"}`."""
    params: dict[str, Any] = {}
    """Further fields of each request, sent as given, like `{temperature: 0.7}`."""
    tools: tuple[Tool, ...] = ()
    """The tools that the model may call, and what answers them, or a file of them."""
    max_steps: AtLeastOne = 8
    """The most replies that the model may give in one turn while it calls tools. If it has not
    finished by then, the trial fails."""

    @property
    def path(self) -> str:
        """What follows the base URL, such as "chat/completions"."""
        raise NotImplementedError

    @property
    def fixed_params(self) -> Mapping[str, tuple[Any, ...]]:
        """The fields that `params` may not change, each with the values that change nothing."""
        return {}

    def needed_at(self, url: SplitResult) -> dict[str, Any]:
        """Returns the fields that requests need only at this address."""
        return {}

    def key_headers(self, key: str, url: SplitResult) -> dict[str, str]:
        """Returns the headers that carry the key, which is empty for a server that needs none."""
        raise NotImplementedError

    def encode(self, messages: list[Message]) -> dict[str, Any]:
        """Returns the request's body, with the model and the tools. `params` are laid over it."""
        raise NotImplementedError

    def decode(self, body: Any) -> Reply:
        """Returns the reply in a parsed body. It may trust the shape: a body that lacks it is
        retried. Raises FailedReply for an error that came as a success."""
        raise NotImplementedError

    def classify_error(self, error: ApiError) -> ErrorKind:
        """Returns what the error means, by the statuses and words that APIs have in common."""
        sent = self.encode([]) | self.params
        return common_kind(error, sent.keys() - {"model", "messages", "input"})

    def is_token(self, key: str) -> bool:
        """Whether it is a token from a login, such as Entra's, as opposed to an API key."""
        named = self.api_key_env.endswith(("_AD_TOKEN", "_ENTRA_TOKEN", "ANTHROPIC_AUTH_TOKEN"))
        return named or bool(_JWT.fullmatch(key))

    def __post_init__(self) -> None:
        for name, harmless in self.fixed_params.items():
            if name in self.params and self.params[name] not in harmless:
                raise ValueError(f"`params.{name}` is set by the gate itself. Remove it")
        if any("{{" in text for text in with_variables(self.headers, {}).values()):
            raise ValueError("`headers` can take only variables. Write them like `{{ env.NAME }}`")
        if not self.api_key_env.replace("_", "").isalnum():
            raise ValueError("`api_key_env` is no variable's name. Give the name, never the key")

    @property
    def label(self) -> str:
        return self.model

    @property
    def self_contained(self) -> bool:
        return not any(tool.entry for tool in self.tools)

    def tool_names(self) -> list[str] | None:
        return None if "tools" in self.params else [tool.name for tool in self.tools]

    def address(self, env: Mapping[str, str]) -> str:
        return (self.base_url or env.get(self.base_url_env) or self.default_base_url).strip()

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        headers = with_variables(self.headers, env)
        written = secrets_in(
            {"base_url": self.address(env), "params": self.params, "headers": headers}
        )
        return [env.get(self.api_key_env, ""), *written]

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        wanted = self.api_key_env != "none"
        names = [*([self.api_key_env] if wanted else []), *variables_in(self.headers)]
        return next((name for name in names if not env.get(name, "").strip()), None)

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        client = _Client(
            self, self._checked_url(env), self._checked_key(env), self._checked_headers(env)
        )
        try:
            async with open_toolbox(self.tools, self.timeout_s, env) as answer_tool:
                answering = answer_tool if self.tools else None
                yield Connection(client.ask, answering, self.max_steps, client.ready)
        finally:
            await client.close()

    def _checked_url(self, env: Mapping[str, str]) -> SplitResult:
        """Returns the whole address that requests go to."""
        try:
            url = urlsplit(self.address(env))
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or " " in url.geturl() or not url.geturl().isprintable():
            raise GateError("base_url", "is not a web address", "Write it like `https://host/v1`")
        # Users also paste the whole address as the base.
        prefix = url.path.rstrip("/").removesuffix(f"/{self.path}")
        prefix = prefix.removesuffix("/v1") if self.path.startswith("v1/") else prefix
        return url._replace(path=f"{prefix}/{self.path}", fragment="")

    def _checked_headers(self, env: Mapping[str, str]) -> dict[str, str]:
        if name := next((name for name in variables_in(self.headers) if not env.get(name)), None):
            raise GateError(name, "is not set", "The target's `headers` need it")
        headers = {name: text.strip() for name, text in with_variables(self.headers, env).items()}
        for name, text in headers.items():
            if not (
                re.fullmatch(r"[\w-]+", name) and (name + text).isascii() and text.isprintable()
            ):
                cause = f"{quote(name)} has characters that no header has"
                raise GateError("headers", cause, "Use plain ASCII, on one line")
        return headers

    def _checked_key(self, env: Mapping[str, str]) -> str:
        [usual_env] = (f.default for f in structs.fields(self) if f.name == "api_key_env")
        # A server of one's own may need no key, so there the server gets to say.
        needs_key = self.address(env) == self.default_base_url or self.api_key_env != usual_env
        if needs_key and self.missing_key(env) == self.api_key_env:
            remedy = "Set it to your API key, or set `base_url` to a server that needs none"
            raise GateError(self.api_key_env, "is not set", remedy)
        key = env.get(self.api_key_env, "").strip()
        if not (key.isascii() and key.isprintable()):
            cause = "has characters that no key has"
            raise GateError(self.api_key_env, cause, "Paste the key again")
        issuer, host = issuer_of(key), provider_at(urlsplit(self.address(env)).hostname or "")
        if issuer and host and issuer != host:
            cause = f"holds a key of {issuer.name}'s, which is not sent to {host.name}"
            remedy = f"Put a key for {host.name} in it, or name another variable in `api_key_env`"
            raise GateError(self.api_key_env, cause, remedy)
        return key


class _Client:
    """Asks a model through its SDK, which is loaded only once a call is to be made."""

    def __init__(
        self, target: ChatModel, url: SplitResult, key: str, headers: dict[str, str]
    ) -> None:
        self._target, self._url, self._key, self._headers = target, url, key, headers
        self._sdk: SdkClient | None = None
        self._has_answered = self._has_tried = False
        self._trying = asyncio.Lock()

    async def close(self) -> None:
        if self._sdk:
            await self._sdk.close()

    async def ready(self) -> None:
        if self._sdk is None:
            from gate.targets.network import SdkClient

            headers = self._target.key_headers(self._key, self._url) | self._headers
            self._sdk = SdkClient(self._target.sdk_client, self._url.geturl(), headers)

    async def ask(self, request: Request) -> Reply:
        target = self._target
        assert self._sdk
        messages = [_never_empty(message) for message in request.messages]
        status, headers, body, latency_s = await self._sdk.post(self._body(messages))
        if status in (400, 422) and not self._has_answered:
            await self._try_settings(ApiError("", status, headers, error_object(body)))
        if status >= 300:
            return self._failure(status, headers, error_object(body))
        try:
            reply = target.decode(decode_reply(body))
        except FailedReply as failed:
            return self._failure(failed.status, {}, failed.details)
        except (ValueError, LookupError, TypeError, AttributeError):
            details = error_object(body)
            if isinstance(code := details.get("code"), int) and code >= 400:
                return self._failure(code, {}, details)
            raise Outage(f"the server sent no reply: {describe(200, details)}") from None
        self._has_answered = True
        return structs.replace(reply, latency_s=latency_s, rate_limits=rate_limits(headers))

    def _body(self, messages: list[Message]) -> bytes:
        body = self._target.encode(messages) | self._target.needed_at(self._url)
        return msgspec.json.encode(body | self._target.params)

    async def _try_settings(self, error: ApiError) -> None:
        """Finds out by a plain request whether the settings work, where an error only mentions one.
        It may be quoting the case."""
        assert self._sdk
        is_sure = error.details.get("param")
        if is_sure or self._target.classify_error(error) not in ("bad_params", "bad_model"):
            return
        async with self._trying:
            if not (self._has_tried or self._has_answered):
                answer = await self._sdk.post(self._body([Message.of("user", "Say OK.")]))
                self._has_tried = True
                self._has_answered |= answer.status < 300

    def _failure(self, status: int, headers: Mapping[str, str], details: dict[str, Any]) -> Reply:
        """Returns the reply that an error stands for. Raises what the error means, unless it is the
        provider's way of giving a reply."""
        error = ApiError(self._url.hostname or "", status, headers, details)
        target, cause = self._target, error.cause
        match target.classify_error(error):
            case "refusal":
                return BLOCKED
            case "malformed":
                return structs.replace(UNBILLED, malformed=cause)
            case "transient":
                outage = passing_fault(status, headers, cause) or Outage(cause)
                outage.wait_s, outage.rate_limits = error.wait_s, rate_limits(headers)
                raise outage
            case "minute_quota":
                raise Outage(cause, wait_s=error.wait_s or 60.0, throttled=True)
            case "bad_model" | "bad_params" if self._has_answered and status in (400, 422):
                # These very settings have just worked, so the other cases can go on.
                raise Outage(cause, retry=False)
            case "quota":
                raise Halt(f"the account's quota or credit is used up ({cause})")
            case "bad_key":
                state = "refused the key" if self._key else "needs a key, and it is not set"
                cause = f"the server {state} ({cause})"
                raise GateError(target.api_key_env, cause, "Set it to a valid key")
            case "bad_model":
                cause = f"the server does not know it ({cause})"
                remedy = f"Check `model`, and that `base_url` ends where `/{target.path}` begins"
                raise GateError(f"model {quote(target.model)}", cause, remedy)
            case "bad_params":
                cause = f"the server refuses these settings ({cause})"
                raise GateError("params", cause, "Change or remove them")
            case "bad_request":
                raise Crash(cause)


def _never_empty(message: Message) -> Message:
    if message.role != "assistant" or any(
        not isinstance(part, TextContent) or part.text.strip() for part in message.content
    ):
        return message
    return Message.of("assistant", NO_REPLY, message.original)
