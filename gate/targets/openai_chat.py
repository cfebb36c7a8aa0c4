"""The `openai` target: any server that speaks one of OpenAI's two APIs."""

import logging
from collections.abc import Mapping
from datetime import date
from typing import Any, Literal
from urllib.parse import SplitResult

from gate.model.messages import Message
from gate.model.replies import Reply
from gate.model.target import Target
from gate.targets import openai_completions, openai_responses
from gate.targets.api_errors import MODERATION_CODES, ApiError, ErrorKind
from gate.targets.chat_model import ChatModel
from gate.targets.network import trusted_authorities

_BILLING_CODES = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_not_active",
    "billing_hard_limit_reached",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "Arrearage",
}
_MALFORMED_CODES = {"tool_use_failed", "json_validate_failed", "output_parse_failed"}
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com")
_SETTINGS_CODES = {
    "unsupported_parameter",
    "unsupported_value",
    "unknown_parameter",
    "model_not_found",
}

TIMEOUT_S = 5
log = logging.getLogger(__name__)


class OpenAI(ChatModel, kw_only=True):
    """A model behind an OpenAI-compatible API."""

    digest_name = "OpenAI"
    sdk_client = "openai.AsyncOpenAI"
    default_base_url = "https://api.openai.com/v1"
    base_url_env = "OPENAI_BASE_URL"

    api_key_env: str = "OPENAI_API_KEY"
    api: Literal["chat", "responses"] = "chat"
    """Which API to call: `chat` for chat completions, or `responses` for the Responses API."""

    @property
    def path(self) -> str:
        return "chat/completions" if self.api == "chat" else "responses"

    @property
    def fixed_params(self) -> Mapping[str, tuple[Any, ...]]:
        if self.api == "chat":
            return {"model": (), "messages": (), "stream": (False,), "n": (1,)}
        return {"model": (), "input": (), "stream": (False,), "background": (False,)}

    def needed_at(self, url: SplitResult) -> dict[str, Any]:
        # With `store: false`, Azure returns a model's reasoning for the next turn only on request.
        asks = self.api == "responses" and _is_at_azure(url)
        return {"include": ["reasoning.encrypted_content"]} if asks else {}

    def key_headers(self, key: str, url: SplitResult) -> dict[str, str]:
        if not key:
            return {}
        is_azure_key = _is_at_azure(url) and not self.is_token(key)
        return {"api-key": key} if is_azure_key else {"Authorization": f"Bearer {key}"}

    def encode(self, messages: list[Message]) -> dict[str, Any]:
        encode = openai_completions.encode if self.api == "chat" else openai_responses.encode
        return {"model": self.model, **encode(messages, self.tools)}

    def decode(self, body: Any) -> Reply:
        if self.api == "chat":
            return openai_completions.decode(body, has_tools=bool(self.tools))
        return openai_responses.decode(body, self.params.get("max_output_tokens"))

    def classify_error(self, error: ApiError) -> ErrorKind:
        status, codes = error.status, error.codes
        # OpenRouter gives the code of OpenAI's filter to a request that it cannot parse.
        if error.says("invalid responses api request"):
            return "bad_request"
        if codes & MODERATION_CODES or (status == 403 and error.says("moderat", "flagged")):
            return "refusal"
        if codes & _MALFORMED_CODES:
            return "malformed"
        if status == 429 and "insufficient_quota" in codes and _is_dashscope(error):
            return "minute_quota"
        if codes & _BILLING_CODES:
            return "quota"
        kind = super().classify_error(error)
        if kind == "bad_request" and (codes & _SETTINGS_CODES or error.says("enable_thinking")):
            return "bad_params"
        return kind


def _is_at_azure(url: SplitResult) -> bool:
    return "api-version" in url.query or is_azure(url.hostname or "")


def is_azure(host: str) -> bool:
    """Whether the host is Azure's model service. Other hosts under azure.com are machines that
    people rent, and run any server."""
    return host.endswith(_AZURE_HOSTS)


def _is_dashscope(error: ApiError) -> bool:
    """Whether the error is from Alibaba's service. There the code of a billing stop also stands for
    the limit on tokens a minute."""
    signs = ("aliyun", "alibabacloud", "allocated quota")
    return error.says(*signs) or any(sign in error.host for sign in signs)


def shutdown_date(target: Target, env: Mapping[str, str]) -> date | None:
    """Returns the day on which the provider retires the model, if it has set one. Only OpenAI's
    list of models has such a field. A server that cannot say is no fault."""
    if not isinstance(target, OpenAI):
        return None
    address, missing = target.address(env), target.missing_key(env)
    if missing and address == target.default_base_url:
        return None
    key = "" if missing or target.api_key_env == "none" else env[target.api_key_env].strip()
    import openai

    try:
        http = openai.DefaultHttpxClient(verify=trusted_authorities(), follow_redirects=False)
        with openai.OpenAI(
            api_key=key or "none",
            base_url=address,
            timeout=TIMEOUT_S,
            max_retries=0,
            http_client=http,
        ) as client:
            listed = [each.to_dict(warnings=False) for each in client.models.list().data]
        days = (each.get("shutdown_date") for each in listed if each["id"] == target.model)
        return next((date.fromisoformat(str(day)[:10]) for day in days if day), None)
    except Exception as error:
        log.debug("The server gave no list of models (%s)", type(error).__name__)
        return None
