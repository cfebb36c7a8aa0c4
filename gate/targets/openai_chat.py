"""The `openai` target: any server that speaks OpenAI's chat completions."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import unquote, urlsplit

import msgspec

from gate.model.errors import Crash, GateError, Halt, Outage
from gate.model.messages import as_dicts
from gate.model.options import AtLeastOne
from gate.model.replies import Reply, Request
from gate.model.target import Connection, Target
from gate.model.text import quote
from gate.targets.replies import reply_with
from gate.targets.statuses import describe, error_object, passing_fault, retry_after_s
from gate.targets.tools import Tool, open_toolbox

if TYPE_CHECKING:
    from gate.targets.openai_wire import Wire

DEFAULT_BASE_URL = "https://api.openai.com/v1"
DEFAULT_KEY_ENV = "OPENAI_API_KEY"
DASHSCOPE_WINDOW_S = 60.0
_BILLING_CODES = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "Arrearage",
}
_MODERATION_CODES = {"content_filter", "content_policy_violation", "data_inspection_failed"}
_SETTINGS_CODES = {
    "unsupported_parameter",
    "unsupported_value",
    "unknown_parameter",
    "model_not_found",
}
_OWN_FIELDS = ("model", "messages", "stream", "n")


class OpenAI(Target, kw_only=True):
    """A model behind an OpenAI-compatible API. `params` are sent as given, and nothing else is."""

    digest_name = "OpenAI"
    reports_cost: ClassVar[bool] = False

    model: str
    base_url: str | None = None
    api_key_env: str = DEFAULT_KEY_ENV
    params: dict[str, Any] = {}
    tools: tuple[Tool, ...] = ()
    max_steps: AtLeastOne = 8

    def __post_init__(self) -> None:
        for name in _OWN_FIELDS:
            if name in self.params and (name, self.params[name]) not in (
                ("n", 1),
                ("stream", False),
            ):
                raise ValueError(f"`params.{name}` is set by the gate itself. Remove it")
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
        return (self.base_url or env.get("OPENAI_BASE_URL") or DEFAULT_BASE_URL).strip()

    def secrets(self, env: Mapping[str, str]) -> list[str]:
        password = (
            self.address(env).partition("@")[0].split(":", 2)[2:]
            if "@" in self.address(env)
            else []
        )
        return [env.get(self.api_key_env, ""), *password, *map(unquote, password)]

    def missing_key(self, env: Mapping[str, str]) -> str | None:
        wanted = self.api_key_env != "none"
        return self.api_key_env if wanted and not env.get(self.api_key_env, "").strip() else None

    @asynccontextmanager
    async def connect(self, env: Mapping[str, str]) -> AsyncIterator[Connection]:
        chat = _Chat(self, env)
        try:
            async with open_toolbox(self.tools, self.timeout_s, env) as answer_tool:
                yield Connection(chat.ask, answer_tool if self.tools else None, self.max_steps)
        finally:
            await chat.close()


class _Chat:
    def __init__(self, target: OpenAI, env: Mapping[str, str]) -> None:
        self._target = target
        self._key = env.get(target.api_key_env, "").strip()
        self._wire: Wire | None = None
        try:
            self._url = urlsplit(target.address(env))
            usable = (
                self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0
            )
        except ValueError:
            usable = False
        if not usable or " " in self._url.geturl() or not self._url.geturl().isprintable():
            raise GateError("base_url", "is not a web address", "Write it like `https://host/v1`")
        # A server of one's own may need no key, so there the server gets to say.
        needs_key = target.address(env) == DEFAULT_BASE_URL or target.api_key_env != DEFAULT_KEY_ENV
        if needs_key and target.missing_key(env):
            remedy = "Set it to your API key, or set `base_url` to a server that needs none"
            raise GateError(target.api_key_env, "is not set", remedy)
        if not (self._key.isascii() and self._key.isprintable()):
            raise GateError(
                target.api_key_env, "has characters that no key has", "Paste the key again"
            )
        tools = {"tools": [tool.declaration for tool in target.tools]} if target.tools else {}
        self._settings = {"model": target.model, **tools, **target.params}

    async def close(self) -> None:
        if self._wire:
            await self._wire.close()

    async def ask(self, request: Request) -> Reply:
        if self._wire is None:
            # The SDK takes a second to import, which a fully cached or resumed run need not pay.
            from gate.targets import openai_wire

            self._wire = openai_wire.Wire(self._url, self._key)
        content = msgspec.json.encode({**self._settings, "messages": as_dicts(request.messages)})
        status, headers, body = await self._wire.post(content)
        if status >= 300:
            return self._failure(status, headers, error_object(body))
        return self._reply(body)

    def _reply(self, body: bytes) -> Reply:
        try:
            completion = msgspec.json.decode(body)
            choice = completion["choices"][0]
            finish_reason = choice.get("finish_reason")
            message = choice.get("message") or ({} if finish_reason == "content_filter" else None)
            details = {**completion, **message, "finish_reason": finish_reason}  # type: ignore[dict-item]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            error = error_object(body)
            if isinstance(code := error.get("code"), int) and code >= 400:
                return self._failure(code, {}, error)
            raise Outage(f"the server sent no reply: {describe(200, error)}") from None
        if failure := choice.get("error") or completion.get("error") or finish_reason == "error":
            raise Outage(f"the server failed in the middle of its reply: {failure}")
        if details.get("function_call") and not details.get("tool_calls"):
            details["tool_calls"] = [details["function_call"]]
        return reply_with(details.get("content") or details.get("refusal"), details)

    def _failure(self, status: int, headers: Mapping[str, str], error: dict[str, Any]) -> Reply:
        """Raises what the error means, unless it is the provider's way of refusing the prompt."""
        target, cause = self._target, describe(status, error)
        codes = {str(error.get("code")), str(error.get("type"))}
        words = cause.lower()
        if codes & _MODERATION_CODES or (
            status == 403 and ("moderat" in words or "flagged" in words)
        ):
            return Reply(finish_reason="content_filter", refused=True)
        if status == 429 and "insufficient_quota" in codes and self._is_dashscope(words):
            raise Outage(cause, wait_s=retry_after_s(headers) or DASHSCOPE_WINDOW_S, throttled=True)
        if status == 402 or codes & _BILLING_CODES:
            raise Halt(f"the account's quota or credit is used up ({cause})")
        if outage := passing_fault(status, headers, cause):
            raise outage
        if status in (401, 403) or "api key" in words:
            state = "refused the key" if self._key else "needs a key, and it is not set"
            raise GateError(
                target.api_key_env, f"the server {state} ({cause})", "Set it to a valid key"
            )
        if status in (404, 405) or status < 400 or ("model" in words and _names_unknown(words)):
            remedy = "Check `model`, and that `base_url` ends where `/chat/completions` begins"
            raise GateError(
                f"model {quote(target.model)}", f"the server does not know it ({cause})", remedy
            )
        too_long = "context" in words or "context_length_exceeded" in codes
        named = [
            name
            for name in self._settings
            if name != "model" and name in f"{cause} {error.get('param')}"
        ]
        if codes & _SETTINGS_CODES or "enable_thinking" in words or (named and not too_long):
            raise GateError(
                "params", f"the server refuses these settings ({cause})", "Change or remove them"
            )
        raise Crash(cause)

    def _is_dashscope(self, message: str) -> bool:
        """There the code of a billing stop also stands for the limit on tokens a minute."""
        signs = ("aliyun", "alibabacloud", "allocated quota")
        return any(sign in f"{self._url.hostname} {message}" for sign in signs)


def _names_unknown(message: str) -> bool:
    return any(
        sign in message for sign in ("not found", "not exist", "invalid model", "not a valid model")
    )
