"""Reads replies and tool calls from the plain data that servers, agents and recordings give."""

from collections.abc import AsyncIterable, Mapping
from typing import Any

from gate.model.errors import Crash
from gate.model.messages import MessageDict, ToolCall
from gate.model.replies import Reply
from gate.model.text import as_text

MAX_REPLY_BYTES = 8 * 2**20
TOO_LONG = f"the reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB"
_ENVELOPE_KEYS = {"text", "tool_calls", "usage", "cost_usd", "model", "finish_reason"}


async def read_body(chunks: AsyncIterable[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Crash(TOO_LONG)
    return bytes(body)


def reply_from(value: Any) -> Reply:
    """Text, or `{text, tool_calls, usage, ...}`. Other data is a reply in JSON."""
    if isinstance(value, dict) and (
        "tool_calls" in value
        or ("text" in value and ("usage" in value or value.keys() <= _ENVELOPE_KEYS))
    ):
        return reply_with(value.get("text"), value)
    return Reply(as_text(value))


def reply_with(content: Any, details: Mapping[str, Any]) -> Reply:
    usage = details.get("usage") if isinstance(details.get("usage"), dict) else {}
    assert usage is not None
    calls = details.get("tool_calls")
    return Reply(
        text=_text(content),
        tool_calls=tuple(map(ToolCall.read, calls)) if isinstance(calls, list) else (),
        thinking=_text(details.get("reasoning_content") or details.get("reasoning")),
        finish_reason=_optional_text(details.get("finish_reason")),
        refused=bool(details.get("refusal")) or details.get("finish_reason") == "content_filter",
        input_tokens=_count(usage.get("input_tokens", usage.get("prompt_tokens"))),
        output_tokens=_count(usage.get("output_tokens", usage.get("completion_tokens"))),
        cost_usd=_amount(details.get("cost_usd")),
        model=_optional_text(details.get("model")),
        system_fingerprint=_optional_text(details.get("system_fingerprint")),
    )


def _text(content: Any) -> str:
    if isinstance(content, list) and all(
        isinstance(part, dict) and "type" in part for part in content
    ):
        return "".join(as_text(part.get("text", "")) for part in content if part["type"] == "text")
    return "" if content is None else as_text(content)


def _optional_text(value: Any) -> str | None:
    return None if value is None else as_text(value)


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def _count(value: Any) -> int | None:
    return None if _amount(value) is None else int(value)


def input_of(messages: list[MessageDict]) -> Any:
    """What an agent is given: the text, if there is just one message, or else all the messages."""
    alone = len(messages) == 1 and messages[0]["role"] == "user"
    return messages[0]["content"] if alone else messages
