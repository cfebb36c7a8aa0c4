"""The requests and replies of OpenAI's chat completions."""

from typing import Any

from msgspec import structs

from gate.model.errors import Outage
from gate.model.messages import Message, MessageDict
from gate.model.replies import Reply
from gate.targets.replies import reply_with
from gate.targets.tools import Tool

# Finish reasons, as other providers spell them too.
_FILTERED = ("content_filter", "safety", "sensitive", "prohibited_content", "refusal")
_INTERRUPTED = ("error", "insufficient_system_resource", "network_error", "abort")
_MALFORMED = "malformed_function_call"


def encode(messages: list[Message], tools: tuple[Tool, ...]) -> dict[str, Any]:
    declared = {"tools": [_declared(tool) for tool in tools]} if tools else {}
    return {**declared, "messages": [_sent(message) for message in messages]}


def decode(body: Any, has_tools: bool) -> Reply:
    choice = body["choices"][0]
    finish_reason = choice.get("finish_reason")
    ending = str(finish_reason).lower()
    filtered, malformed = ending.startswith(_FILTERED), _MALFORMED in ending
    message: Any = choice.get("message") or ({} if filtered or malformed else None)
    details = {**body, **message, "finish_reason": finish_reason}
    if (failure := choice.get("error") or body.get("error")) or ending in _INTERRUPTED:
        raise Outage(f"the server failed in the middle of its reply: {failure or finish_reason}")
    if details.get("function_call") and not details.get("tool_calls"):
        details["tool_calls"] = [details["function_call"]]
    reply = reply_with(details.get("content") or details.get("refusal"), details)
    return structs.replace(
        reply,
        refused=reply.refused or filtered,
        malformed=finish_reason if malformed else "",
        # Only with tools do servers want their thinking back. Without, some refuse it.
        original=message if has_tools else None,
    )


def _declared(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


def _sent(message: Message) -> MessageDict:
    """Returns the server's own message, mended only where a server would refuse it."""
    ours, theirs = message.data, message.original
    if not theirs:
        return ours
    sent = {**theirs, "role": "assistant", "content": theirs.get("content") or ours["content"]}
    # Calls go back only with their results, and in today's form.
    own_calls = sent.pop("tool_calls", None) or [None]
    sent.pop("function_call", None)
    if calls := ours.get("tool_calls"):
        sent["tool_calls"] = [_call(*pair) for pair in zip(calls, own_calls, strict=True)]
    return sent


def _call(ours: dict[str, Any], theirs: Any) -> dict[str, Any]:
    match theirs:
        case {"function": {"arguments": str(arguments)}} if arguments.strip():
            return {**ours, **theirs, "id": ours["id"], "type": "function"}
        case {"function": dict()}:
            return {**theirs, **ours}
    return ours
