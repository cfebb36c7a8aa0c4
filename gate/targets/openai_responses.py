"""The requests and replies of OpenAI's Responses API."""

from typing import Any

from gate.model.errors import Outage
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
from gate.targets.replies import with_usage
from gate.targets.tools import Tool

# Why a response is incomplete, as a finish reason. Any other cause is the server's.
_ENDINGS = {
    "max_output_tokens": "length",
    "max_messages": "length",
    "content_filter": "content_filter",
}
# In the code of a response that failed because of its input.
_INPUT_FAULTS = ("image", "policy", "invalid_prompt", "context_length")


def encode(messages: list[Message], tools: tuple[Tool, ...]) -> dict[str, Any]:
    declared = {"tools": [_declared(tool) for tool in tools]} if tools else {}
    items = [item for message in messages for item in _items(message)]
    # The provider would otherwise keep every case for a month.
    return {**declared, "input": items, "store": False}


def decode(body: Any, token_limit: Any) -> Reply:
    finish_reason, output = _finish_reason(body, token_limit), body["output"]
    if not output and finish_reason == "completed" and not body.get("usage"):
        raise Outage("the server sent a response with no output")
    calls = tuple(
        ToolCall.read(item | {"id": item["call_id"]}) for item in _of_type(output, "function_call")
    )
    messages = _of_type(output, "message")
    comments = [] if calls else [m for m in messages if m.get("phase") == "commentary"]
    *asides, last = _steps([item for item in output if item not in comments])
    text = last.text
    thinking = "\n\n".join(
        part["text"]
        for item in _of_type(output, "reasoning")
        for part in item.get("content") or item.get("summary") or ()
    )
    reply = Reply(
        text,
        calls,
        thinking,
        finish_reason,
        refused=finish_reason == "content_filter"
        or any(_of_type(message["content"], "refusal") for message in messages),
        model=as_text(body.get("model") or "") or None,
        # Reasoning that led to nothing is refused if it is sent back.
        original=output if finish_reason == "completed" and (calls or text.strip()) else None,
        earlier=(*(Step(_said(message)) for message in comments), *asides),
    )
    return with_usage(reply, body.get("usage"))


def _steps(output: list[Any]) -> list[Step]:
    """Returns each text with the calls that follow it. The last one is the reply."""
    steps = [Step()]
    for item in output:
        said = _said(item) if item["type"] == "message" else ""
        if said.strip() and steps[-1].calls:
            steps.append(Step())
        text = "\n\n".join(filter(None, [steps[-1].text, said]))
        steps[-1] = Step(text, "", steps[-1].calls + (item["type"] == "function_call"))
    return steps


def _finish_reason(body: Any, token_limit: Any) -> str:
    if error := body.get("error"):
        code = error.get("code")
        is_input = any(fault in str(code) for fault in _INPUT_FAULTS)
        usual = 429 if code == "rate_limit_exceeded" else 400 if is_input else 500
        raise FailedReply(code if isinstance(code, int) and code >= 400 else usual, error)
    if (status := body.get("status") or "completed") == "completed":
        # llama.cpp calls a reply complete even when the limit ended it.
        written = with_usage(Reply(), body.get("usage")).output_tokens
        return "length" if written and written == token_limit else "completed"
    unstated = "max_output_tokens" if status == "incomplete" else status
    reason = (body.get("incomplete_details") or {}).get("reason") or unstated
    if reason not in _ENDINGS:
        raise Outage(f"the server did not finish its reply: {reason}")
    return _ENDINGS[reason]


def _of_type(items: list[Any], kind: str) -> list[Any]:
    return [item for item in items if item["type"] == kind]


def _said(message: Any) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in message["content"])


def _declared(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", **function, "strict": False}


def _items(message: Message) -> list[Any]:
    original: list[Any] = message.original or []
    # Calls go back only with their results.
    if original and len(_of_type(original, "function_call")) == len(message.tool_calls):
        return original
    parts = [part for part in message.content if not isinstance(part, ToolCall | ToolResult)]
    links = [_part(part) for part in message.content if isinstance(part, ToolCall | ToolResult)]
    is_text = all(isinstance(part, TextContent) for part in parts)
    content = message.text if is_text else [_part(part) for part in parts]
    said = {"type": "message", "role": message.role, "content": content}
    return [said, *links] if (parts and content) or not links else links


def _part(part: Content) -> Any:
    match part:
        case TextContent(text):
            return {"type": "input_text", "text": text}
        case ImageContent(url, detail):
            return {"type": "input_image", "image_url": url, "detail": detail or "auto"}
        case DocumentContent(url, filename):
            return {"type": "input_file", "filename": filename or "file.pdf", "file_data": url}
        case ToolCall(name, arguments, call_id):
            call = {"call_id": call_id, "name": name, "arguments": as_text(arguments or {})}
            return {"type": "function_call", **call}
        case ToolResult(call_id, text):
            return {"type": "function_call_output", "call_id": call_id, "output": text}
        case ProviderItem(data):
            return data
