"""The `openai` target: any server that speaks OpenAI's chat completions."""

from typing import TYPE_CHECKING, Any

from gate.model.errors import Outage
from gate.model.messages import Message, as_dicts
from gate.model.replies import Reply
from gate.targets.chat_model import ApiError, ChatModel, ErrorKind
from gate.targets.replies import reply_with
from gate.targets.tools import Tool

if TYPE_CHECKING:
    from gate.targets.wire import Wire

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


class OpenAI(ChatModel, kw_only=True):
    """A model behind an OpenAI-compatible API. `params` are sent as given, and nothing else is."""

    digest_name = "OpenAI"
    default_base_url = "https://api.openai.com/v1"
    base_url_env = "OPENAI_BASE_URL"
    path = "chat/completions"
    fixed_params = {"model": (), "messages": (), "stream": (False,), "n": (1,)}

    api_key_env: str = "OPENAI_API_KEY"

    def headers(self, key: str, wire: "Wire") -> dict[str, str]:
        import openai  # slow to load, and the wire has done so by now

        sdk = openai.AsyncOpenAI(api_key=key or "none", base_url=wire.url, http_client=wire.http)
        azure = "api-version" in wire.url.params or wire.url.host.endswith(".azure.com")
        signature = {} if not key else {"api-key": key} if azure else sdk.auth_headers
        # The SDK's facts about this machine are nobody's business, and each costs time.
        return {
            name: value
            for name, value in sdk.default_headers.items()
            if isinstance(value, str) and not name.startswith(("X-Stainless", "Authoriz"))
        } | signature

    def encode(self, messages: list[Message]) -> dict[str, Any]:
        tools = {"tools": [_declared(tool) for tool in self.tools]} if self.tools else {}
        return {"model": self.model, **tools, "messages": as_dicts(messages)}

    def decode(self, body: Any) -> Reply:
        choice = body["choices"][0]
        finish_reason = choice.get("finish_reason")
        message: Any = choice.get("message") or ({} if finish_reason == "content_filter" else None)
        details = {**body, **message, "finish_reason": finish_reason}
        if failure := choice.get("error") or body.get("error") or finish_reason == "error":
            raise Outage(f"the server failed in the middle of its reply: {failure}")
        if details.get("function_call") and not details.get("tool_calls"):
            details["tool_calls"] = [details["function_call"]]
        return reply_with(details.get("content") or details.get("refusal"), details)

    def classify_error(self, error: ApiError) -> ErrorKind:
        status, codes = error.status, error.codes
        if codes & _MODERATION_CODES or (status == 403 and error.says("moderat", "flagged")):
            return "refusal"
        if status == 429 and "insufficient_quota" in codes and _is_dashscope(error):
            return "minute_quota"
        if codes & _BILLING_CODES:
            return "quota"
        kind = super().classify_error(error)
        if kind == "bad_request" and (codes & _SETTINGS_CODES or error.says("enable_thinking")):
            return "bad_params"
        return kind


def _declared(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


def _is_dashscope(error: ApiError) -> bool:
    """There the code of a billing stop also stands for the limit on tokens a minute."""
    signs = ("aliyun", "alibabacloud", "allocated quota")
    return error.says(*signs) or any(sign in error.host for sign in signs)
