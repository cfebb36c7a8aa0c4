"""The `anthropic` target: any server that speaks Anthropic's Messages API."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any
from urllib.parse import SplitResult

from gate.model.messages import (
    Content,
    DocumentContent,
    ImageContent,
    Message,
    ProviderItem,
    TextContent,
    ToolCall,
    ToolResult,
)
from gate.model.replies import Reply, Step
from gate.model.text import as_text
from gate.targets.api_errors import FailedReply
from gate.targets.chat_model import ChatModel
from gate.targets.replies import with_usage

# The API requires a limit, and thinking counts against it.
MAX_TOKENS = 8192
_SYSTEM_ROLES = ("system", "developer")
_BROKEN_OFF = ("max_tokens", "model_context_window_exceeded", "refusal")


class Anthropic(ChatModel, kw_only=True):
    """A model behind Anthropic's Messages API. `params` are sent as given, with a `max_tokens` of
    8192 unless they have one."""

    digest_name = "Anthropic"
    sdk_client = "anthropic.AsyncAnthropic"
    default_base_url = "https://api.anthropic.com"
    base_url_env = "ANTHROPIC_BASE_URL"

    api_key_env: str = "ANTHROPIC_API_KEY"

    @property
    def path(self) -> str:
        return "v1/messages"

    @property
    def fixed_params(self) -> Mapping[str, tuple[Any, ...]]:
        return {"model": (), "messages": (), "system": (), "stream": (False,)}

    def key_headers(self, key: str, url: SplitResult) -> dict[str, str]:
        signature = {"Authorization": f"Bearer {key}"} if self.is_token(key) else {"x-api-key": key}
        # Not the SDK's newest version, but the one that `encode` and `decode` follow.
        return {"anthropic-version": "2023-06-01"} | (signature if key else {})

    def encode(self, messages: list[Message]) -> dict[str, Any]:
        system = "\n\n".join(each.text for each in messages if each.role in _SYSTEM_ROLES)
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in self.tools
        ]
        # The results of all of a step's calls go in one message, which is the user's.
        said = (each for each in messages if each.role not in _SYSTEM_ROLES)
        turns = [
            {"role": role, "content": [block for each in group for block in _blocks(each)]}
            for role, group in groupby(said, lambda m: "user" if m.role == "tool" else m.role)
        ]
        optional = {key: value for key, value in (("system", system), ("tools", tools)) if value}
        return {"model": self.model, "max_tokens": MAX_TOKENS, **optional, "messages": turns}

    def decode(self, body: Any) -> Reply:
        if body.get("type") == "error":
            raise FailedReply(500, body["error"])
        ending = body.get("stop_reason")
        # The server refuses an empty text, even its own.
        blocks = [b for b in body["content"] if b["type"] != "text" or b["text"].strip()]
        *asides, last = _steps(body["content"])
        calls = tuple(ToolCall.read(block) for block in blocks if block["type"] == "tool_use")
        is_whole = ending not in _BROKEN_OFF and any("thinking" not in b["type"] for b in blocks)
        reply = Reply(
            last.text,
            calls,
            "\n\n".join(b["thinking"] for b in blocks if b["type"] == "thinking").strip(),
            as_text(ending) if ending else None,
            refused=ending == "refusal",
            malformed=ending if ending == "schema_enforcement_failed" else "",
            model=as_text(body.get("model") or "") or None,
            original=blocks if is_whole else None,
            earlier=tuple(step for step in asides if step.text.strip() or step.calls),
        )
        return with_usage(reply, body.get("usage"))


def _steps(blocks: list[Any]) -> list[Step]:
    """Returns each text with the calls that follow it. The last one is the reply."""
    steps = [Step()]
    for block in blocks:
        is_text = block["type"] == "text"
        if block["type"] == "server_tool_use" or (
            is_text and steps[-1].calls and block["text"].strip()
        ):
            steps.append(Step())
        text = steps[-1].text + (block["text"] if is_text else "")
        steps[-1] = Step(text, "", steps[-1].calls + (block["type"] == "tool_use"))
    return steps


def _blocks(message: Message) -> list[Any]:
    original: list[Any] = message.original or []
    # Calls go back only with their results.
    if original and sum(block["type"] == "tool_use" for block in original) == len(
        message.tool_calls
    ):
        return original
    return [_block(p) for p in message.content if not isinstance(p, TextContent) or p.text.strip()]


def _block(part: Content) -> Any:
    match part:
        case TextContent(text):
            return {"type": "text", "text": text}
        case ImageContent(url):
            return {"type": "image", "source": _source(url)}
        case DocumentContent(url, filename):
            return {"type": "document", "source": _source(url), "title": filename}
        case ToolCall(name, arguments, call_id):
            given = arguments if isinstance(arguments, dict) else {}
            return {"type": "tool_use", "id": call_id, "name": name, "input": given}
        case ToolResult(call_id, text):
            return {"type": "tool_result", "tool_use_id": call_id, "content": text}
        case ProviderItem(data):
            return data


def _source(url: str) -> dict[str, str]:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    head, _, data = url.removeprefix("data:").partition(",")
    return {"type": "base64", "media_type": head.partition(";")[0], "data": data}
